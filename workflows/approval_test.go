package workflows

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// newAskingRig has one call, which waits until it has a decision and then returns that decision's text.
func newAskingRig(t *testing.T, lapsesAfter time.Duration) *rig {
	r := newRig(t, callsThenAnswers("bash"))
	var wait wire.ApprovalWait
	if lapsesAfter > 0 {
		wait.Lapses = r.Now().Add(lapsesAfter)
	}
	on(r, wire.RunTool, func(_ context.Context, request wire.ToolRequest) (wire.ToolResult, error) {
		switch {
		case !request.WasAsked:
			return wire.ToolResult{Wait: &wait}, nil
		case request.Decision == nil:
			return wire.ToolResult{Text: wire.InlineText("checked again")}, nil
		case request.Decision.Lapsed:
			return wire.ToolResult{Text: wire.InlineText("lapsed")}, nil
		}
		return wire.ToolResult{Text: wire.InlineText(request.Decision.Text)}, nil
	})
	return r
}

func TestWaitingForAPersonUsesUpNoWorkingTime(t *testing.T) {
	r := newAskingRig(t, 0)
	r.update(72*time.Hour, wire.UpdateAnswer, wire.Decision{Call: 1, Text: "yes"})
	assert.Equal(t, skeptype.Completed, r.runAgent(wire.AgentSpec{Timeout: time.Minute}).Status)
	assert.Equal(t, "yes", r.lastShown()[0].Text.Excerpt)
}

func TestAnAnswerToACallThatDoesNotWaitIsRejected(t *testing.T) {
	r := newAskingRig(t, 0)
	rejection := r.update(time.Hour, wire.UpdateAnswer, wire.Decision{Call: 2})
	r.update(2*time.Hour, wire.UpdateAnswer, wire.Decision{Call: 1})
	r.runAgent(wire.AgentSpec{})
	assert.ErrorContains(t, *rejection, "not waiting")
}

func TestAChangeOfPolicyHasAWaitingCallCheckedAgain(t *testing.T) {
	r := newAskingRig(t, 0)
	r.RegisterDelayedCallback(func() { r.SignalWorkflow(wire.SignalPolicy, nil) }, time.Hour)
	r.runAgent(wire.AgentSpec{})
	assert.Equal(t, "checked again", r.lastShown()[0].Text.Excerpt)
}

func TestAnApprovalLapsesAtItsDeadline(t *testing.T) {
	r := newAskingRig(t, time.Hour)
	outcome := r.runAgent(wire.AgentSpec{})
	assert.Equal(t, "lapsed", r.lastShown()[0].Text.Excerpt)
	assert.InDelta(t, 60, outcome.Duration.Minutes(), 1)
}

func TestACancelledAgentStillAnswersItsWaitingCall(t *testing.T) {
	r := newAskingRig(t, 0)
	var pending []wire.Message
	on(r, wire.EndTurn, func(_ context.Context, end wire.TurnEnd) (wire.Hash, error) {
		pending = end.Checkpoint.Pending
		return "head", nil
	})
	r.RegisterDelayedCallback(r.CancelWorkflow, time.Hour)
	assert.Equal(t, skeptype.Aborted, r.runAgent(wire.AgentSpec{}).Status)
	require.Len(t, pending, 1)
	assert.Equal(t, "concluded", pending[0].Text.Excerpt)
}

// newAheadRig has three calls. The first asks for all, and each then returns the text of its decision.
func newAheadRig(t *testing.T) (_ *rig, rechecked *[]int) {
	r, rechecked := newRig(t, callsThenAnswers("a", "b", "c")), new([]int)
	on(r, wire.RunTool, func(_ context.Context, request wire.ToolRequest) (wire.ToolResult, error) {
		if request.AskAheadFrom == 1 {
			return wire.ToolResult{Wait: &wire.ApprovalWait{Ahead: []int{2, 3}}}, nil
		}
		return wire.ToolResult{Text: wire.InlineText(cmp.Or(request.Decision, &wire.Decision{Text: "none"}).Text)}, nil
	})
	on(r, wire.Recheck, func(_ context.Context, request wire.ToolRequest) (bool, error) {
		record(r, rechecked, request.Call.Number)
		return request.Decision == nil && request.Call.Number == 2, nil
	})
	return r, rechecked
}

func (r *rig) lastResults() (texts []string) {
	for _, message := range r.lastShown() {
		texts = append(texts, message.Text.Excerpt)
	}
	return texts
}

func TestAReplysApprovalsAreAnsweredInAnyOrderAndRunInTheirs(t *testing.T) {
	r, rechecked := newAheadRig(t)
	r.update(time.Hour, wire.UpdateAnswer, wire.Decision{Call: 3, Text: "third"})
	r.update(2*time.Hour, wire.UpdateAnswer, wire.Decision{Call: 1, Text: "first"})
	r.update(3*time.Hour, wire.UpdateAnswer, wire.Decision{Call: 2, Text: "second"})
	r.runAgent(wire.AgentSpec{})
	assert.Equal(t, []string{"first", "second", "third"}, r.lastResults())
	assert.Equal(t, []int{3, 2}, *rechecked)
}

func TestAChangeOfPolicyReleasesOnlyTheLaterCallsThatItCovers(t *testing.T) {
	r, _ := newAheadRig(t)
	r.RegisterDelayedCallback(func() { r.SignalWorkflow(wire.SignalPolicy, nil) }, time.Hour)
	released := r.update(2*time.Hour, wire.UpdateAnswer, wire.Decision{Call: 3})
	r.update(3*time.Hour, wire.UpdateAnswer, wire.Decision{Call: 2, Text: "second"})
	r.runAgent(wire.AgentSpec{})
	assert.Equal(t, []string{"none", "second", "none"}, r.lastResults())
	assert.ErrorContains(t, *released, "not waiting")
}

func TestAQuickCallActsOnItsAnswerOnlyOnceHistoryHasIt(t *testing.T) {
	r := newRig(t, func(_ skeptype.ID, calls int) (wire.ModelReply, error) {
		if calls > 0 {
			return answer("done"), nil
		}
		reply := calling("edit_file")
		reply.Calls[0].Quick = true
		return reply, nil
	})
	var wasLocal []bool
	on(r, wire.RunTool, func(ctx context.Context, request wire.ToolRequest) (wire.ToolResult, error) {
		record(r, &wasLocal, activity.GetInfo(ctx).IsLocalActivity)
		if request.Decision == nil {
			return wire.ToolResult{Wait: &wire.ApprovalWait{}}, nil
		}
		return wire.ToolResult{}, nil
	})
	r.update(time.Hour, wire.UpdateAnswer, wire.Decision{Call: 1, Allow: true})
	r.runAgent(wire.AgentSpec{})
	assert.Equal(t, []bool{true, false}, wasLocal)
}

func TestAnAnswerOutlivesAStopThatFollowsIt(t *testing.T) {
	r := newRig(t, callsThenAnswers("ask_user"))
	on(r, wire.RunTool, func(_ context.Context, request wire.ToolRequest) (wire.ToolResult, error) {
		if request.Decision == nil {
			return wire.ToolResult{Wait: &wire.ApprovalWait{}}, nil
		}
		return wire.ToolResult{}, fault(wire.FaultStopped, "s")
	})
	on(r, wire.ConcludeTool, func(_ context.Context, request wire.ToolRequest) (wire.ToolResult, error) {
		return wire.ToolResult{Text: wire.InlineText(cmp.Or(request.Decision, &wire.Decision{}).Text)}, nil
	})
	r.update(time.Hour, wire.UpdateAnswer, wire.Decision{Call: 1, Allow: true, Text: "the second"})
	r.runAgent(wire.AgentSpec{})
	assert.Equal(t, []string{"the second"}, r.lastResults())
}

func TestAStopIsNoLapse(t *testing.T) {
	r := newAskingRig(t, 2*time.Hour)
	var decisions []*wire.Decision
	on(r, wire.ConcludeTool, func(_ context.Context, request wire.ToolRequest) (wire.ToolResult, error) {
		record(r, &decisions, request.Decision)
		return wire.ToolResult{}, nil
	})
	r.RegisterDelayedCallback(r.CancelWorkflow, time.Hour)
	r.runAgent(wire.AgentSpec{})
	assert.Equal(t, []*wire.Decision{nil}, decisions)
}

func TestADenialAheadOfItsTurnOutlivesAStop(t *testing.T) {
	r, _ := newAheadRig(t)
	concluded := map[int]*wire.Decision{}
	on(r, wire.ConcludeTool, func(_ context.Context, request wire.ToolRequest) (wire.ToolResult, error) {
		concluded[request.Call.Number] = request.Decision
		return wire.ToolResult{}, nil
	})
	denial := wire.Decision{Call: 3, Text: "never"}
	r.update(time.Hour, wire.UpdateAnswer, denial)
	r.update(2*time.Hour, wire.UpdateAnswer, wire.Decision{Call: 2, Allow: true})
	r.RegisterDelayedCallback(r.CancelWorkflow, 3*time.Hour)
	r.runAgent(wire.AgentSpec{})
	assert.Equal(t, map[int]*wire.Decision{1: nil, 3: &denial}, concluded)
}
