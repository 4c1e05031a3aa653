package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// OpenWorktree makes an agent's worktree, or finds it again.
func OpenWorktree(ctx context.Context, run runs.Run, planned wire.Worktree) error {
	if _, err := session.ScopeForWork(ctx, run, "", ""); err != nil {
		return err
	}
	return inWorktree(ctx, run, planned, func(tree worktree.Tree) error { return tree.Open(ctx) })
}

// CloseWorktree commits what an agent has left in its worktree, and sums the changes up.
func CloseWorktree(ctx context.Context, run runs.Run, planned wire.Worktree) (diffstat string, err error) {
	entry, _, err := Find(run.Home, run.ID)
	if err != nil {
		return "", err
	}
	// A check that a terminated run, or an older build, did not stop may still be writing there.
	ownedByAgent := func(owner skeptype.ID) bool { return owner == run.ID }
	if err := keeper.StopAll(ctx, run.Home, "its agent has ended", keeper.Grace, ownedByAgent); err != nil {
		return "", err
	}
	err = inWorktree(ctx, run, planned, func(tree worktree.Tree) (err error) {
		diffstat, err = tree.Close(ctx, fmt.Sprintf("%s\n\nBy skep agent %s.", entry.Agent.Title, run.ID))
		return err
	})
	return diffstat, err
}

// gitTries is enough to outlast a lock that another git holds for a moment.
const gitTries = 8

// inWorktree does git's work on an agent's worktree. It is a part of cleaning up, so neither a stop nor a broken config
// holds it back.
func inWorktree(ctx context.Context, run runs.Run, planned wire.Worktree, use func(worktree.Tree) error) error {
	failures := heartbeat.LastDetails[int](ctx)
	scope, err := session.ScopeForCleanup(run)
	if err == nil {
		err = cmp.Or(scope.CheckDir(""), disk.MakeDir(run.Home.Worktrees(run.ID)))
	}
	if err != nil {
		return err
	}
	planned.Path = run.Home.Relocate(run.ID, planned.Path)
	git := scope.ForAgent(skeptype.TypeCoder, wire.Toolset{}, "").Git()
	err = git.Tree(scope.Session.Dir, planned).Use(ctx, use)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case failures >= gitTries || errors.Is(err, wire.ErrInvalid):
		return runs.Fault(wire.FaultRequest, fmt.Sprintf("its worktree, %s: %v", planned.Path, err))
	}
	heartbeat.LeaveForRetry(ctx, failures+1)
	return err
}
