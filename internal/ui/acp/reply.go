package acp

import (
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// liveReply joins the news of a reply with the stored reply. The news is quick and may be lost, the stored one is whole,
// and either may come first. An editor can take nothing back, so each piece must be sent once, and in order.
type liveReply struct {
	text, thought string // as far as they have been sent
	lastWait      string
	began         time.Time // when the step began
	lastStored    time.Time // of the newest reply that has been shown
	// held is the news that has come after a reply's end, while the stored reply has not.
	held    []client.Event
	isAhead bool
}

func (t *thread) showNews(event client.Event) {
	r := &t.reply
	if r.isAhead && event.Type != skeptype.EventTurnEnded {
		r.held = append(r.held, event)
		return
	}
	isNew := event.Time.After(r.lastStored)
	switch {
	case event.Type == skeptype.EventToolCall || event.Type == skeptype.EventToolResult:
		t.showCallNews(event)
	case event.Type == skeptype.EventTurnEnded:
		r.isAhead, r.held = false, nil // The stored conversation has all that was held.
	case !isNew:
	case event.Type == skeptype.EventStep:
		if r.text != "" {
			t.send(sdk.UpdateAgentMessageText("\n\n*That reply was cut off, and starts again.*\n\n"))
		}
		r.text, r.thought, r.began = "", "", event.Time
	case r.began.Before(r.lastStored) || r.began.IsZero(): // The start of this reply was missed.
	case event.Type == skeptype.EventText:
		r.text += event.Text
		t.send(sdk.UpdateAgentMessageText(event.Text))
	case event.Type == skeptype.EventReasoning:
		r.thought += event.Text
		t.send(sdk.UpdateAgentThoughtText(event.Text))
	case event.Type == skeptype.EventCompacted:
		r.began = time.Time{} // No reply will follow this step.
	case event.Type == skeptype.EventReply:
		r.isAhead = true
	}
}

// showReply sends what the news has not, and then the reply's calls.
func (t *thread) showReply(said skeptype.Message, isPast bool) {
	r := &t.reply
	if rest := unsent(said.Reasoning, r.thought); rest != "" && r.text == "" {
		t.send(sdk.UpdateAgentThoughtText(rest))
	}
	if rest := unsent(said.Content, r.text); rest != "" {
		t.send(sdk.UpdateAgentMessageText(rest))
	}
	t.showCalls(said.ToolCalls, isPast)
	held, stored := r.held, said.Time
	if said.Interrupted { // It has no time of its own, and the rest of its news is void.
		stored = r.began.Add(time.Nanosecond)
	}
	*r = liveReply{lastStored: stored, lastWait: r.lastWait}
	for _, event := range held {
		t.showNews(event)
	}
}

// unsent is the end of a text whose start has been sent. A stored reply may have lost the space around it.
func unsent(whole, sent string) string {
	if rest, continues := strings.CutPrefix(whole, sent); continues {
		return rest
	}
	whole, sent = strings.TrimSpace(whole), strings.TrimSpace(sent)
	if rest, continues := strings.CutPrefix(whole, sent); continues {
		return rest
	} else if strings.Contains(sent, whole) {
		return ""
	}
	return "\n\n" + whole
}
