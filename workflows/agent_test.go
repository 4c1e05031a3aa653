package workflows

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestEveryCallGetsItsResultInOrder(t *testing.T) {
	r := newRig(t, callsThenAnswers("bash", "grep"))
	on(r, wire.RunTool, func(_ context.Context, request wire.ToolRequest) (wire.ToolResult, error) {
		if request.Call.Tool == "grep" {
			return wire.ErrorResult("no such file"), nil
		}
		return wire.ToolResult{Text: wire.InlineText("Error: only printed"), IsError: new(false)}, nil
	})
	assert.Equal(t, "done", r.runAgent(wire.AgentSpec{}).Output.Excerpt)
	shown := r.lastShown()
	require.Len(t, shown, 2)
	assert.Equal(t, []int{0, 1}, []int{shown[0].Position, shown[1].Position})
	assert.Equal(t, []bool{false, true}, []bool{*shown[0].IsError, *shown[1].IsError})
}

func TestARepeatingModelIsWarnedThenStopped(t *testing.T) {
	r := newRig(t, func(skeptype.ID, int) (wire.ModelReply, error) { return calling("glob"), nil })
	outcome := r.runAgent(wire.AgentSpec{})
	assert.Equal(t, skeptype.Failed, outcome.Status)
	assert.Contains(t, outcome.Error, "repeating the same glob call 12 times")
	require.Len(t, r.requests, 12)
	assert.Empty(t, r.requests[2].Checkpoint.Pending[0].Note)
	assert.Contains(t, r.requests[3].Checkpoint.Pending[0].Note, "Warning")
}

func TestAnAgentTimesOutByItsWorkingTime(t *testing.T) {
	r := newRig(t, func(_ skeptype.ID, calls int) (wire.ModelReply, error) {
		reply := calling(fmt.Sprint("tool", calls))
		reply.Worked = 25 * time.Minute
		return reply, nil
	})
	assert.Equal(t, skeptype.TimedOut, r.runAgent(wire.AgentSpec{Timeout: time.Hour}).Status)
	require.Len(t, r.requests, 3)
	assert.Equal(t, 10*time.Minute, r.requests[2].TimeLeft)
}

func TestAFaultDecidesHowAnAgentEnds(t *testing.T) {
	for kind, want := range map[wire.Fault]wire.Outcome{
		wire.FaultRequest:   {Status: skeptype.Failed, Error: "why"},
		wire.FaultEndpoint:  {Status: skeptype.Failed, Error: "why", Fatal: true},
		wire.FaultBudget:    {Status: skeptype.Failed, Error: "why", Fatal: true},
		wire.FaultWorkspace: {Status: skeptype.Failed, Error: "why", Fatal: true},
		wire.FaultStopped:   {Status: skeptype.Aborted, Error: "stopped", StoppedBy: "why"},
	} {
		t.Run(string(kind), func(t *testing.T) {
			r := newRig(t, func(skeptype.ID, int) (wire.ModelReply, error) {
				return wire.ModelReply{}, fault(kind, "why")
			})
			got := r.runAgent(wire.AgentSpec{})
			got.Duration = 0
			assert.Equal(t, want, got)
		})
	}
}

func TestAnAnswerThatFailsItsCheckGetsThreeTries(t *testing.T) {
	r := newRig(t, callsThenAnswers())
	returns(r, wire.CheckAnswer, wire.CheckResult{Problem: wire.InlineText("tests fail")})
	assert.Equal(t, "after 3 tries: tests fail", r.runAgent(wire.AgentSpec{Verify: "command"}).Error)
	assert.Len(t, r.requests, 3)
	assert.Equal(t, skeptype.OriginSkep, r.lastShown()[0].Origin)
}

func TestACheckThatIsCutOffIsStoppedBeforeTheWorktreeCloses(t *testing.T) {
	r := newRig(t, callsThenAnswers())
	var checked wire.Candidate
	var steps []string
	returns(r, wire.OpenWorktree, wire.None{})
	on(r, wire.CheckAnswer, func(_ context.Context, candidate wire.Candidate) (wire.CheckResult, error) {
		checked = candidate
		return wire.CheckResult{}, fault(wire.FaultStopped, "s")
	})
	on(r, wire.StopCheck, func(_ context.Context, candidate wire.Candidate) (wire.None, error) {
		assert.Equal(t, checked, candidate)
		record(r, &steps, "stop")
		return wire.None{}, nil
	})
	on(r, wire.CloseWorktree, func(context.Context, wire.WorktreeEnd) (string, error) {
		record(r, &steps, "close")
		return "", nil
	})
	outcome := r.runAgent(wire.AgentSpec{Verify: "command", Worktree: &wire.Worktree{Path: "/tree"}})
	assert.Equal(t, skeptype.Aborted, outcome.Status)
	assert.Equal(t, []string{"stop", "close"}, steps)
}

func TestAWorktreeIsClosedAfterAFailure(t *testing.T) {
	r := newRig(t, func(skeptype.ID, int) (wire.ModelReply, error) {
		return wire.ModelReply{}, fault(wire.FaultRequest, "no")
	})
	returns(r, wire.OpenWorktree, wire.None{})
	returns(r, wire.CloseWorktree, "1 file changed")
	outcome := r.runAgent(wire.AgentSpec{Worktree: &wire.Worktree{Path: "/tree"}})
	assert.Equal(t, skeptype.Failed, outcome.Status)
	assert.Equal(t, "1 file changed", outcome.Diffstat)
}

func TestAResumeAnswersTheCallsThatATerminateLeftOpen(t *testing.T) {
	r := newRig(t, callsThenAnswers())
	returns(r, wire.BeginRun, wire.ResumePoint{
		Checkpoint: wire.Checkpoint{Head: "reply", Calls: 1}, Unanswered: calling("bash").Calls,
	})
	r.runAgent(wire.AgentSpec{})
	shown := r.lastShown()
	require.Len(t, shown, 2)
	assert.Equal(t, "concluded", shown[0].Text.Excerpt)
	assert.Equal(t, resumePrompt, shown[1].Text.Excerpt)
}

func TestALongHistoryContinuesAsNewWithItsCheckpoint(t *testing.T) {
	r := newRig(t, callsThenAnswers())
	r.SetContinueAsNewSuggested(true)
	r.ExecuteWorkflow(string(wire.KindAgent), wire.AgentInput{AgentSpec: wire.AgentSpec{Prompt: wire.InlineText("go")}})
	var continued *workflow.ContinueAsNewError
	require.ErrorAs(t, r.GetWorkflowError(), &continued)
	var next wire.AgentInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	assert.Equal(t, "go", next.Carried.Pending[0].Text.Excerpt)
	assert.Empty(t, r.outcomes, "the turn is still open")
}

func TestSkippedCallsThatALostWorkflowTaskMayHaveMadeAreConcluded(t *testing.T) {
	reply := calling("bash", "read_file", "edit_file", "bash", "edit_file")
	reply.Calls[1].Quick, reply.Calls[1].ReadOnly = true, true
	reply.Calls[2].Quick, reply.Calls[4].Quick = true, true
	r := newRig(t, func(skeptype.ID, int) (wire.ModelReply, error) { return reply, nil })
	returns(r, wire.RunTool, wire.ToolResult{Wait: &wire.ApprovalWait{}})
	on(r, wire.ConcludeTool, func(_ context.Context, request wire.ToolRequest) (wire.ToolResult, error) {
		return wire.ToolResult{Text: wire.InlineText(fmt.Sprint("concluded, skipped: ", request.Skipped))}, nil
	})
	var results []string
	on(r, wire.EndTurn, func(_ context.Context, end wire.TurnEnd) (wire.Hash, error) {
		for _, message := range end.Checkpoint.Pending {
			results = append(results, message.Text.Excerpt)
		}
		return "head", nil
	})
	r.RegisterDelayedCallback(r.CancelWorkflow, time.Hour)
	r.runAgent(wire.AgentSpec{})

	notRun := wire.SkippedResult().Text.Excerpt
	assert.Equal(t, []string{"concluded, skipped: false", notRun, "concluded, skipped: true", notRun, notRun}, results)
}
