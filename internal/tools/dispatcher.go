package tools

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/stopwatch"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Dispatcher runs the tool calls of all the conversations on one worker.
type Dispatcher struct {
	Commands commands.Runner
	Hub      *mcphub.Hub
}

// toolHeartbeat carries a call's working time from one attempt to the next.
type toolHeartbeat struct {
	Worked time.Duration `json:"worked"`
}

// Run makes a call. If ctx ends, Run only stops waiting: a missed heartbeat ends it too, and must kill nothing.
func (d Dispatcher) Run(ctx context.Context, run runs.Run, request wire.ToolRequest) (wire.ToolResult, error) {
	worked := heartbeat.LastDetails[toolHeartbeat](ctx).Worked
	if !request.Call.IsLocal() {
		release, err := run.ReserveFiles(ctx, runs.ForTool)
		if err != nil {
			return wire.ToolResult{}, err
		}
		defer release()
		if request.Call.Position > 0 { // The first is shown with the reply.
			run.ShowAction(request.Call.Label())
		}
	}
	if call := request.Call; !request.WasAsked {
		run.Publish(skeptype.Event{
			Type: skeptype.EventToolCall, Call: call.Number, Tool: call.Tool, Text: call.Summary,
		})
	}
	ctx, working := stopwatch.Start(ctx, stopwatch.Options{
		From: worked, Limit: request.TimeLeft, Expired: runs.ErrOutOfTime,
	})
	heartbeat.SetDetails(ctx, func() toolHeartbeat { return toolHeartbeat{Worked: working.Elapsed()} })
	result, err := d.runOrAsk(ctx, run, request)
	result.Worked = working.Stop()
	return result, err
}

func (d Dispatcher) runOrAsk(ctx context.Context, run runs.Run, request wire.ToolRequest) (wire.ToolResult, error) {
	if request.Call.Refusal != "" {
		return report(run, request.Call, Result{Text: request.Call.Refusal, IsError: true})
	}
	for {
		scope, err := session.ScopeForWork(ctx, run, request.Turn, request.Dir)
		if err != nil {
			return wire.ToolResult{}, err
		}
		in, err := d.invocation(run, scope, request)
		if err != nil {
			return wire.ToolResult{}, err
		}
		result, err := in.finish(in.dispatch(ctx))
		if err != nil {
			return wire.ToolResult{}, err
		}
		if result.Approval == nil {
			return in.settle(run, request.Call, result)
		}
		asked := append([]session.Approval{*result.Approval}, d.approvalsAhead(ctx, run, scope, request)...)
		lapses := in.crons().ApprovalDeadline(ctx, in.Session)
		for i := range asked {
			asked[i].LapsesAt = lapses
		}
		// With no wait, the policy has changed meanwhile, and the call is checked again.
		if wait, err := session.Ask(ctx, run, scope, asked[0], asked[1:]...); wait != nil || err != nil {
			return wire.ToolResult{Wait: wait}, err
		}
	}
}

// Conclude gives the result of a call whose child has ended, or ends what an interrupted call left running.
func (d Dispatcher) Conclude(ctx context.Context, run runs.Run, request wire.ToolRequest) (wire.ToolResult, error) {
	if request.Call.Refusal != "" {
		return report(run, request.Call, Result{Text: request.Call.Refusal, IsError: true})
	}
	scope, err := session.ScopeForCleanup(run)
	if err != nil {
		return wire.ToolResult{}, err
	}
	in, err := d.invocation(run, scope, request)
	if err != nil {
		return wire.ToolResult{}, err
	}
	result, err := in.conclude(ctx, func() bool { return run.CheckStop(ctx, request.Turn) != nil })
	if request.Skipped && errors.Is(err, errInterrupted) {
		return wire.SkippedResult(), nil
	}
	result, err = in.finish(result, err)
	if err != nil {
		return wire.ToolResult{}, err
	}
	return in.settle(run, request.Call, result)
}

// invocation reads a call's arguments from the reply that made it, since history does not carry them.
func (d Dispatcher) invocation(run runs.Run, scope session.Scope, request wire.ToolRequest) (*Invocation, error) {
	node, err := conversation.Open(run.Home, run.ID).Node(request.Reply)
	if err != nil {
		return nil, err
	}
	return &Invocation{
		ToolCall: node.Reply.Calls()[request.Call.Position],
		Scope:    scope.ForAgent(request.Type, request.Tools, request.Dir),
		Agent:    run.ID, Key: request.Key(run.ID), Number: request.Call.Number, IsRetry: run.Attempt > 1,
		Room:  request.Call.Room,
		Tasks: request.Tasks, WaitsForSlot: request.WaitsForSlot, WasAsked: request.WasAsked, Decision: request.Decision,
		Runs: run.Client, Commands: d.Commands, Hub: d.Hub,
		Withdraw: sync.OnceValue(func() error { return session.Withdraw(run, request.Call.Number) }),
	}, nil
}

// settle withdraws the approval of a call that will not ask again, and reports its result.
func (in *Invocation) settle(run runs.Run, call wire.CallInfo, result Result) (wire.ToolResult, error) {
	if result.Refused {
		subagent.NoteRefusal(run.Home, run.ID, in.StoredPolicy)
	}
	if err := in.Withdraw(); err != nil {
		return wire.ToolResult{}, err
	}
	return report(run, call, result)
}

// report tells viewers of a result, and gives it the form that fits in history.
func report(run runs.Run, call wire.CallInfo, result Result) (wire.ToolResult, error) {
	if result.Launch == nil {
		event := skeptype.Event{
			Type: skeptype.EventToolResult, Call: call.Number, Tool: call.Tool,
			Text: text.OneLine(result.Text, 200), Status: skeptype.Completed,
		}
		if result.IsError {
			event.Status = skeptype.Failed
		}
		run.Publish(event)
	}
	if result.Warning != "" {
		run.Publish(skeptype.Event{Type: skeptype.EventWarning, Text: result.Warning})
	}
	saved, err := store.Of(run.Home, run.ID).SaveText(result.Text)
	reported := wire.ToolResult{
		Text: saved, Images: result.Images, IsError: &result.IsError, IsPage: result.IsPage, Refused: result.Refused,
		Launch: result.Launch, Background: result.Background, ReportedTask: result.ReportedTask, Skill: result.Skill,
	}
	if len(result.Changed) > 0 {
		reported.Changed, reported.AlsoChanged = result.Changed[0], result.Changed[1:]
	}
	return reported, err
}
