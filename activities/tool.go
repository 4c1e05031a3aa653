package activities

import (
	"context"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/sys/stopwatch"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type toolHeartbeat struct {
	Worked time.Duration `json:"worked"`
}

// runTool makes a call. If its context ends it only lets go: a missed heartbeat ends it too, and must kill nothing.
func (a *activities) runTool(ctx context.Context, id wire.ID, request wire.ToolRequest) (wire.ToolResult, error) {
	worked := lastHeartbeat[toolHeartbeat](ctx).Worked
	if !activity.GetInfo(ctx).IsLocalActivity {
		release, err := a.takeShare(ctx, id, a.openFiles.tools)
		if err != nil {
			return wire.ToolResult{}, err
		}
		defer release()
	}
	if call := request.Call; !request.WasAsked {
		a.publish(skeptype.Event{Type: skeptype.EventToolCall, ID: id, Call: call.Number, Tool: call.Tool, Text: call.Summary})
	}
	ctx, working := stopwatch.Start(ctx, stopwatch.Options{From: worked, Limit: request.TimeLeft, Expired: errOutOfTime})
	heartbeatWith(ctx, func() toolHeartbeat { return toolHeartbeat{Worked: working.Elapsed()} })
	result, err := a.invoke(ctx, id, request, tools.Run, func() (scope, error) { return a.workScope(ctx, id, request.Turn, request.Dir) })
	result.Worked = working.Stop()
	return result, err
}

// concludeTool reports on a call's child, or ends what an interrupted call left running.
func (a *activities) concludeTool(ctx context.Context, id wire.ID, request wire.ToolRequest) (wire.ToolResult, error) {
	return a.invoke(ctx, id, request, tools.Conclude, func() (scope, error) { return a.cleanupScope(id) })
}

type toolFunc func(context.Context, *tools.Invocation) (tools.Result, error)

func (a *activities) invoke(
	ctx context.Context, id wire.ID, request wire.ToolRequest, run toolFunc, readScope func() (scope, error),
) (wire.ToolResult, error) {
	if request.Call.Refusal != "" {
		return a.answerCall(id, request.Call, tools.Result{Text: request.Call.Refusal})
	}
	withdraw := sync.OnceValue(func() error { return a.withdraw(id, request.Call) })
	for {
		s, err := readScope()
		if err != nil {
			return wire.ToolResult{}, err
		}
		node, err := a.ledger.Store(id).Conversation(id).Node(request.Reply)
		if err != nil {
			return wire.ToolResult{}, err
		}
		setting := s.setting(request.Type, request.Dir)
		setting.Tools = request.Tools
		result, err := run(ctx, &tools.Invocation{
			ToolCall: node.Reply.Calls[request.Call.Position], Agent: id, Key: request.Key(id), Number: request.Call.Number,
			Tasks: request.Tasks, Held: request.WaitsForSlot, Answer: request.Decision, Proceed: withdraw,
			Setting: setting, Hub: &a.on.Hub, Site: tools.Site(s.session.Dir, s.caller), Ledger: a.ledger, Commands: a.on.Commands,
		})
		if err != nil {
			return wire.ToolResult{}, err
		}
		if result.Refused {
			a.noteRefusal(id, s.written)
		}
		if result.Approval == nil {
			if err := withdraw(); err != nil {
				return wire.ToolResult{}, err
			}
			return a.answerCall(id, request.Call, result)
		}
		if ask, err := a.ask(ctx, id, s, *result.Approval); ask != nil || err != nil {
			return wire.ToolResult{Wait: ask}, err
		}
	}
}

func (a *activities) answerCall(id wire.ID, call wire.CallInfo, result tools.Result) (wire.ToolResult, error) {
	if result.Launch == nil {
		event := skeptype.Event{Type: skeptype.EventToolResult, ID: id, Call: call.Number, Tool: call.Tool, Text: text.OneLine(result.Text, 200), Status: wire.Completed}
		if strings.HasPrefix(result.Text, "Error:") {
			event.Status = wire.Failed
		}
		a.publish(event)
	}
	if result.Warning != "" {
		a.publish(skeptype.Event{Type: skeptype.EventWarning, ID: id, Text: result.Warning})
	}
	kept, err := a.ledger.Store(id).SaveText(result.Text)
	return wire.ToolResult{
		Text: kept, Changed: result.Changed, Refused: result.Refused, Launch: result.Launch, Background: result.Background, ReportedTask: result.Read,
	}, err
}
