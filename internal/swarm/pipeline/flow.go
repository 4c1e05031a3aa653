package pipeline

import (
	"cmp"
	"context"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/items"
)

// flow works out which agents each stage of a plan is to have, from the results so far. By itself it changes nothing.
type flow struct {
	plan   Plan
	runs   runs.Client
	stages []*stage
	// input has the first stage's items, once they are known.
	input      []*item
	hasInput   bool
	inputNotes []string
	// scope is nil for a flow that only reads results.
	scope *session.Scope
	// paused says which limit the latest pass has met, if any.
	paused string
}

// newFlow takes nil for items that a command has yet to list.
func newFlow(r runs.Client, p Plan, list *items.List, scope *session.Scope) (*flow, error) {
	f := &flow{plan: p, runs: r, scope: scope, hasInput: list != nil}
	if list != nil {
		f.input, f.inputNotes = inputItems(*list), list.Notes
	}
	for _, planned := range p.Stages {
		s, err := newStage(r, p, planned)
		if err != nil {
			return nil, err
		}
		f.stages = append(f.stages, s)
	}
	return f, nil
}

// read makes one pass over what is stored, and changes nothing.
func (f *flow) read(ctx context.Context) error {
	for _, s := range f.stages {
		if _, err := s.swarm.Refresh(ctx, true); err != nil {
			return err
		}
	}
	return f.takePass(ctx, func(int) error { return nil })
}

// takePass goes through the stages in order. It calls fill for each, once it is known what that is to be asked.
func (f *flow) takePass(ctx context.Context, fill func(stage int) error) error {
	f.paused = ""
	var before *stage
	from, next := f.input, pass{hasAllItems: f.hasInput}
	for i, s := range f.stages {
		s.pass = next
		if err := s.take(ctx, from, before); err != nil {
			return err
		}
		if !s.Gather {
			s.admit(f.plan.Limit)
		} else if err := f.gather(ctx, i); err != nil {
			return err
		}
		f.paused = cmp.Or(f.paused, s.whyPaused(len(f.input)))
		if err := fill(i); err != nil {
			return err
		}
		if err := s.decideAll(ctx); err != nil { // Filling may have made agents due again.
			return err
		}
		f.paused = cmp.Or(f.paused, s.whyPaused(len(f.input))) // The votes have expressions too.
		before, from, next = s, s.asked, pass{hasAllItems: s.isAtRest, isRedoing: s.isRedoing}
	}
	return nil
}

func (f *flow) last() *stage { return f.stages[len(f.stages)-1] }
