package inspect

import (
	"context"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Conversation reads id's conversation. Given what it last returned for id, it reads only what is new.
func Conversation(
	ctx context.Context, conn runs.Connection, id skeptype.ID, last skeptype.Conversation,
	summarise conversation.Summariser,
) (skeptype.Conversation, error) {
	at, err := runs.Get(ctx, conn, func(r runs.Client) (wire.Checkpoint, error) {
		return conversation.Checkpoint(ctx, r, id)
	})
	if err != nil {
		return last, err
	}
	next, _, err := conversation.Open(conn.Home, id).Transcript(at, last, summarise)
	return next, err
}

// Log is the whole conversation of a session or an agent. For a swarm or a pipeline it is those of its agents, one after another.
func Log(
	ctx context.Context, conn runs.Connection, id skeptype.ID, summarise conversation.Summariser,
) ([]skeptype.Message, error) {
	owners, err := conversationOwners(conn.Home, id)
	if err != nil {
		return nil, err
	}
	messages := []skeptype.Message{}
	for _, owner := range owners {
		said, err := Conversation(ctx, conn, owner, skeptype.Conversation{}, summarise)
		if err != nil {
			return nil, err
		}
		messages = append(messages, said.Messages...)
	}
	return messages, nil
}

func conversationOwners(h home.Home, id skeptype.ID) ([]skeptype.ID, error) {
	id, kind, err := Resolve(h, id)
	switch {
	case err != nil:
		return nil, err
	case kind == wire.KindTask:
		return nil, wire.Invalidf(
			`%s is a command, and has no conversation: "skep task output %[1]s" prints its output`, id)
	case kind == wire.KindSwarm:
		return agentsOf(h, id)
	case kind != wire.KindPipeline:
		return []skeptype.ID{id}, nil
	}
	swarms, err := pipeline.Swarms(h, id)
	if err != nil {
		return nil, err
	}
	return agentsOf(h, swarms...)
}

func agentsOf(h home.Home, swarms ...skeptype.ID) (agents []skeptype.ID, _ error) {
	for _, id := range swarms {
		stored, err := plan.File(h, id).Require()
		if err != nil {
			return nil, err
		}
		entries, err := stored.All(h)
		if err != nil {
			return nil, err
		}
		for _, entry := range stored.Asked(entries) {
			agents = append(agents, entry.Agent.ID)
		}
	}
	return agents, nil
}
