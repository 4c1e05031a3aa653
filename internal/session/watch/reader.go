package watch

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// stateReader keeps a snapshot current, by reading again only what may have changed.
type stateReader struct {
	conn     runs.Connection
	id       skeptype.ID
	options  Options
	snapshot skeptype.Snapshot

	kind        wire.Kind // empty until the id names something
	children    session.Children
	swarm       *swarm.Reader
	planOfLarge plan.Plan // as of the last reading of a swarm that is too large to list
	// enginePID is as of the last reading that succeeded. Under a new engine, some news may have been lost.
	enginePID int
	sign      activitySign
}

// activitySign changes whenever a session's run begins or ends.
type activitySign struct {
	idle    bool
	updated int64
}

// reading is one pass over the topics.
type reading struct {
	*stateReader
	hints
	runs   runs.Client
	change skeptype.Change
	// everything is set where the hints cannot be trusted.
	everything bool
}

func (s *stateReader) wants(topic skeptype.Topic) bool {
	return slices.Contains(s.options.Topics, topic)
}

// read updates the snapshot, and returns the change, or nil if there is none. Both may be partial after an error.
func (s *stateReader) read(ctx context.Context, heard hints) (*skeptype.Change, error) {
	if s.kind == "" {
		if !session.Exists(s.conn.Home, s.id) {
			return nil, nil
		}
		kind, err := session.KindOf(s.conn.Home, s.id)
		if err != nil {
			return nil, err
		}
		s.kind = kind
	}
	pid := s.conn.EnginePID()
	r := reading{stateReader: s, hints: heard, everything: pid != s.enginePID || pid == 0}
	err := r.readTopics(ctx)
	s.enginePID = pid
	if err != nil {
		s.enginePID = 0
	}
	if reflect.ValueOf(r.change).IsZero() {
		return nil, err
	}
	s.snapshot = s.snapshot.Apply(skeptype.Event{Change: &r.change})
	return &r.change, err
}

func (r *reading) readTopics(ctx context.Context) (err error) {
	// Approvals alone seldom need an engine, and a subscriber should not start one for nothing.
	if slices.ContainsFunc(r.options.Topics, func(topic skeptype.Topic) bool {
		return topic != skeptype.TopicApprovals
	}) {
		err = r.conn.Do(ctx, func(client runs.Client) error {
			r.runs = client
			err := r.readWork(ctx)
			if err != nil {
				r.change, r.everything = skeptype.Change{}, true
			}
			return err
		})
	}
	if r.wants(skeptype.TopicApprovals) {
		waiting, approvalsErr := session.Approvals(ctx, r.conn, r.id)
		if waiting != nil && !slices.EqualFunc(waiting, r.snapshot.Approvals, equal) {
			r.change.Approvals = waiting
		}
		err = cmp.Or(err, approvalsErr)
	}
	return err
}

func equal[T any](a, b T) bool { return reflect.DeepEqual(a, b) }

// readWork reads the session's status first, so that whoever sees it idle also sees all that it has done.
func (r *reading) readWork(ctx context.Context) error {
	state, err := session.Brief(ctx, r.runs, r.id)
	if err == nil {
		err = session.AddLastTurn(ctx, r.runs, &state)
	}
	if err != nil {
		return err
	}
	if err := r.readConversation(ctx); err != nil {
		return err
	}
	if err := r.readChildren(state); err != nil {
		return err
	}
	r.children.AddTo(&state)
	if r.wants(skeptype.TopicSession) && !equal(&state, r.snapshot.Session) {
		r.change.Session = &state
	}
	if r.wants(skeptype.TopicTasks) {
		if err := r.readTasks(ctx); err != nil {
			return err
		}
	}
	if !r.wants(skeptype.TopicAgents) {
		return nil
	}
	if err := r.readAgents(ctx); err != nil {
		return err
	}
	if err := r.readPipeline(ctx); err != nil {
		return err
	}
	return r.readSwarm(ctx)
}

func (r *reading) readConversation(ctx context.Context) error {
	if !r.wants(skeptype.TopicConversation) || r.kind != wire.KindSession && r.kind != wire.KindAgent {
		return nil
	}
	at, err := conversation.Checkpoint(ctx, r.runs, r.id)
	if err != nil {
		return err
	}
	old := r.snapshot.Conversation
	next, kept, err := conversation.Open(r.conn.Home, r.id).Transcript(at, old, r.options.Summarise)
	if err != nil {
		return err
	}
	old.Messages, next.Messages = old.Messages[kept:], next.Messages[kept:]
	if len(old.Messages)+len(next.Messages) == 0 {
		old.Messages, next.Messages = nil, nil
	}
	if !equal(old, next) {
		r.change.Conversation, r.change.FirstMessage = &next, kept
	}
	return nil
}

// readChildren lists the session's swarms and agents again, if there is a sign that they may have changed.
func (r *reading) readChildren(state skeptype.Session) (err error) {
	now := activitySign{idle: state.Status == skeptype.Idle, updated: state.UpdatedAt.UnixNano()}
	if r.conn.Home.External() {
		// No news comes from other hosts, so here the lists are read for as long as the session is at work.
		r.everything = r.everything || now != r.sign
		r.relist = r.relist || !now.idle
	}
	r.relist = r.relist || r.everything || now != r.sign
	r.sign = now
	if r.relist {
		r.children, err = session.ChildrenOf(r.conn.Home, r.id)
	}
	return err
}
