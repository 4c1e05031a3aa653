package client

import (
	"context"
	"slices"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Conversation is that of a session or an agent, for a program that shows it as it grows.
type Conversation struct {
	Messages []Message
	// Unread has the prompts that the model will read at its next step.
	Unread []string
	// InTurn is false while a session only owns tasks, or work that a person started.
	InTurn bool
	// Context is the tokens in the model's window.
	Context int

	head    wire.Hash
	settled int // the messages up to head
}

// Conversation reads id's conversation. Given what it last returned for id, it reads only what is new.
func (c *Client) Conversation(ctx context.Context, id ID, last Conversation) (Conversation, error) {
	if _, err := c.stored().Kind(id); err != nil {
		return last, err
	}
	return ask(ctx, c, func(l runs.Ledger) (Conversation, error) { return last.update(ctx, l, id) })
}

func (c Conversation) update(ctx context.Context, l runs.Ledger, id ID) (Conversation, error) {
	at, err := l.Checkpoint(ctx, id)
	if err != nil {
		return c, err
	}
	stored := l.Store(id)
	nodes, err := stored.Conversation(id).NodesAfter(c.head, at)
	if err != nil {
		return c, err
	}
	if nodes[0].Parent != c.head {
		c = Conversation{}
	}
	c.Messages, c.Unread, c.head = slices.Clip(c.Messages[:c.settled]), nil, at.Head
	for _, node := range nodes {
		c.settled = len(c.Messages) // the last node is the pending messages
		if err := c.add(stored, id, node); err != nil {
			return c, err
		}
	}
	c.InTurn = at.Turn != nil
	for _, unread := range at.Inbox {
		c.Unread = append(c.Unread, unread.Text.Excerpt)
	}
	return c, nil
}

func (c *Conversation) add(stored store.Store, id ID, node store.Node) (err error) {
	for _, said := range node.Messages {
		message := Message{ID: id, Role: said.Role}
		message.Content, err = stored.LoadText(said.Text)
		if err != nil {
			return err
		}
		if said.Role == wire.RoleTool {
			call := c.lastCalls()[said.Position]
			message.Tool, message.CallID = call.Name, call.ID
		}
		c.Messages = append(c.Messages, message)
	}
	if node.Summary != nil {
		c.Context = node.Summary.Tokens
	}
	if reply := node.Reply; reply != nil {
		message := Message{ID: id, Role: wire.RoleAssistant, Content: reply.Text, Reasoning: reply.Reasoning.Text, Time: node.Time}
		for _, call := range reply.Calls {
			message.ToolCalls = append(message.ToolCalls, skeptype.ToolCall{ID: call.ID, Name: call.Name, Summary: tools.Summary(call), Arguments: call.Arguments})
		}
		c.Messages, c.Context = append(c.Messages, message), reply.Usage.Total()
	}
	return nil
}

func (c *Conversation) lastCalls() []skeptype.ToolCall {
	for _, message := range slices.Backward(c.Messages) {
		if message.Role == wire.RoleAssistant {
			return message.ToolCalls
		}
	}
	return nil
}
