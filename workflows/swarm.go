package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// swarm runs a plan's agents through a sliding window. Their results stay in the store.
type swarm struct {
	wire.SwarmProgress
	in          wire.SwarmInput
	agents      children
	table       agentTable
	page        []wire.PageEntry // from the cursor on
	abortAgents workflow.CancelFunc
	stoppedBy   skeptype.ID // the id that a stop names, if an agent brought the news of one
}

func runSwarm(ctx workflow.Context, in wire.SwarmInput) (wire.Ending, error) {
	s := &swarm{
		in: in, SwarmProgress: wire.SwarmProgress{Phase: skeptype.Initializing, Size: in.Size,
			Started: workflow.Now(ctx)},
	}
	if in.Carried != nil {
		s.SwarmProgress = *in.Carried
	}
	s.agents = children{live: &s.Running, onEnd: s.count}
	err := workflow.SetQueryHandler(ctx, wire.QueryProgress, func() (wire.SwarmProgress, error) {
		return s.SwarmProgress, nil
	})
	if err != nil {
		return wire.Ending{}, err
	}
	if _, err := executeLocal(ctx, wire.BeginRun, "", wire.RunStart{Continued: in.Carried != nil}); err != nil {
		return wire.Ending{}, err
	}
	return s.run(ctx)
}

func (s *swarm) run(ctx workflow.Context) (wire.Ending, error) {
	work, abort := workflow.WithCancel(ctx)
	s.Phase, s.abortAgents = skeptype.Running, abort
	s.agents.adopt(work)
	workflow.Go(work, s.recordStop)
	s.showDetails(ctx)
	if s.in.Out {
		startActivity(work, wire.WriteResults, "", wire.None{})
	}

	more := func() bool { return s.Cursor < s.Size && s.Halted == "" && work.Err() == nil }
	for more() {
		awaitUncancelled(ctx, func() bool { return !more() || len(s.Running) < s.in.Concurrency })
		if historyIsLong(ctx) {
			awaitUncancelled(ctx, s.agents.allStarted)
			if more() {
				s.in.Carried = &s.SwarmProgress
				return wire.Ending{}, workflow.NewContinueAsNewError(ctx, string(wire.KindSwarm), s.in)
			}
		}
		if more() {
			s.advance(work)
		}
	}
	awaitUncancelled(ctx, s.agents.empty)
	abort()
	return s.report(ctx)
}

// recordStop puts a stop on record once the swarm is cancelled, which holds all its agents back at once.
// Temporal would tell them one by one.
func (s *swarm) recordStop(work workflow.Context) {
	_ = workflow.Await(work, func() bool { return false })
	if !s.agents.empty() && recordSwarmStop.applies(work) {
		_, _ = executeLocal(work, wire.RecordStop, "", wire.None{})
	}
}

// advance starts the next agent, or fetches the page that it is on.
func (s *swarm) advance(ctx workflow.Context) {
	if len(s.page) == 0 {
		var err error
		s.page, err = execute(ctx, wire.NextAgents, "", wire.PageRequest{From: s.Cursor})
		if err != nil && ctx.Err() == nil {
			_, s.Halted = faultOf(err)
		}
		return
	}
	agent := s.page[0].Agent
	s.page, s.Cursor = s.page[1:], s.Cursor+1
	if agent == nil {
		s.Summary.Completed++
		return
	}
	agent.Instruction = cmp.Or(s.in.Instruction, agent.Instruction)
	agent.Timeout = cmp.Or(s.in.Timeout, agent.Timeout)
	launch := wire.Launch{Agent: agent}
	s.agents.launch(ctx, childOf(launch), launch)
	s.table.update(agent.ID, agent.Title, wire.Outcome{Status: skeptype.Running})
	s.showDetails(ctx)
}

func (s *swarm) count(ctx workflow.Context, agent wire.Child, outcome wire.Outcome) {
	wire.CountAgent(&s.Summary, outcome.Status)
	s.Tally = s.Tally.Plus(outcome.Tally)
	s.table.update(agent.ID, "", outcome)
	s.showDetails(ctx)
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
	outcome, err := execute(detached(ctx), wire.EndSwarm, "", wire.Outcome{
		Error: s.Halted, Tally: s.Tally, Duration: workflow.Now(ctx).Sub(s.Started),
	})
	if err != nil {
		return wire.Ending{}, err
	}
	outcome.StoppedBy = s.stoppedBy
	return closeRun(ctx, wire.Ending{Outcome: outcome}, s.in.ID)
}
