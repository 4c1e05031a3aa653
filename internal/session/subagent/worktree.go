package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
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

// SetUpWorktree copies the ignored files into an agent's worktree and runs its set-up, unless that has been done there.
func SetUpWorktree(ctx context.Context, run runs.Run, runner commands.Runner, planned wire.Worktree) error {
	failures := heartbeat.LastDetails[int](ctx)
	scope, scopeErr := session.ScopeForWork(ctx, run, "", planned.Dir())
	entry, _, entryErr := Find(run.Home, run.ID)
	record, _, recordErr := runs.RecordFile(run.Home, run.ID).Read()
	if err := cmp.Or(scopeErr, entryErr, recordErr); err != nil {
		return err
	}
	// A set-up that has failed is tried again by the agent's next launch, and by no attempt of this one.
	key := wire.EffectKey(wire.HashOf(string(run.ID), strconv.Itoa(record.Launches), "setup"))
	var commandErr error
	runSetup := func() error {
		if planned.Setup == "" {
			return nil
		}
		command := keeper.Command{Home: run.Home, Owner: run.ID, Key: key}
		_, problem, err := itemRunner{run, runner, entry}.runCommand(ctx, command, "The set-up", planned.Setup)
		commandErr = err
		if err == nil && problem != "" {
			commandErr = runs.Fault(wire.FaultRequest, text.ClipMiddle(problem, shownOutputChars-100))
		}
		return commandErr
	}
	tree := TreeOf(scope, planned)
	err := tree.SetUp(ctx, key, MayCopy(scope, planned), runSetup)
	if commandErr != nil {
		return commandErr
	}
	return judgeGitError(ctx, tree, failures, err)
}

// MayCopy holds the files that a model has chosen to what it may read. It is nil for those that a person has.
func MayCopy(scope session.Scope, planned wire.Worktree) func(path string) bool {
	if !planned.FromModel {
		return nil
	}
	return scope.ForAgent(skeptype.TypeLead, wire.Toolset{}, "").Guard().MayShow
}

// CloseWorktree commits what an agent has left in its worktree, and sums the changes up.
func CloseWorktree(ctx context.Context, run runs.Run, end wire.WorktreeEnd) (diffstat string, err error) {
	entry, _, err := Find(run.Home, run.ID)
	if err != nil {
		return "", err
	}
	answer, _ := store.Of(run.Home, run.ID).LoadText(end.Answer) // Without it, the item is the message.
	// A set-up that was cut off, or a check that a terminated run or an older build did not stop, may still be writing there.
	ownedByAgent := func(owner skeptype.ID) bool { return owner == run.ID }
	if err := keeper.StopAll(ctx, run.Home, "its agent has ended", keeper.Grace, ownedByAgent); err != nil {
		return "", err
	}
	err = inWorktree(ctx, run, end.Worktree, func(tree worktree.Tree) (err error) {
		diffstat, err = tree.Close(ctx, worktree.CommitMessage(run.ID, entry.Agent.Title, answer))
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
		err = scope.CheckDir("")
	}
	if err != nil {
		return err
	}
	// The folder comes first, since git's sandbox must name it.
	folder := filepath.Dir(scope.Session.FindWorktree(run.Home, planned.Path))
	err = worktree.Git{Env: scope.Caller.CommandEnv()}.Guarded().MakeFolder(ctx, scope.Session.Dir, folder)
	tree := TreeOf(scope, planned)
	if err == nil {
		err = tree.Use(ctx, use)
	}
	return judgeGitError(ctx, tree, failures, err)
}

// TreeOf finds a planned worktree of a session. Git is confined there as the agents' commands are.
func TreeOf(scope session.Scope, planned wire.Worktree) worktree.Tree {
	planned.Path = scope.Session.FindWorktree(scope.Home, planned.Path)
	return scope.ForAgent(skeptype.TypeCoder, wire.Toolset{}, "").Git().Tree(scope.Session.Dir, planned)
}

// judgeGitError has Temporal try again a few times, and then fails the agent.
func judgeGitError(ctx context.Context, tree worktree.Tree, failures int, err error) error {
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case failures >= gitTries || errors.Is(err, wire.ErrInvalid):
		return runs.Fault(wire.FaultRequest, fmt.Sprintf("its worktree, %s: %v", tree.Path, err))
	}
	heartbeat.LeaveForRetry(ctx, failures+1)
	return err
}
