package client

import (
	"cmp"
	"context"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
)

// Log is the whole conversation of a session or an agent so far; for a swarm, those of its agents, one after another.
func (c *Client) Log(ctx context.Context, id ID) ([]Message, error) {
	id, kind, err := c.subject(id)
	err = cmp.Or(c.stored().CheckWhole(id), err)
	if err != nil {
		return nil, err
	}
	if kind == wire.KindTask {
		return nil, wire.Invalidf(`%s is a command, and has no conversation: "skep task output %[1]s" prints its output`, id)
	}
	speakers := []ID{id}
	if kind == wire.KindSwarm {
		plan, err := c.stored().Store(id).Plan(id).Require()
		if err != nil {
			return nil, err
		}
		entries, err := c.stored().Store(id).Entries(plan)
		if err != nil {
			return nil, err
		}
		speakers = nil
		for _, entry := range entries {
			speakers = append(speakers, entry.Agent.ID)
		}
	}
	messages := []Message{}
	for _, speaker := range speakers {
		said, err := ask(ctx, c, func(l runs.Ledger) (Conversation, error) { return Conversation{}.update(ctx, l, speaker) })
		if err != nil {
			return nil, err
		}
		messages = append(messages, said.Messages...)
	}
	return messages, nil
}
