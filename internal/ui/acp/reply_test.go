package acp

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// shownAfter is what an editor shows once a thread has had some events, with each call's title in brackets.
func shownAfter(t *testing.T, events ...client.Event) (shown string) {
	silence, hangUp := io.Pipe()
	defer hangUp.Close()
	var sent bytes.Buffer
	a := &agent{}
	a.editor = sdk.NewAgentSideConnection(a, &sent, silence)
	thread := &thread{agent: a, id: "s", ctx: t.Context()}
	for _, event := range events {
		thread.handle(event)
	}
	for line := range strings.Lines(sent.String()) {
		var message struct{ Params sdk.SessionNotification }
		require.NoError(t, json.Unmarshal([]byte(line), &message))
		if update := message.Params.Update; update.ToolCall != nil {
			shown += "[" + update.ToolCall.Title + "]"
		} else if update.AgentMessageChunk != nil {
			shown += update.AgentMessageChunk.Content.Text.Text
		}
	}
	return shown
}

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func news(second int, kind skeptype.EventType, words string) client.Event {
	return client.Event{Type: kind, ID: "s", Time: at(second), Text: words}
}

func stored(messages ...skeptype.Message) client.Event {
	return client.Event{Type: skeptype.EventChange, Change: &skeptype.Change{Conversation: &skeptype.Conversation{Messages: messages}}}
}

func TestEachPieceIsSentOnceWheneverTheStoredRepliesCome(t *testing.T) {
	first := skeptype.Message{
		Role: skeptype.RoleAssistant, Content: "One, two. ", Time: at(4), ToolCalls: []skeptype.ToolCall{{Name: "bash", Summary: "ls"}},
	}
	last := skeptype.Message{Role: skeptype.RoleAssistant, Content: "Three.", Time: at(9)}
	all := []client.Event{
		news(1, skeptype.EventStep, ""), news(2, skeptype.EventText, "One, "), news(3, skeptype.EventText, "two. "),
		news(5, skeptype.EventReply, ""), news(6, skeptype.EventStep, ""), news(7, skeptype.EventText, "Thr"),
		news(8, skeptype.EventText, "ee."), news(10, skeptype.EventReply, ""), news(11, skeptype.EventTurnEnded, ""),
	}
	for i := range len(all) + 1 {
		for j := i; j <= len(all); j++ {
			events := slices.Concat(all[:i], []client.Event{stored(first)}, all[i:j],
				[]client.Event{stored(first, skeptype.Message{Role: skeptype.RoleTool}, last)}, all[j:])
			assert.Equal(t, "One, two. [bash ls]Three.", shownAfter(t, events...), "stored after %d and %d", i, j)
		}
	}
}

func TestAReplyThatWasCutOffOrJoinedHalfWayIsShownWhole(t *testing.T) {
	whole := stored(skeptype.Message{Role: skeptype.RoleAssistant, Content: "Whole.", Time: at(9)})
	assert.Equal(t, "Whole.", shownAfter(t, news(2, skeptype.EventText, "le."), whole))
	assert.Regexp(t, `^Hal\s+\*That reply was cut off.*\s+Whole\.$`, shownAfter(t, news(1, skeptype.EventStep, ""),
		news(2, skeptype.EventText, "Hal"), news(3, skeptype.EventStep, ""), news(4, skeptype.EventText, "Who"), whole))
}
