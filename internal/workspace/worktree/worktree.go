package worktree

import (
	"cmp"
	"context"
	"errors"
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

// A worktree is ready from when it has been checked out whole until its work is all on its branch.
// One that is not holds nothing, and may be deleted.
func (t Tree) readyFile() string { return t.Path + ".ready" }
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

// Open makes the worktree, or finds it again.
func (t Tree) Open(ctx context.Context) error {
	if t.ready() {
		if err := t.reconnect(ctx); err != nil {
			return err
		}
		return t.dropSnapshot() // A terminated run may have left one, and a person may have changed files since.
	}
	unlock, err := lists.Lock(ctx, t.repository)
	if err != nil {
		return err
	}
	defer unlock()
	err = inOrder(
		func() error { return t.git.awaitEarlier(ctx) },
		t.remove,
		func() error { return t.clearBranchLock(ctx) },
	)
	if err != nil {
		return err
	}
	if err := t.add(t.Path, "--checkout"); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(t.Dir(), 0o777), disk.Write(t.readyFile(), nil))
}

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
	if err := disk.Remove(t.readyFile()); err != nil {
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

func (t Tree) commit(message string) error {
	if err := t.git.do(t.Path, "add", "--all"); err != nil {
		return err
	}
	if unchanged := t.git.do(t.Path, "diff", "--cached", "--quiet", "--ignore-submodules=none") == nil; unchanged {
		return nil
	}
	return t.git.withIdentity(t.Path).do(t.Path, "commit", "--quiet", "--message", message)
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
	return inOrder(t.clearSkipFlags, func() error { return t.commit(message) })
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
	unlock, err := lists.Lock(ctx, t.repository)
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
		return strings.TrimPrefix(diffstat+"; "+t.describeSubmodules(left), "; "), err
	case diffstat == "" && (left.ignored || left.changed):
		return "only files that git ignores, which stay in " + t.Path, err
	}
	return diffstat, err
}
