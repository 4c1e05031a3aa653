package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// stream is one try on its way.
type stream struct {
	try
	observer model.Observer
	decoder  model.Decoder
	silence  *silence
}

// send makes the HTTP request, and reads its reply.
func (t try) send(ctx context.Context, observer model.Observer, active *activeStreams) (model.Reply, error) {
	s := &stream{try: t, observer: observer}
	s.decoder = protocols[t.Protocol].NewDecoder(t.Target, func(delta model.Delta) {
		if delta != (model.Delta{}) && observer.OnDelta != nil {
			observer.OnDelta(delta)
		}
	})
	ctx, s.silence = watchSilence(ctx, t.Target, active, observer.OnQueue)
	defer s.silence.stop()

	streamErr := s.receive(ctx)
	reply, progress := s.reply(), s.decoder.Progress()
	err := s.outcome(ctx, streamErr, reply)
	if err == nil {
		return reply, nil
	}
	if observer.OnLost != nil && (progress.Bytes > 0 || progress.Finished || mayBeBilled(err)) {
		if !progress.Finished {
			reply.Usage = wire.Usage{}
		}
		observer.OnLost(reply)
	}
	return model.Reply{}, err
}

func (s *stream) receive(ctx context.Context) error {
	response, err := s.post(ctx)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	s.silence.reset()
	if allowances := allowancesIn(response.Header, time.Now()); allowances != nil && s.observer.OnAllowances != nil {
		s.observer.OnAllowances(allowances)
	}
	if err := s.checkStatus(response); err != nil {
		return err
	}
	for payload, err := range payloads(notifyingReader{response.Body, s.silence.reset}, lineLimit(s.Endpoint)) {
		if err == nil {
			err = s.add(payload)
		}
		if err != nil || s.decoder.Progress().Closed {
			return err
		}
	}
	return nil
}

func (s *stream) add(payload []byte) error {
	hadBegun := s.decoder.Progress().Begun
	err := s.decoder.Add(payload)
	if body, isReported := errors.AsType[model.StreamError](err); isReported {
		return s.classify(0, nil, body)
	}
	if err != nil {
		return model.Failf(model.Transient, "the endpoint sent something other than a reply in the %s protocol: %s",
			s.Protocol, text.OneLine(s.Redact(string(payload)), 200))
	}
	progress := s.decoder.Progress()
	if progress.Begun && !hadBegun {
		s.silence.begin()
		if s.observer.OnBegin != nil {
			s.observer.OnBegin()
		}
	}
	return checkSize(progress, s.Endpoint)
}

// reply gives what has arrived its origin, and each call an id of its own.
func (s *stream) reply() model.Reply {
	reply := s.decoder.Reply()
	reply.Role, reply.Origin = skeptype.RoleAssistant, s.Origin()
	used := map[string]bool{"": true}
	for _, part := range reply.Parts {
		if call := part.Call; call != nil {
			if used[call.ID] {
				call.ID = fmt.Sprintf("skep_%d_%d", len(s.request.History), len(used)-1)
			}
			used[call.ID] = true
		}
	}
	return reply
}

// outcome is the error of a call, or nil, given how its stream ended.
func (s *stream) outcome(ctx context.Context, streamErr error, reply model.Reply) error {
	switch failure, failed := errors.AsType[*model.Failure](streamErr); {
	case s.decoder.Progress().Finished && !failed:
		// Only the usage can be missing now, which is not worth paying again for.
		return s.checkUsable(reply)
	case streamErr == nil:
		return model.Failf(model.Transient, "the stream ended before the reply did")
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case failed:
		return failure
	}
	return model.Failf(model.Transient, "the stream was cut: %v", streamErr)
}

func (s *stream) checkUsable(reply model.Reply) error {
	if err := s.decoder.Check(); err != nil || reply.CutOff || !reply.IsBlank() {
		return err
	}
	return model.Failf(model.Empty, "the model's reply was empty")
}

// mayBeBilled reports whether the endpoint may have worked on a call of which nothing came back.
func mayBeBilled(err error) bool {
	failure, failed := errors.AsType[*model.Failure](err)
	return !failed || failure.Kind == model.Transient && failure.Status == 0
}
