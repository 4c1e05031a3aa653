package workflows

import (
	"cmp"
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

	// The rest is about the reply whose calls are being run.
	reply workflow.Context
	calls []wire.CallInfo
	ahead map[int]*earlyAnswer // by call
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
	if err == nil && !inTime && a.waiting[call] == nil {
		return &wire.Decision{Call: call, Lapsed: true}, nil
	}
	return a.waiting[call], err
}

// runWithApproval makes a call, and makes it again after each answer or change of policy while it asks.
// It leaves the last answer in the request.
func (c *conversation) runWithApproval(ctx workflow.Context, request *wire.ToolRequest) (wire.ToolResult, error) {
	call, runTool := request.Call, execute[wire.ToolRequest, wire.ToolResult]
	if call.IsLocal() {
		runTool = executeLocal[wire.ToolRequest, wire.ToolResult]
		request.TimeLeft = 0
	}
	if early := c.approvals.ahead[call.Number]; early != nil {
		err := workflow.Await(ctx, func() bool { return early.over })
		request.Decision = early.decision
		if err != nil || ctx.Err() != nil {
			return wire.ToolResult{}, cmp.Or(err, ctx.Err())
		}
	}
	for {
		changes := c.approvals.policyChanges
		if len(c.approvals.ahead) > 0 {
			request.AskAheadFrom = 0 // A reply asks ahead once.
		}
		result, err := runTool(ctx, wire.RunTool, call.Label(), *request)
		if err != nil || result.Wait == nil {
			return result, err
		}
		c.awaitAhead(*result.Wait, changes)
		request.WasAsked = true
		request.Decision, err = c.approvals.await(ctx, call.Number, *result.Wait, changes)
		if err != nil || ctx.Err() != nil {
			return wire.ToolResult{}, cmp.Or(err, ctx.Err())
		}
		// A local activity would act on the answer before history has it. A crash could then lose the answer, and
		// leave the call waiting though it is no longer listed.
		if request.Decision != nil && call.IsLocal() && storeAnswerFirst.applies(ctx) {
			runTool = execute[wire.ToolRequest, wire.ToolResult]
		}
	}
}
