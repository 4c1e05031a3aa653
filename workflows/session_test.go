package workflows

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func prompt(id skeptype.MessageID) wire.Delivery {
	return wire.Delivery{ID: id, Prompt: wire.InlineText(string(id))}
}

func (r *rig) runSession() wire.Ending {
	r.t.Helper()
	return r.run(wire.KindSession, wire.SessionInput{First: new(prompt("first"))})
}

func TestAPromptThatIsSentTwiceIsReadOnce(t *testing.T) {
	r := newAskingRig(t, 0)
	r.update(time.Minute, wire.UpdateSend, prompt("second"))
	r.update(2*time.Minute, wire.UpdateSend, prompt("second"))
	r.update(time.Hour, wire.UpdateAnswer, wire.Decision{Call: 1})
	r.runSession()
	assert.Equal(t, []skeptype.MessageID{"first", "second"}, r.requests[1].Checkpoint.Turn.Prompts)
	assert.Len(t, r.outcomes, 1, "a prompt that comes during a turn joins it")
}

func TestAnInterruptEndsTheTurnAndKeepsTheNextPrompt(t *testing.T) {
	r := newAskingRig(t, 0)
	r.update(time.Minute, wire.UpdateSend, prompt("second"))
	r.RegisterDelayedCallback(func() { r.SignalWorkflow(wire.SignalInterrupt, wire.TurnID("")) }, time.Hour)
	assert.Equal(t, skeptype.Completed, r.runSession().Outcome.Status)
	require.Len(t, r.outcomes, 2)
	assert.Equal(t, skeptype.Aborted, r.outcomes[0].Status)
	assert.Equal(t, "second", r.lastShown()[0].Text.Excerpt)
}

func TestAnInterruptOfAnotherTurnIsIgnored(t *testing.T) {
	r := newAskingRig(t, 0)
	r.RegisterDelayedCallback(func() { r.SignalWorkflow(wire.SignalInterrupt, wire.TurnID("old")) }, time.Minute)
	r.update(time.Hour, wire.UpdateAnswer, wire.Decision{Call: 1})
	assert.Equal(t, skeptype.Completed, r.runSession().Outcome.Status)
}

func TestATurnWaitsForItsTaskAndIsToldOfItsEnd(t *testing.T) {
	r := newRig(t, callsThenAnswers("bash"))
	launch := wire.Launch{Task: &wire.TaskInput{ID: "s.t1", Slots: 1}}
	returns(r, wire.RunTool, wire.ToolResult{Launch: &launch, Background: true})
	returns(r, wire.WordNotice, wire.Message{Role: skeptype.RoleUser, Task: "s.t1"})
	r.replace(wire.KindTask, func(ctx workflow.Context, _ wire.TaskInput) (wire.Ending, error) {
		return wire.Ending{}, workflow.Sleep(ctx, time.Hour)
	})
	r.runSession()
	assert.Len(t, r.outcomes, 1)
	assert.Equal(t, skeptype.ID("s.t1"), r.lastShown()[0].Task)
}

func TestAServiceHoldsNoTurnOpenAndItsEndWakesNobody(t *testing.T) {
	r := newRig(t, callsThenAnswers("bash"))
	launch := wire.Launch{Task: &wire.TaskInput{ID: "s.t1", Service: true}}
	returns(r, wire.RunTool, wire.ToolResult{Launch: &launch, Background: true})
	returns(r, wire.WordNotice, wire.Message{Role: skeptype.RoleUser, Task: "s.t1"})
	var turnsAtRest []int
	on(r, wire.NoteRest, func(context.Context, wire.None) (wire.None, error) {
		record(r, &turnsAtRest, len(r.outcomes))
		return wire.None{}, nil
	})
	r.replace(wire.KindTask, func(ctx workflow.Context, in wire.TaskInput) (wire.Ending, error) {
		assert.False(t, in.Held, "a service needs no slot")
		return wire.Ending{}, workflow.Sleep(ctx, time.Hour)
	})
	r.update(0, wire.UpdateSend, prompt("first"))
	r.update(time.Minute, wire.UpdateSend, prompt("second"))
	ending := r.run(wire.KindSession, wire.SessionInput{})
	assert.Equal(t, []int{1, 2}, turnsAtRest)
	assert.Len(t, r.outcomes, 2)
	assert.Equal(t, skeptype.ID("s.t1"), ending.Checkpoint.Inbox[0].Task, "the next turn reads the notice")
}

func TestACompactionAnswersNoQuietNotice(t *testing.T) {
	r := newRig(t, func(skeptype.ID, int) (wire.ModelReply, error) { return wire.ModelReply{Compacted: true}, nil })
	returns(r, wire.BeginRun, wire.ResumePoint{Checkpoint: wire.Checkpoint{Inbox: []wire.Message{{Quiet: true}}}})
	r.run(wire.KindSession, wire.SessionInput{First: &wire.Delivery{ID: "compact", Compact: true}})
	assert.Len(t, r.requests, 1)
}
