package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// swarm runs a plan's agents through a sliding window. Their results stay in the store.
type swarm struct {
	wire.SwarmProgress
	in          wire.SwarmInput
	agents      children
	page        []wire.PageEntry // from the cursor on
	work        workflow.Context // ends when the agents are aborted, or have all ended
	abortAgents workflow.CancelFunc
	stoppedBy   skeptype.ID // the id that a stop names, if an agent brought the news of one
}

func runSwarm(ctx workflow.Context, in wire.SwarmInput) (wire.Ending, error) {
	s := &swarm{in: in, SwarmProgress: wire.SwarmProgress{
		Phase: skeptype.Initializing, Size: in.Size, Started: workflow.Now(ctx), Seen: in.Seen, Stale: in.Amended,
		Feed: in.Feed,
	}}
	if in.Carried != nil {
		s.SwarmProgress = *in.Carried
	}
	s.agents = children{live: &s.Running, onEnd: s.count}
	s.work, s.abortAgents = workflow.WithCancel(ctx)
	err := workflow.SetQueryHandler(ctx, wire.QueryProgress, func() (wire.SwarmProgress, error) {
		return s.SwarmProgress, nil
	})
	if err := cmp.Or(err, s.listenForSteering(ctx)); err != nil {
		return wire.Ending{}, err
	}
	if _, err := beginRun(ctx, wire.RunStart{Continued: in.Carried != nil}); err != nil {
		return wire.Ending{}, err
	}
	return s.run(ctx)
}

func (s *swarm) run(ctx workflow.Context) (wire.Ending, error) {
	s.Phase = skeptype.Running
	s.agents.adopt(s.work)
	workflow.Go(s.work, s.recordStop)
	if s.Feed != nil {
		workflow.Go(s.work, s.listenForFeeds)
	}
	if s.in.Out {
		startActivity(s.work, wire.WriteResults, "write the results file", wire.None{})
	}
	for !s.isDone() {
		if !s.hasMore() {
			awaitUncancelled(ctx, func() bool { return s.isDone() || s.hasMore() })
			continue
		}
		awaitUncancelled(ctx, func() bool { return !s.hasMore() || s.Stale || s.hasRoom() || s.isOverfed(ctx) })
		if historyIsLong(ctx) {
			awaitUncancelled(ctx, s.agents.allStarted)
			s.takeUnreadFeeds(ctx)
			if s.hasMore() {
				s.in.Carried = &s.SwarmProgress
				return wire.Ending{}, workflow.NewContinueAsNewError(ctx, string(wire.KindSwarm), s.in)
			}
		}
		if s.hasMore() {
			s.advance(s.work)
		}
	}
	s.abortAgents()
	return s.report(ctx)
}

// hasMore reports whether there may be more agents to start.
func (s *swarm) hasMore() bool {
	return (s.Stale || s.Cursor < cmp.Or(s.End, s.Size) && s.Halted == "") && s.work.Err() == nil
}

func (s *swarm) isDone() bool { return !s.hasMore() && s.agents.empty() && !s.awaitsItems() }

func (s *swarm) hasRoom() bool { return len(s.Running) < s.in.Concurrency }

// recordStop puts a stop on record once the swarm is cancelled, which holds all its agents back at once.
// Temporal would tell them one by one.
func (s *swarm) recordStop(work workflow.Context) {
	_ = workflow.Await(work, func() bool { return false })
	if !s.agents.empty() && recordSwarmStop.applies(work) {
		_, _ = executeLocal(work, wire.RecordStop, "hold all agents back", wire.None{})
	}
}

// advance starts the next agent, or first reads what it must know for that.
func (s *swarm) advance(ctx workflow.Context) {
	switch {
	case s.Stale:
		s.survey(ctx)
	case len(s.page) == 0:
		s.fetchPage(ctx)
	default:
		entry := s.page[0]
		isInstructed := !entry.Asked && (s.in.Instructed == 0 || s.Cursor < s.in.Instructed)
		s.page, s.Cursor = s.page[1:], s.Cursor+1
		if entry.Agent != nil {
			s.start(ctx, entry.Agent, isInstructed)
		} else if !entry.Skip {
			s.Summary.Completed++
		}
	}
}

func (s *swarm) fetchPage(ctx workflow.Context) {
	running := slices.Clone(s.Running)
	page, err := execute(ctx, wire.NextAgents, "read the next agents", wire.PageRequest{
		From: s.Cursor, Seen: s.Seen, Limit: s.in.Size, Running: len(running),
	})
	s.haltOn(ctx, err)
	for i, entry := range page {
		// An agent that has only just been started still looks due in the store.
		if entry.Agent != nil && slices.ContainsFunc(running, func(c wire.Child) bool { return c.ID == entry.Agent.ID }) {
			page[i] = wire.PageEntry{Skip: true}
		}
	}
	s.page = page
}

func (s *swarm) haltOn(ctx workflow.Context, err error) {
	if err != nil && ctx.Err() == nil {
		_, s.Halted = faultOf(err)
	}
}

func (s *swarm) start(ctx workflow.Context, agent *wire.AgentInput, isInstructed bool) {
	if isInstructed {
		agent.Instruction = cmp.Or(s.in.Instruction, agent.Instruction)
	}
	agent.Timeout = cmp.Or(s.in.Timeout, agent.Timeout)
	launch := wire.Launch{Agent: agent}
	s.agents.launch(ctx, childOf(launch), launch)
}

func (s *swarm) count(_ workflow.Context, agent wire.Child, outcome wire.Outcome) {
	wire.CountAgent(&s.Summary, outcome.Status)
	s.Stale = s.Stale || s.Running[s.agents.index(agent.ID)].Again
	s.Tally = s.Tally.Plus(outcome.Tally)
	abortAll := s.in.OnError == skeptype.AbortAll &&
		(outcome.Status == skeptype.Failed || outcome.Status == skeptype.TimedOut)
	if abortAll || outcome.Fatal {
		s.Halted = cmp.Or(s.Halted, fmt.Sprintf("agent %s failed: %s", agent.ID, outcome.Error))
	}
	stopped := outcome.StoppedBy != "" && outcome.StoppedBy != agent.ID
	if stopped && s.Halted == "" {
		s.Halted, s.stoppedBy = "stopped", outcome.StoppedBy
	}
	if abortAll || stopped {
		s.abortAgents()
	}
}

func (s *swarm) report(ctx workflow.Context) (wire.Ending, error) {
	if ctx.Err() != nil {
		s.Halted = cmp.Or(s.Halted, "stopped")
	}
	s.Phase = skeptype.Aggregating
	outcome, err := execute(detached(ctx), wire.EndSwarm, "sum up", wire.Outcome{
		Error: s.Halted, Tally: s.Tally, Duration: workflow.Now(ctx).Sub(s.Started),
	})
	if err != nil {
		return wire.Ending{}, err
	}
	outcome.StoppedBy = s.stoppedBy
	s.takeUnreadFeeds(ctx)
	return closeRun(ctx, wire.Ending{Outcome: outcome}, s.in.ID)
}
