package chat

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/skep/skep/internal/sys/stopwatch"
	"github.com/skep/skep/internal/wire"
)

// Client calls models, and remembers what each endpoint has taught it. Its zero value is ready.
type Client struct {
	dialects sync.Map // of Dialect, by endpoint and model
	streams  sync.Map // of *streams, by endpoint
}

// Observer follows a call. Its functions may be nil.
type Observer struct {
	OnDelta func(Delta)
	// OnQueue is told, several times a second, whether the call seems to wait in the endpoint's own queue.
	OnQueue func(queued bool)
	// OnLost gets as much as arrived of a call that gave no reply, if the provider is likely to bill it.
	// That has a usage only if the stream came to its end.
	OnLost func(Reply)
}

// Complete asks for one reply. The error is a *Failure, or the cause of ctx's end.
func (c *Client) Complete(ctx context.Context, endpoint Endpoint, request Request, observer Observer) (Reply, error) {
	if cannotUseTools(endpoint.Model) {
		return Reply{}, &Failure{Kind: Misconfigured, Message: endpoint.Model + " cannot use tools over Chat Completions: choose another model"}
	}
	name := endpoint.BaseURL + " " + endpoint.Model
	if learned, ok := c.dialects.Load(name); ok {
		endpoint.Dialect = learned.(Dialect)
	}
	answering, _ := c.streams.LoadOrStore(endpoint.BaseURL, &activeStreams{})
	for {
		reply, err := complete(ctx, endpoint, request, observer, answering.(*activeStreams))
		failure, failed := errors.AsType[*Failure](err)
		if !failed || failure.Status != http.StatusBadRequest {
			return reply, err
		}
		amended := endpoint.Dialect.adaptedTo(failure.Message)
		if amended == endpoint.Dialect {
			return reply, err
		}
		endpoint.Dialect = amended
		c.dialects.Store(name, amended)
	}
}

func complete(ctx context.Context, endpoint Endpoint, request Request, observer Observer, answering *activeStreams) (Reply, error) {
	body, err := encode(endpoint, request)
	if err != nil {
		return Reply{}, &Failure{Kind: Rejected, Message: err.Error()}
	}
	sent := time.Now()
	parts := &replyBuilder{key: endpoint.Key, limit: endpoint.replyLimit(), onDelta: observer.OnDelta, reply: Reply{Origin: endpoint.Origin()}}
	defer answering.remove(parts)

	ctx, silence := stopwatch.Start(ctx, stopwatch.Options{
		Limit: endpoint.StallTimeout, Expired: transient("the endpoint sent nothing for %v", endpoint.StallTimeout),
		Paused: func() bool {
			queued := answering.isQueued(parts, sent.Add(endpoint.StallTimeout))
			if observer.OnQueue != nil {
				observer.OnQueue(queued)
			}
			return queued
		},
	})
	defer silence.Stop()

	config := openai.DefaultConfig(endpoint.Key)
	config.BaseURL = endpoint.BaseURL
	config.HTTPClient = transport{endpoint: endpoint, body: body, onBytes: silence.Reset}
	err = receive(ctx, openai.NewClientWithConfig(config), parts, sync.OnceFunc(func() { answering.add(parts, sent) }))

	reply := parts.replySoFar(len(request.History))
	err = outcome(ctx, err, parts, reply)
	if err == nil {
		return reply, nil
	}
	if observer.OnLost != nil && (parts.size > 0 || parts.finish != "" || mayBeBilled(err)) {
		if parts.finish == "" {
			reply.Usage = wire.Usage{}
		}
		observer.OnLost(reply)
	}
	return Reply{}, err
}

// outcome is the error of a call, given how its stream ended.
func outcome(ctx context.Context, streamErr error, parts *replyBuilder, reply Reply) error {
	switch failure, failed := errors.AsType[*Failure](streamErr); {
	case streamErr == nil, parts.finish != "" && !failed: // then only the usage can be missing, which is not worth paying again for
		return parts.checkComplete(reply)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case failed:
		return failure
	}
	return transient("the stream was cut: %v", streamErr)
}

// mayBeBilled reports whether the endpoint may have worked on a call of which nothing came back.
func mayBeBilled(err error) bool {
	failure, failed := errors.AsType[*Failure](err)
	return !failed || failure.Kind == Transient && failure.Status == 0
}

func receive(ctx context.Context, client *openai.Client, parts *replyBuilder, onChunk func()) error {
	// The real body is swapped in, so go-openai's checks by model name do not apply.
	stream, err := client.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{Model: "placeholder"})
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		marked, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		onChunk()
		payload := marked[1:]
		if string(payload) == "[DONE]" {
			return nil
		}
		if err := parts.add(payload); err != nil {
			return err
		}
	}
}
