package workflows

import (
	"cmp"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// A person changes a running swarm by changing its plan in the store, and then steering the workflow. The workflow
// surveys the plan, and goes through it again from the start. Among the entries that it has seen before, it starts only
// those that the plan says are due. So steering it twice does no harm.
//
// No run of formats 1 to 5 was ever steered, so none of this needs a version.

func (s *swarm) listenForSteering(ctx workflow.Context) error {
	return workflow.SetUpdateHandlerWithOptions(ctx, wire.UpdateSteer, s.steer, workflow.UpdateHandlerOptions{
		Validator: func(wire.Steering) error {
			if s.work.Err() != nil {
				return temporal.NewApplicationError("the swarm is ending", string(wire.FaultStopping))
			}
			return nil
		},
	})
}

// steer returns the run's limit.
func (s *swarm) steer(_ workflow.Context, steering wire.Steering) (int, error) {
	s.in.Concurrency = cmp.Or(steering.Concurrency, s.in.Concurrency)
	s.in.OnError = cmp.Or(steering.OnError, s.in.OnError)
	s.in.Timeout = cmp.Or(steering.Timeout, s.in.Timeout)
	s.in.Size = max(steering.Size, s.in.Size)
	if steering.Out && !s.in.Out && s.Phase == skeptype.Running {
		startActivity(s.work, wire.WriteResults, "write the results file", wire.None{})
	}
	s.in.Out = s.in.Out || steering.Out
	if steering.GoOn {
		s.Halted = ""
	}
	s.Stale = true
	return s.in.Size, nil
}

// survey counts the agents anew, and has those that are superseded stopped.
func (s *swarm) survey(ctx workflow.Context) {
	awaitUncancelled(ctx, s.agents.allStarted)
	s.Seen, s.Cursor, s.page, s.Stale = max(s.Seen, s.Cursor), 0, nil, false
	request, before := wire.SurveyRequest{Seen: s.Seen, Limit: s.in.Size}, s.Summary
	for _, agent := range s.Running {
		request.Running = append(request.Running, agent.ID)
	}
	found, err := execute(ctx, wire.SurveySwarm, "count the agents anew", request)
	if err != nil {
		s.haltOn(ctx, err)
		return
	}
	if s.Feed == nil { // A feed that has come meanwhile knows better.
		s.Size, s.End = found.Size, found.End
	}
	// The survey leaves out the agents that were running, and some of those may have ended meanwhile.
	s.Summary = skeptype.Summary{
		Completed: found.Summary.Completed + s.Summary.Completed - before.Completed,
		Failed:    found.Summary.Failed + s.Summary.Failed - before.Failed,
		Aborted:   found.Summary.Aborted + s.Summary.Aborted - before.Aborted,
	}
	for _, id := range found.Again {
		if i := s.agents.index(id); i >= 0 {
			s.Running[i].Again = true
		} else {
			s.Stale = true
		}
	}
}
