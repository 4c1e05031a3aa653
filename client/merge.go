package client

import (
	"cmp"
	"context"
	"math"

	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/merge"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Diff reads what an agent, or each agent of a swarm, has changed in its worktree. For a session, and for work that had
// no worktree, there is one diff: what it has changed in the session's directory, and has not been undone.
func (c *Client) Diff(ctx context.Context, id ID) ([]skeptype.Diff, error) {
	found, err := c.WithMostAgents(math.MaxInt).Status(ctx, id)
	var agents []SwarmAgent
	switch {
	case err != nil:
		return nil, err
	case found.Pipeline != nil:
		return nil, pipeline.ErrIsPipeline(c.home, id)
	case found.Swarm != nil:
		agents = found.Swarm.Agents
	case found.Agent != nil:
		agents = []SwarmAgent{{Agent: *found.Agent}}
	}
	diffs, hasWorktrees, err := swarm.Diffs(c.home, id, agents)
	if hasWorktrees || err != nil {
		return diffs, err
	}
	return c.diffInPlace(ctx, id, 0)
}

// Review accepts or rejects the work on an agent's branch. A merge leaves out what is rejected.
// To send the work back, call [Client.Resume] with a comment.
func (c *Client) Review(ctx context.Context, agent ID, verdict skeptype.Verdict) error {
	found, err := c.WithMostAgents(0).Status(ctx, agent)
	if err != nil || found.Agent == nil {
		return cmp.Or(err, wire.Invalidf(`%s is no agent: "skep diff %[1]s --stat" lists those of a swarm`, agent))
	}
	return swarm.Judge(ctx, c.home, *found.Agent, verdict)
}

// MergeOptions says which branches to merge, and how. The zero value merges all that are not rejected.
type MergeOptions struct {
	// Settings is for the agents that resolve conflicts. Its Env is that of the check too.
	Settings
	// Only names the agents whose branches to merge. Empty means all.
	Only []ID
	// Accepted merges only the branches that [Client.Review] has accepted.
	Accepted bool
	// DryRun finds what would be merged, and changes nothing. It runs the check, and resolves no conflict.
	DryRun bool
	// Squash makes one commit in all, in place of one for each branch.
	Squash bool
	// Message heads that commit. The default is the swarm's description.
	Message string
	// Verify is a command that the merged result must pass, in a worktree of its own. A branch that breaks it is left.
	Verify string
	// Setup prepares that worktree. The default is the swarm's, which is refused if it uses the variables of an item.
	Setup string
	// Resolve gives each conflict back to its agent, and waits for that.
	Resolve bool
	// Progress, if it is set, is told of each slow step.
	Progress func(step string)
}

// Merge is [Client.MergeWith] with no options.
func (c *Client) Merge(ctx context.Context, id ID) (Merge, error) {
	return c.MergeWith(ctx, id, MergeOptions{})
}

// MergeWith applies the work of a swarm's completed agents to its repository, in order, and leaves the branches
// that do not apply cleanly. A branch that is merged is deleted, with its worktree.
// It replaces no file that git does not track, and can be interrupted and called again.
func (c *Client) MergeWith(ctx context.Context, id ID, options MergeOptions) (Merge, error) {
	if err := c.checkIsSwarm(id); err != nil {
		return Merge{}, err
	}
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	return merge.Run(ctx, c.conn, merge.Request{
		ID: id, Only: options.Only, Accepted: options.Accepted, DryRun: options.DryRun, Squash: options.Squash,
		Message: options.Message, Verify: options.Verify, Setup: options.Setup, Resolve: options.Resolve,
		Settings: options.Settings, Binary: c.engine.Binary, Progress: options.Progress,
	})
}
