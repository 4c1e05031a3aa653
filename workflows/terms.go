package workflows

import (
	"cmp"
	"errors"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
)

// work runs a session's loop to an answer, and for a goal on to the next, until that is met or cannot go on.
func (s *session) work(ctx workflow.Context) error {
	for {
		if err := s.runLoop(ctx); err != nil || s.Turn.Goal == nil {
			return err
		}
		s.Turn.Goal = new(s.Turn.Goal.AfterTurn(s.allowedCalls()))
		answered := wire.GoalTurn{Goal: *s.Turn.Goal, Candidate: s.candidate(0)}
		verdict, err := execute(ctx, wire.JudgeGoal, "see if the goal is met", answered)
		switch {
		case err != nil:
			stopCheck(ctx, answered.Candidate)
			return err
		case verdict.Failure != "":
			return errors.New(verdict.Failure)
		case verdict.Next == (wire.Text{}):
			return nil
		}
		s.Pending = append(s.Pending, fromSkep(verdict.Next))
	}
}

// allowedCalls leaves out those that were refused for want of someone to ask, which get a goal no further.
func (c *conversation) allowedCalls() int { return c.Calls - c.Turn.Tally.Refused }

// checksOnce reports whether the turn has a check that allows only a few tries, as that of a goal does not.
func (s *session) checksOnce(workflow.Context) bool {
	return s.Turn.Check != (wire.Check{}) && s.Turn.Goal == nil
}

// startClock interrupts a turn that has a timeout once that is used up. An activity keeps the time, since a timer would
// also count downtime and waits.
func (s *session) startClock(turn workflow.Context, interrupt workflow.CancelFunc) (isOutOfTime func() bool) {
	expired := false
	workflow.Go(turn, func(ctx workflow.Context) {
		if workflow.Await(ctx, func() bool { return s.Turn != nil && s.Turn.Timeout > 0 }) != nil || ctx.Err() != nil {
			return
		}
		_, err := execute(ctx, wire.TimeTurn, "keep the time", wire.TurnLimit{Turn: s.Turn.ID(), Limit: s.Turn.Timeout})
		if expired = err == nil; expired {
			interrupt()
		}
	})
	return func() bool { return expired }
}

// endAwaitedTasks stops those of a turn that is out of time, whose notices would otherwise start another.
func (s *session) endAwaitedTasks(ctx workflow.Context) {
	for _, id := range s.awaitedTasks() {
		workflow.RequestCancelExternalWorkflow(detached(ctx), string(id), "")
	}
	awaitUncancelled(ctx, func() bool { return len(s.awaitedTasks()) == 0 })
	s.readInbox()
}

// hasOtherTerms reports whether a prompt's terms would replace those of the turn that it joins, whose sender would then
// be told of a success that was never checked. A goal may be resumed while it runs, as to raise its budget.
func (s *session) hasOtherTerms(delivery wire.Delivery) bool {
	turn := *cmp.Or(s.Turn, &wire.Turn{})
	if delivery.Terms == (wire.Terms{}) || delivery.Resumes && delivery.Terms.Timeout == 0 && turn.Goal != nil {
		return false
	}
	return turn.Goal != nil || turn.Timeout > 0 || turn.Check != (wire.Check{}) ||
		slices.ContainsFunc(s.Inbox, func(unread wire.Message) bool {
			return unread.Goal != nil || unread.Timeout > 0 || unread.Check != (wire.Check{})
		})
}
