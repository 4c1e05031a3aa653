package swarm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Merge applies the branches of a swarm's completed agents to its repository, in order.
// It leaves those that do not merge cleanly, and can be interrupted and called again.
func Merge(ctx context.Context, h home.Home, report skeptype.Swarm) (merge skeptype.Merge, err error) {
	id := report.SwarmID
	record, sessionErr := session.RecordFile(h, id).Require()
	stored, planErr := plan.File(h, id).Require()
	entries, err := plan.Entries(h, stored)
	err = cmp.Or(sessionErr, planErr, err)
	if err != nil {
		return merge, err
	}
	if !disk.Exists(record.Dir) {
		return merge, record.ErrDirGone()
	}
	merger, err := worktree.Git{Env: os.Environ()}.BeginMerge(ctx, record.Dir, h.Worktrees(id))
	if err != nil {
		return merge, err
	}
	defer merger.Close()

	merge = skeptype.Merge{Merged: []skeptype.Branch{}, Left: []skeptype.Branch{}}
	for _, agent := range report.Agents {
		planned := entries[agent.Index].Agent.Worktree
		if planned == nil || ctx.Err() != nil {
			continue
		}
		planned.Path = h.Relocate(id, planned.Path)
		branch := skeptype.Branch{AgentID: agent.AgentID, Item: agent.Item, Branch: planned.Branch}
		switch {
		case agent.Branch == "" && agent.Status.Ended() &&
			(agent.Status == skeptype.Completed || !disk.Exists(planned.Path)):
			continue // It changed nothing.
		case agent.Status != skeptype.Completed:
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
