package conversation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Summariser gives a call the real name of its tool, and puts it in one line.
// Only the tools know how, and they are in a higher layer.
type Summariser func(model.ToolCall) skeptype.CallSummary

// Transcript reads the whole conversation up to a checkpoint, as people are shown it. Given what it last
// returned, it reads only the nodes that are new. It also counts the messages of last that it has kept.
func (c Conversation) Transcript(
	at wire.Checkpoint, last skeptype.Conversation, summarise Summariser,
) (_ skeptype.Conversation, kept int, err error) {
	var head wire.Hash
	_, _ = fmt.Sscan(last.Cursor, &kept, &head)
	nodes, err := c.nodesAfter(head, at)
	if err != nil {
		return last, 0, err
	}
	if nodes[0].Parent != head || kept < 0 || kept > len(last.Messages) {
		return c.Transcript(at, skeptype.Conversation{}, summarise)
	}
	t := transcript{summarise: summarise, source: c}
	t.Messages = slices.Clip(last.Messages[:kept])
	t.Context = last.Context
	t.InTurn = at.Turn != nil
	for _, node := range nodes {
		// The last node has the pending messages, which the next reading must read again.
		t.Cursor = fmt.Sprint(len(t.Messages), " ", at.Head)
		if err := t.add(node); err != nil {
			return last, 0, err
		}
	}
	for _, unread := range at.Inbox {
		if unread.Origin != skeptype.OriginCommand {
			t.Unread = append(t.Unread, unread.Text.Excerpt)
		} else if err := t.add(Node{Messages: []wire.Message{unread}}); err != nil {
			return last, 0, err
		}
	}
	return t.Conversation, kept, nil
}

type transcript struct {
	skeptype.Conversation
	source    Conversation
	summarise Summariser
}

func (t *transcript) add(node Node) error {
	for _, said := range node.Messages {
		expanded, err := t.source.expand(said)
		if err != nil {
			return err
		}
		first := expanded.Parts[0] // The later parts, such as skep's note, are for the model alone.
		message := skeptype.Message{ID: t.source.id, Role: said.Role, Origin: expanded.Origin.Kind, Content: first.Text}
		message.Images, message.Interrupted = len(said.Images), said.Role == skeptype.RoleAssistant
		for _, file := range said.Files {
			message.Files = append(message.Files, file.Name)
		}
		if result := first.Result; result != nil {
			call := t.lastCalls()[result.Position]
			message.Content, message.IsError = result.Text, result.IsError
			message.Tool, message.CallID = call.Name, call.ID
		}
		t.Messages = append(t.Messages, message)
	}
	if node.Summary != nil {
		t.Context = node.Summary.Tokens
	}
	if node.Reply != nil {
		t.addReply(*node.Reply, node.Time)
	}
	return nil
}

func (t *transcript) addReply(reply model.Reply, stored time.Time) {
	message := skeptype.Message{
		ID: t.source.id, Role: reply.Role, Origin: reply.Origin.Kind,
		Content: reply.Text(), Reasoning: reply.ReasoningText(), Time: stored,
	}
	for _, call := range reply.Calls() {
		summary := t.summarise(call)
		message.ToolCalls = append(message.ToolCalls, skeptype.ToolCall{
			ID: call.ID, Name: summary.Name, Summary: summary.Summary, Arguments: call.Arguments,
		})
	}
	t.Messages = append(t.Messages, message)
	t.Context = reply.Usage.Total()
}

func (t *transcript) lastCalls() []skeptype.ToolCall {
	for _, message := range slices.Backward(t.Messages) {
		if message.Role == skeptype.RoleAssistant {
			return message.ToolCalls
		}
	}
	return nil
}

// Mentions reports whether a prompt or a reply up to a checkpoint has some text, which is in lower case.
func (c Conversation) Mentions(at wire.Checkpoint, wanted string) (bool, error) {
	nodes, err := c.Nodes(at)
	has := func(said string) bool { return strings.Contains(strings.ToLower(said), wanted) }
	for _, node := range nodes {
		if node.Reply != nil && has(node.Reply.Text()) {
			return true, nil
		}
		for _, said := range node.Messages {
			if !isPrompt(said) {
				continue
			}
			if prompt, err := c.text(said.Text); has(prompt) || err != nil {
				return err == nil, err
			}
		}
	}
	return false, err
}
