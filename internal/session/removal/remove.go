// Package removal deletes sessions, swarms, agents and tasks, in steps that are safe to interrupt.
package removal

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Remove stops a session, swarm or agent, and deletes it with all that it started. Its worktrees' work stays on
// their branches. If it is interrupted, what is left is refused until a second call has finished the removal.
func Remove(ctx context.Context, conn runs.Connection, id skeptype.ID) error {
	if err := removeUntidily(ctx, conn, id); err != nil {
		return err
	}
	return snapshot.Tidy(ctx, conn.Home)
}

// removeUntidily leaves the content of the snapshots, since finding what no other session needs reads them all.
func removeUntidily(ctx context.Context, conn runs.Connection, id skeptype.ID) error {
	h := conn.Home
	removal, err := findOrMake(h, id)
	if err != nil {
		return err
	}
	id = removal.ID
	stopped := id
	if id == wire.Root(id) {
		stopped = removal.Session
		conn.StopBeforeEngineStarts(stopped)
	}
	err = conn.Do(ctx, func(r runs.Client) error {
		if err := checkUnneeded(ctx, r, removal); err != nil {
			return err
		}
		if err := r.Stop(ctx, stopped); err != nil {
			return err
		}
		return disk.IgnoreDamage(keeper.StopAll(ctx, h, "removed", 0, within(id)))
	})
	if err != nil {
		return err
	}
	if err := releaseWorktrees(ctx, h, id); err != nil {
		return fmt.Errorf("%s was not removed: %w", id, err)
	}
	return carryOut(ctx, conn, removal)
}

// worktreeFolders lists those of id's session that exist, and returns the session's record too.
func worktreeFolders(h home.Home, id skeptype.ID) (folders []string, _ session.Record) {
	record, found, _ := session.RecordFile(h, id).Read()
	if disk.Exists(h.Worktrees(id)) {
		folders = append(folders, h.Worktrees(id))
	}
	if shared, isUsable := record.FindSharedWorktrees(); found && isUsable {
		folders = append(folders, shared)
	}
	return folders, record
}

func releaseWorktrees(ctx context.Context, h home.Home, id skeptype.ID) error {
	folders, record := worktreeFolders(h, id)
	for _, folder := range folders {
		if err := gitFor(h, id).Release(ctx, record.Dir, folder, within(id)); err != nil {
			return err
		}
	}
	if shared := record.SharedWorktrees(); id == wire.Root(id) && slices.Contains(folders, shared) {
		return worktree.RemoveShared(shared)
	}
	return nil
}

// gitFor commits what agents have left as the engine would, in their sandbox. A commit runs the filters that the
// repository's config names, and agents can write that.
func gitFor(h home.Home, id skeptype.ID) worktree.Git {
	scope, err := session.ScopeOfPerson(h, id, skeptype.Settings{})
	if err != nil || !disk.Exists(scope.Session.Dir) {
		return worktree.Git{Env: os.Environ()}.Guarded()
	}
	return scope.ForAgent(skeptype.TypeCoder, wire.Toolset{}, "").Git()
}

func within(id skeptype.ID) func(skeptype.ID) bool {
	return func(part skeptype.ID) bool { return wire.Within(part, id) }
}

// WithIgnoredFiles lists the agents under id whose worktrees have files that git ignores, which a removal deletes.
func WithIgnoredFiles(h home.Home, id skeptype.ID) (agents []skeptype.ID) {
	if !wire.WellFormed(id) {
		return nil
	}
	folders, _ := worktreeFolders(h, id)
	for _, folder := range folders {
		agents = append(agents, worktree.Git{Env: os.Environ()}.Guarded().WithIgnored(folder, within(id))...)
	}
	return agents
}

// findOrMake finds the removal that was begun for id, or else makes one.
func findOrMake(h home.Home, id skeptype.ID) (session.Removal, error) {
	begun, err := session.Removals(h)
	for _, removal := range begun {
		if id == removal.ID || id == removal.Session && removal.ID == wire.Root(id) {
			return removal, nil
		}
	}
	if err != nil {
		return session.Removal{}, err
	}
	id, _, err = session.Resolve(h, id)
	if err != nil {
		return session.Removal{}, err
	}
	if whole, isPart := pipeline.Owner(h, id); isPart {
		return session.Removal{}, wire.Invalidf(`%s is a part of pipeline %s, whose results are made from it: `+
			`amend that, or "skep rm %[2]s"`, id, whole)
	}
	owner, err := session.IDOf(h, id)
	return session.Removal{ID: id, Session: owner}, err
}

// checkUnneeded keeps a part from vanishing under a session that is about to report on it.
func checkUnneeded(ctx context.Context, r runs.Client, removal session.Removal) error {
	root := wire.Root(removal.ID)
	if removal.ID == root {
		return nil
	}
	atWork, err := session.IsAtWork(ctx, r, removal.Session)
	if atWork {
		return wire.Invalidf(`%s is a part of session %s, which is at work: wait for it, or "skep stop" it, first`,
			removal.ID, root)
	}
	return err
}

// carryOut deletes what has been stopped, under a record that outlasts an interruption.
func carryOut(ctx context.Context, conn runs.Connection, removal session.Removal) error {
	if err := removal.Begin(conn.Home); err != nil {
		return err
	}
	err := conn.Do(ctx, func(r runs.Client) error {
		return r.Delete(ctx, removal.ID, removal.Session)
	})
	if err != nil {
		return err
	}
	if err := deleteFiles(conn.Home, removal.ID); err != nil {
		return err
	}
	return removal.End(conn.Home)
}
