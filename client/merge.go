package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Merge applies the branches of a swarm's completed agents to its repository, in order, and leaves those
// that do not merge cleanly. A branch that is merged is deleted, with its worktree.
// It replaces no file that git does not track, and can be interrupted and called again.
func (c *Client) Merge(ctx context.Context, id ID) (merge Merge, err error) {
	found, err := c.Status(ctx, id)
	if err != nil || found.Swarm == nil {
		return merge, cmp.Or(err, wire.Invalidf(`%s is no swarm: "skep status %[1]s" lists those of a session`, id))
	}
	session, sessionErr := c.stored().Store(id).Session().Require()
	plan, planErr := c.stored().Store(id).Plan(id).Require()
	entries, err := c.stored().Store(id).Entries(plan)
	err = cmp.Or(sessionErr, planErr, err)
	if err != nil {
		return merge, err
	}
	if !disk.Exists(session.Dir) {
		return merge, wire.Invalidf("%s", session.Gone())
	}
	merger, err := worktree.Git{Env: os.Environ()}.BeginMerge(ctx, session.Dir, c.home.Worktrees(id))
	if err != nil {
		return merge, err
	}
	defer merger.Close()

	merge = Merge{Merged: []skeptype.Branch{}, Left: []skeptype.Branch{}}
	for _, agent := range found.Swarm.Agents {
		planned := entries[agent.Index].Agent.Worktree
		if planned == nil || ctx.Err() != nil {
			continue
		}
		planned.Path = c.home.Relocate(id, planned.Path)
		branch := skeptype.Branch{AgentID: agent.AgentID, Item: agent.Item, Branch: planned.Branch}
		switch {
		case agent.Branch == "" && wire.Ended(agent.Status) && (agent.Status == Completed || !disk.Exists(planned.Path)):
			continue // it changed nothing
		case agent.Status != Completed:
			err = fmt.Errorf("its agent did not complete (%s)", agent.Status)
		default:
			branch.Note, err = merger.Merge(ctx, *planned)
		}
		switch {
		case err == nil:
			merge.Merged = append(merge.Merged, branch)
		case errors.Is(err, worktree.ErrGone):
			merge.Gone = append(merge.Gone, branch)
		default:
			branch.Reason = err.Error()
			merge.Left = append(merge.Left, branch)
		}
	}
	return merge, ctx.Err()
}
