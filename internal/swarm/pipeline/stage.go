package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/jq"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// stage is one stage of a flow. What is costly to work out is kept in its items, and the rest is made anew in each pass.
type stage struct {
	Stage
	swarm            *swarm.Fed
	selector, voteOn jq.Query
	options          subagent.Options
	terms            wire.Hash // of its settings that an agent can be given later
	known            map[wire.Hash]*item
	gathering        gathering
	load             load

	pass
}

// pass is what one pass has found of a stage.
type pass struct {
	// given has the items that it can take, in the order of the input.
	given []*item
	// asked has those that agents are to answer. In a stage that gathers, each is a group of the given ones.
	asked []*item
	// gathered has those that a stage gathers: all the given ones, but in some pilots.
	gathered []*item
	// parts has the shares of the groups that are too large for one agent.
	parts []*item
	// These count the items at the head of those lists whose places no later result can change.
	firmGiven, firmAsked int

	groups        int // that it gathers, less those that a pilot leaves out
	merged, nulls int
	remaining     int // the items or groups that a pilot leaves out
	failures      []skeptype.ItemFailure
	// missing has the label of each item that it was given, and that will have no result.
	missing []string

	hasAllItems bool // No stage before it has anything left to do.
	isAtRest    bool // Nor has it.
	// isRedoing is set while an earlier stage works again on an item, so that what it gave before may come back.
	// decideAll then adds the stage's own items, for the next stage.
	isRedoing bool
}

func newStage(r runs.Client, p Plan, planned Stage) (s *stage, err error) {
	s = &stage{
		Stage: planned, swarm: &swarm.Fed{Runs: r, ID: planned.SwarmID}, options: p.options(planned),
		known: map[wire.Hash]*item{},
		terms: wire.HashOf(planned.Schema, planned.Verify, planned.Setup, fmt.Sprintf("%q", planned.Copy),
			planned.Timeout.String(), p.Pool),
	}
	if s.selector, err = jq.ParseSteady(cmp.Or(s.Select, swarm.DefaultSelection)); err != nil {
		return nil, err
	}
	s.voteOn, err = jq.ParseSteady(cmp.Or(s.VoteOn, ".data"))
	return s, err
}

func (s *stage) fail(failure skeptype.ItemFailure) {
	s.failures, s.missing = append(s.failures, failure), append(s.missing, failure.Item)
}

// admit picks the given items to ask about. A pilot takes the first few, and waits until it knows which those are, so
// that it takes the same each time. It keeps those whose agents have run.
func (s *stage) admit(limit int) {
	if limit == 0 {
		s.asked = s.given
		return
	}
	for i, it := range s.given {
		switch {
		case i < min(limit, s.firmGiven):
			s.asked, s.firmAsked = append(s.asked, it), i+1
		case s.hasRun(it):
			s.asked = append(s.asked, it)
		case i >= limit:
			s.remaining++
		}
	}
}

func (s *stage) hasRun(it *item) bool {
	return slices.ContainsFunc(it.orders, func(order *swarm.Order) bool {
		agent, _ := s.swarm.Find(order.Key)
		return agent.Launches > 0
	})
}

// orders lists the agents that the stage is to have.
func (s *stage) orders() (all []*swarm.Order) {
	for _, it := range slices.Concat(s.parts, s.asked) {
		all = append(all, it.orders...)
	}
	return all
}

// decideAll finds what has come of each item that was asked about.
func (s *stage) decideAll(ctx context.Context) error {
	s.isAtRest = s.hasAllItems && !s.load.isBlocked()
	for i, it := range slices.Concat(s.parts, s.asked) {
		if err := s.decide(ctx, it); err != nil {
			return err
		}
		s.isRedoing = s.isRedoing || it.decision.isRedone() || s.HadFewerVotes && it.decision.isAtWork()
		switch d := it.decision; {
		case d.isAtWork():
			s.isAtRest = false
		case d.failure != nil:
			s.fail(*d.failure)
		case d.state == failed && i >= len(s.parts):
			s.missing = append(s.missing, text.OneLine(it.label, labelChars))
		}
	}
	return nil
}
