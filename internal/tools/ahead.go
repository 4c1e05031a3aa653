package tools

import (
	"context"
	"time"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// When one call of a reply must ask, the later ones that would have to ask do so at once, so that a person sees them
// together. An answer covers only what was shown, and each call is checked again when its turn comes.

// approvalsAhead lists those of the reply's later calls. One that cannot be judged yet asks in its turn.
func (d Dispatcher) approvalsAhead(
	ctx context.Context, run runs.Run, scope session.Scope, request wire.ToolRequest,
) (ahead []session.Approval) {
	if request.AskAheadFrom == 0 {
		return nil
	}
	node, err := conversation.Open(run.Home, run.ID).Node(request.Reply)
	if err != nil {
		return nil
	}
	// The call that asks may be a local activity, which must be short.
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	for position := request.AskAheadFrom; position < min(len(node.Reply.Calls()), maxCalls); position++ {
		later := request
		later.Decision, later.WasAsked = nil, false
		later.Call = wire.CallInfo{Position: position, Number: request.Call.Number + position - request.Call.Position}
		if approval := d.approvalOf(ctx, run, scope, later); approval != nil && ctx.Err() == nil {
			ahead = append(ahead, *approval)
		}
	}
	return ahead
}

// approvalOf is the permission that a call would ask for if it were made now. It runs nothing.
func (d Dispatcher) approvalOf(
	ctx context.Context, run runs.Run, scope session.Scope, request wire.ToolRequest,
) *session.Approval {
	in, err := d.invocation(run, scope, request)
	if err != nil {
		return nil
	}
	// A hook may yet block or change the call, and runs only in its turn.
	if _, err := decodeCall(in.Scope, &in.ToolCall); err != nil || hasHooks(in.Scope, in.Name, wire.PreToolUse) {
		return nil
	}
	if _, asked, _ := in.prepare(ctx); asked != nil && asked.kind == skeptype.AskCall {
		return in.ask(*asked).Approval
	}
	return nil
}

// Recheck reports whether a call that asked ahead of its turn still waits, after an answer or a change of policy.
// If it does not, it is no longer listed.
func (d Dispatcher) Recheck(ctx context.Context, run runs.Run, request wire.ToolRequest) (waits bool, _ error) {
	if request.Decision == nil {
		scope, err := session.ScopeOf(run)
		if err != nil || d.approvalOf(ctx, run, scope, request) != nil {
			return true, err
		}
	}
	return false, session.Withdraw(run, request.Call.Number)
}
