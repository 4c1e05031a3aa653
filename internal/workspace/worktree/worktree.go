package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/wire"
)

var (
	// Git does not guard its list of worktrees against two changes at once.
	lists keylock.Set[string]
	// An attempt that was cancelled may still be at work in a worktree when its agent's clean-up begins.
	trees keylock.Set[string]
)

// inOrder takes steps until one fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Tree is one agent's worktree, which may not exist.
type Tree struct {
	wire.Worktree
	git        Git
	repository string
}

// Tree finds a planned worktree of a repository.
func (g Git) Tree(repository string, planned wire.Worktree) Tree {
	return Tree{Worktree: planned, git: g.withMarker(planned.Path), repository: repository}
}

const readySuffix = ".ready"

// A worktree is ready from when it has been checked out whole until its work is all on its branch.
// One that is not holds nothing, and may be deleted.
func (t Tree) readyFile() string { return t.Path + readySuffix }
func (t Tree) ready() bool       { return disk.Exists(t.readyFile()) && disk.Exists(t.Path) }
func (t Tree) ref() string       { return "refs/heads/" + t.Branch }

// Use calls a function while nothing else in this process uses the worktree, unless ctx has ended first.
func (t Tree) Use(ctx context.Context, use func(Tree) error) error {
	unlock, err := trees.Lock(ctx, t.Path)
	if err != nil {
		return err
	}
	defer unlock()
	return inOrder(ctx.Err, func() error { return use(t) })
}

// Open makes the worktree, or finds it again. One with no branch is only to look at its base.
func (t Tree) Open(ctx context.Context) error {
	if t.ready() {
		// A terminated run may have left a snapshot, and a person may have changed files since.
		return inOrder(func() error { return t.reconnect(ctx) }, t.dropSnapshot, t.takeUpConflict)
	}
	checkout, err := t.git.run(t.repository, "rev-parse", "--show-toplevel")
	return inOrder(
		func() error { return err },
		func() error { return t.create(ctx) },
		t.takeUpConflict,
		func() error { return t.git.cloneSubmodules(checkout, t.Path) },
		func() error { return os.MkdirAll(t.Dir(), 0o777) },
		func() error { return disk.Write(t.readyFile(), []byte(t.Base)) },
	)
}

func (t Tree) create(ctx context.Context) error {
	unlock, err := t.lockList(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := inOrder(func() error { return t.git.awaitEarlier(ctx) }, t.remove); err != nil {
		return err
	}
	if t.Branch == "" {
		return t.git.do(t.repository, "worktree", "add", "--quiet", "--force", "--detach", t.Path, t.Base)
	}
	return inOrder(func() error { return t.clearBranchLock(ctx) }, func() error { return t.add(t.Path, "--checkout") })
}

// takeUpConflict moves the branch on to a conflict that a merge has given back, unless it has done so before.
func (t Tree) takeUpConflict() error {
	if t.Conflict == "" || t.git.isAncestor(t.Path, t.Conflict, "HEAD") {
		return nil
	}
	forward := func() error {
		return t.git.do(t.Path, "merge", "--quiet", "--ff-only", "--no-verify-signatures", t.Conflict)
	}
	if forward() == nil {
		return nil
	}
	// The new base may change a file that the set-up has changed too, such as a lockfile.
	if _, err := t.undoSetup(); err != nil {
		return err
	}
	if err := forward(); err != nil {
		return wire.Invalidf("it cannot be moved to the new base (%v): undo what was changed there since it ended", err)
	}
	return nil
}

// Discard removes a worktree that has no branch, with all that is in it.
func (t Tree) Discard() error { return t.remove() }

// add has git make a worktree of the branch, and the branch if need be.
func (t Tree) add(path, checkout string) error {
	tip, err := t.git.commitAt(t.repository, t.ref())
	if err == nil && tip == "" {
		err = t.git.do(t.repository, "branch", t.Branch, t.Base)
	}
	if err != nil {
		return err
	}
	return t.git.do(t.repository, "worktree", "add", "--quiet", "--force", "--force", checkout, path, t.Branch)
}

// remove deletes the worktree, and git's record of it. Git's own command refuses one that is half made or half deleted.
func (t Tree) remove() error {
	if err := cmp.Or(disk.Remove(t.readyFile()), disk.Remove(t.Path+madeSuffix)); err != nil {
		return err
	}
	if records, err := t.git.paths(t.repository, "worktrees"); err == nil && t.repository != "" {
		entries, _ := os.ReadDir(records[0])
		for _, entry := range entries {
			record := filepath.Join(records[0], entry.Name())
			if strings.HasPrefix(entry.Name(), filepath.Base(t.Path)) && t.isNamedIn(filepath.Join(record, "gitdir")) {
				if err := disk.RemoveAll(record); err != nil {
					return err
				}
			}
		}
	}
	return disk.RemoveAll(t.Path)
}

// commit leaves out what copying, set-up and checks have made.
func (t Tree) commit(message string) error {
	record, err := t.readMade()
	return inOrder(
		func() error { return err },
		func() error { return t.git.do(t.Path, "add", "--all") },
		func() error { return t.unstage(record) },
		func() error {
			if t.git.do(t.Path, "diff", "--cached", "--quiet", "--ignore-submodules=none") == nil {
				return nil
			}
			return t.git.withIdentity(t.Path).do(t.Path, "commit", "--quiet", "--cleanup=whitespace", "--message", message)
		},
		func() error { return t.noteUncommitted(record) },
	)
}

// save commits what the agent has left to its branch.
func (t Tree) save(ctx context.Context, message string) error {
	if err := t.reconnect(ctx); err != nil {
		return err
	}
	// Only its own check goes back to a snapshot. One that is left is older than files that may have changed since.
	if err := t.dropSnapshot(); err != nil {
		return err
	}
	if problem := t.Unfinished(); problem != "" {
		return wire.Invalidf("%s", problem)
	}
	// The agent may have moved to another branch, which could be the person's.
	if head, _ := t.git.run(t.Path, "symbolic-ref", "HEAD"); head != t.ref() {
		if err := t.git.do(t.Path, "checkout", "--quiet", "-B", t.Branch); err != nil {
			return err
		}
	}
	return inOrder(t.clearSkipFlags, t.settleSetup, func() error { return t.commit(message) })
}

// Close commits what an agent has left, and returns the diffstat. A worktree with no change is removed, and has none.
// Work that cannot be committed stays as it is, and the error is wire.ErrInvalid.
func (t Tree) Close(ctx context.Context, message string) (diffstat string, err error) {
	if t.ready() {
		if err := t.save(ctx, message); err != nil {
			return "", err
		}
	}
	diffstat, err = t.describe()
	if diffstat != "" || err != nil {
		return diffstat, err
	}
	unlock, err := t.lockList(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := t.remove(); err != nil {
		return "", err
	}
	_ = t.deleteBranch(ctx) // The branch holds no commit, and may be gone already.
	return "", nil
}

// describe says what the worktree and its branch hold that the base does not.
func (t Tree) describe() (diffstat string, err error) {
	tip, err := t.git.commitAt(t.repository, t.ref())
	if err == nil && tip != "" && !t.git.isAncestor(t.repository, tip, t.Base) {
		diffstat, err = t.git.run(t.repository, "diff", "--shortstat", "--no-ext-diff", "--no-relative",
			"--ignore-submodules=none", t.Base, tip, "--")
		diffstat = cmp.Or(diffstat, "commits that change nothing in all")
	}
	if err != nil {
		return "", err
	}
	if t.hasStashed() {
		diffstat = strings.TrimPrefix(diffstat+"; some changes are on no branch, but in git's stash", "; ")
	}
	left, err := t.leftovers()
	switch {
	case len(left.submodules) > 0:
		return strings.TrimPrefix(diffstat+"; "+t.describeSubmodules(left.submodules), "; "), err
	case diffstat == "" && (len(left.ignored) > 0 || left.changed):
		return "only files that git ignores, which stay in " + t.Path, err
	}
	return diffstat, err
}
