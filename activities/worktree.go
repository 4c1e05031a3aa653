package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
)

func (a *activities) openWorktree(ctx context.Context, id wire.ID, planned wire.Worktree) (wire.None, error) {
	if _, err := a.workScope(ctx, id, "", ""); err != nil {
		return wire.None{}, err
	}
	return wire.None{}, a.inWorktree(ctx, id, planned, func(tree worktree.Tree) error { return tree.Open(ctx) })
}

func (a *activities) closeWorktree(ctx context.Context, id wire.ID, planned wire.Worktree) (diffstat string, err error) {
	entry, _, err := a.ledger.Spec(id)
	if err != nil {
		return "", err
	}
	// A check that was interrupted may still be writing there.
	ownedByAgent := func(owner wire.ID) bool { return owner == id }
	if err := commands.StopAll(ctx, a.ledger.Home, "its agent has ended", keeper.Grace, ownedByAgent); err != nil {
		return "", err
	}
	err = a.inWorktree(ctx, id, planned, func(tree worktree.Tree) (err error) {
		diffstat, err = tree.Close(ctx, fmt.Sprintf("%s\n\nBy skep agent %s.", entry.Agent.Title, id))
		return err
	})
	return diffstat, err
}

// gitTries outlasts a lock that another git holds for a moment.
const gitTries = 8

// inWorktree does git's work on an agent's worktree. It is a part of cleaning up, so neither a stop nor a broken config holds it back.
func (a *activities) inWorktree(ctx context.Context, id wire.ID, planned wire.Worktree, use func(worktree.Tree) error) error {
	failures := lastHeartbeat[int](ctx)
	s, err := a.cleanupScope(id)
	if err == nil {
		err = cmp.Or(s.checkWorkspace(""), disk.MakeDir(a.ledger.Home.Worktrees(id)))
	}
	if err != nil {
		return err
	}
	planned.Path = s.dir(planned.Path)
	err = s.setting(wire.TypeCoder, "").Git(a.ledger.Home).Tree(s.session.Dir, planned).Use(ctx, use)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case failures >= gitTries || errors.Is(err, wire.ErrInvalid):
		return fault(wire.FaultRequest, fmt.Sprintf("its worktree, %s: %v", planned.Path, err))
	}
	leaveForRetry(ctx, failures+1)
	return err
}
