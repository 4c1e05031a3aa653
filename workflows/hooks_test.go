package workflows

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// withPromptHooks has each prompt pass hooks, which drop the one that is named.
func withPromptHooks(r *rig, dropped skeptype.MessageID) {
	on(r, wire.Admit, func(_ context.Context, delivery wire.Delivery) (wire.Message, error) {
		return wire.Message{
			Role: skeptype.RoleUser, ID: delivery.ID, Text: delivery.Prompt, AwaitsHooks: true, Timeout: delivery.Terms.Timeout,
		}, nil
	})
	on(r, wire.RunHooks, func(_ context.Context, request wire.HookRequest) (wire.HookResult, error) {
		if request.Message == dropped {
			return wire.HookResult{Refusal: "no"}, nil
		}
		return wire.HookResult{ForModel: wire.InlineText(string(request.Event))}, nil
	})
}

func textsOf(messages []wire.Message) (texts []string) {
	for _, message := range messages {
		texts = append(texts, message.Text.Excerpt)
	}
	return texts
}

func TestAPromptThatAHookDropsLeavesTheTurnThatItJoinedAsItWas(t *testing.T) {
	r := newAskingRig(t, 0)
	withPromptHooks(r, "second")
	second := prompt("second")
	second.Terms.Timeout = time.Second
	r.update(time.Minute, wire.UpdateSend, second)
	r.update(time.Hour, wire.UpdateAnswer, wire.Decision{Call: 1})
	assert.Equal(t, skeptype.Completed, r.runSession().Outcome.Status)
	assert.Equal(t, []string{"first", "SessionStart", "UserPromptSubmit"}, textsOf(r.requests[0].Checkpoint.Pending))
	assert.NotContains(t, textsOf(r.lastShown()), "second")
	turn := r.requests[1].Checkpoint.Turn
	assert.Equal(t, []skeptype.MessageID{"first"}, turn.Prompts)
	assert.Zero(t, turn.Timeout)
}

func TestATurnWhoseOnlyPromptIsDroppedFailsWithNoModelCall(t *testing.T) {
	r := newRig(t, callsThenAnswers())
	withPromptHooks(r, "first")
	assert.Equal(t, "no", r.runSession().Outcome.Error)
	assert.Empty(t, r.requests)
}

func TestAPromptWhoseHooksWereCutOffIsKeptForTheNextTurn(t *testing.T) {
	r := newRig(t, callsThenAnswers())
	withPromptHooks(r, "")
	returns(r, wire.StopHooks, wire.None{})
	on(r, wire.RunHooks, func(context.Context, wire.HookRequest) (wire.HookResult, error) {
		return wire.HookResult{}, fault(wire.FaultStopped, "s")
	})
	ending := r.runSession()
	assert.Empty(t, r.requests)
	require.Len(t, ending.Checkpoint.Inbox, 1)
	assert.True(t, ending.Checkpoint.Inbox[0].AwaitsHooks)
}
