package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// approvals holds the calls of a conversation that wait for a person. Waiting costs no activity and no working time.
type approvals struct {
	waiting       map[int]*wire.Decision // by call; nil until it is answered
	policyChanges int                    // how many this run has heard of
}

func (a *approvals) listen(ctx workflow.Context) error {
	a.waiting = map[int]*wire.Decision{}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for changed := workflow.GetSignalChannel(ctx, wire.SignalPolicy); changed.Receive(ctx, nil); {
			a.policyChanges++
		}
	})
	return workflow.SetUpdateHandlerWithOptions(ctx, wire.UpdateAnswer, a.record,
		workflow.UpdateHandlerOptions{Validator: a.validate})
}

func (a *approvals) validate(answer wire.Decision) error {
	if earlier, asked := a.waiting[answer.Call]; !asked || earlier != nil {
		return temporal.NewApplicationError("that call is not waiting for an answer", string(wire.FaultNotAsked))
	}
	return nil
}

// record lets the first of two answers win.
func (a *approvals) record(_ workflow.Context, answer wire.Decision) error {
	err := a.validate(answer)
	if err == nil {
		a.waiting[answer.Call] = &answer
	}
	return err
}

// await returns the answer, or nil if the policy has changed since the call looked at it.
func (a *approvals) await(
	ctx workflow.Context, call int, ask wire.ApprovalWait, changesSeen int,
) (*wire.Decision, error) {
	a.waiting[call] = nil
	setState(ctx, skeptype.Waiting)
	defer func() {
		delete(a.waiting, call)
		if len(a.waiting) == 0 {
			setState(ctx, skeptype.Running)
		}
	}()
	news := func() bool { return a.waiting[call] != nil || a.policyChanges != changesSeen }
	if ask.Lapses.IsZero() {
		err := workflow.Await(ctx, news)
		return a.waiting[call], err
	}
	inTime, err := workflow.AwaitWithTimeout(ctx, max(ask.Lapses.Sub(workflow.Now(ctx)), time.Millisecond), news)
	if !inTime && a.waiting[call] == nil {
		return &wire.Decision{Call: call, Lapsed: true}, err
	}
	return a.waiting[call], err
}
