package client

import (
	"cmp"
	"context"
	"iter"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/wire"
)

// ViewedAgents is how many agents of one swarm skep's own views list.
const ViewedAgents = swarm.MostListed

// WithMostAgents returns a client whose [Client.Status], [Client.Wait] and [Client.Subscribe] list no more than so many
// of a swarm's agents, and so cost about the same for a swarm of any size. The counts still cover all agents.
//
// A swarm that has no more is listed whole. Of a larger one, it lists those that are at work, the first that did not
// complete and the first of the rest, and says how many are Omitted. The two clients share one connection.
func (c *Client) WithMostAgents(most int) *Client {
	bounded := *c
	bounded.mostAgents = max(most, 0)
	return &bounded
}

// AgentsOptions picks some of a swarm's agents. Its zero value picks all.
type AgentsOptions struct {
	// From is the Index of the first.
	From int
	// OnlyUnsuccessful leaves out all but those that have ended, and did not complete.
	OnlyUnsuccessful bool
}

// Agents yields a swarm's agents in the order of its input, reading them as it goes. It ends after an error.
func (c *Client) Agents(ctx context.Context, id ID, options AgentsOptions) iter.Seq2[SwarmAgent, error] {
	if err := c.checkIsSwarm(id); err != nil {
		return func(yield func(SwarmAgent, error) bool) { yield(SwarmAgent{}, err) }
	}
	return swarm.Agents(ctx, c.conn, id, swarm.Cursor(options))
}

func (c *Client) checkIsSwarm(id ID) error {
	kind, err := session.KindOf(c.home, id)
	if err := cmp.Or(session.CheckNotRemoved(c.home, id), err); err != nil || kind == wire.KindSwarm {
		return err
	}
	if kind == wire.KindPipeline {
		return pipeline.ErrIsPipeline(c.home, id)
	}
	if owner, _, isMember := wire.Member(id); isMember {
		return wire.Invalidf("%s is one agent: name its swarm, %s", id, owner)
	}
	return wire.Invalidf(`%s is no swarm: "skep status %[1]s" lists those of a session`, id)
}
