package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
)

// beginReply readies the approvals of a reply's calls. The function that it returns ends the waits that are left.
func (a *approvals) beginReply(ctx workflow.Context, calls []wire.CallInfo) (end func()) {
	a.calls, a.ahead = calls, map[int]*earlyAnswer{}
	a.reply, end = workflow.WithCancel(ctx)
	return end
}

// earlyAnswer is the wait of a call that has asked before its turn to run.
type earlyAnswer struct {
	over     bool
	decision *wire.Decision // nil until there is one, or if the call no longer needs one
}

// awaitAhead takes the answers of the later calls that have asked, in whatever order they come. Each call still runs
// in its turn, and is checked again then.
func (c *conversation) awaitAhead(ask wire.ApprovalWait, changesSeen int) {
	for _, call := range c.approvals.calls {
		// Calls that run side by side may each have asked ahead.
		if !slices.Contains(ask.Ahead, call.Number) || c.approvals.ahead[call.Number] != nil {
			continue
		}
		early, request := &earlyAnswer{}, c.request(call)
		c.approvals.ahead[call.Number] = early
		workflow.Go(c.approvals.reply, func(ctx workflow.Context) {
			for waits, changes := true, changesSeen; waits && ctx.Err() == nil; {
				request.Decision, _ = c.approvals.await(ctx, call.Number, ask, changes)
				early.decision = request.Decision
				changes = c.approvals.policyChanges
				if ctx.Err() == nil {
					waits, _ = execute(ctx, wire.Recheck, call.Label(), request)
				}
			}
			early.over = true
		})
	}
}
