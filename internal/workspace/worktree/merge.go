package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/skep/skep/internal/wire"
)

// ErrGone is the error of a branch that has been merged before, or deleted.
var ErrGone = errors.New("the branch is gone")

// Merger merges branches into a person's checkout. Conflicts happen in a scratch worktree, so the
// checkout only ever moves forward, to a commit that is whole.
type Merger struct {
	checkout
	scratch Tree
	lock    *flock.Flock
}

// BeginMerge first clears up after a merge that was interrupted. folder is where the worktrees are.
func (g Git) BeginMerge(ctx context.Context, repository, folder string) (*Merger, error) {
	root, err := g.run(repository, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, wire.Invalidf("cannot merge in %s: %w", repository, err)
	}
	journal, err := g.paths(root, "skep-merge.json")
	if err != nil {
		return nil, err
	}
	m := &Merger{
		checkout: checkout{git: g.withMarker(root), root: root, journal: journal[0]},
		lock:     flock.New(filepath.Dir(journal[0]), flock.SetFlag(os.O_RDONLY)),
	}
	m.scratch = Tree{Worktree: wire.Worktree{Path: filepath.Join(folder, "merging")}, git: m.git, repository: root}
	if _, err := m.lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	err = inOrder(func() error { return m.git.awaitEarlier(ctx) }, m.scratch.remove, m.undoInterrupted, m.checkClean)
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Close lets the next merge begin.
func (m *Merger) Close() { _ = m.lock.Close() }

func (m *Merger) checkClean() error {
	if operation := m.git.operationIn(m.root); operation != "" {
		return wire.Invalidf("%s is in the middle of a git %s: finish or abort that first", m.root, operation)
	}
	changes, err := m.git.run(m.root, "status", "--porcelain", "--untracked-files=no")
	if err == nil && changes != "" {
		return wire.Invalidf("%s has changes that are not committed: commit or stash them first", m.root)
	}
	return err
}

// Merge applies a branch, and then removes it with its worktree, or else says why those stay.
// If it does not merge cleanly, nothing changes.
func (m *Merger) Merge(ctx context.Context, planned wire.Worktree) (note string, err error) {
	tree := Tree{Worktree: planned, git: m.git, repository: m.root}
	tip, err := m.git.commitAt(m.root, tree.ref())
	err = cmp.Or(tree.settleDeletion(ctx), err)
	if err != nil || tip == "" {
		return "", cmp.Or(err, ErrGone)
	}
	if tree.ready() {
		_ = tree.reconnect(ctx) // If this fails, so does the next step.
	}
	left, unknown := tree.leftovers()
	if len(left.submodules) > 0 {
		return "", errors.New(tree.describeSubmodules(left))
	}
	if !m.git.isAncestor(m.root, tip, "HEAD") {
		if err := m.apply(tree.Branch, tip); err != nil {
			return "", err
		}
	}
	if unknown != nil {
		note = fmt.Sprintf("its worktree stays, since it cannot be read (%v)", unknown)
	} else {
		note = m.removeMerged(ctx, tree, tip, left)
	}
	return note, nil
}

// removeMerged removes a merged branch and its worktree, or says why they stay.
func (m *Merger) removeMerged(ctx context.Context, tree Tree, tip string, left leftovers) (note string) {
	switch head, _ := m.git.commitAt(tree.Path, "HEAD"); {
	case left.changed, tree.ready() && head != tip:
		return "its worktree has been changed since its agent ended, and those changes are only in " + tree.Path
	case left.ignored:
		return "the files that git ignores are not merged, and stay in " + tree.Path
	case m.git.do(m.root, "symbolic-ref", "HEAD") != nil:
		return "the branch stays, since your HEAD is on none"
	}
	if err := tree.remove(); err != nil {
		return fmt.Sprintf("its worktree stays (%v)", err)
	}
	if err := tree.deleteBranch(ctx); err != nil {
		return fmt.Sprintf("the branch stays (%v)", err)
	}
	return ""
}

func (m *Merger) apply(branch, tip string) error {
	head, err := m.git.commitAt(m.root, "HEAD")
	if err == nil && !m.git.isAncestor(m.root, head, tip) {
		tip, err = m.mergeInScratch(head, branch, tip)
	}
	if err != nil {
		return err
	}
	return m.advance(step{From: head, To: tip})
}

// mergeInScratch makes the merge commit. Its worktree is not checked out, so git writes only the files that change.
func (m *Merger) mergeInScratch(head, branch, tip string) (commit string, err error) {
	dir := m.scratch.Path
	defer func() { err = cmp.Or(err, m.scratch.remove()) }()
	if err := m.git.do(m.root, "worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", dir,
		head); err != nil {
		return "", err
	}
	if err := m.git.do(dir, "read-tree", head); err != nil {
		return "", err
	}
	message := fmt.Sprintf("Merge branch '%s'", branch)
	if err := m.git.withIdentity(dir).do(dir, "merge", "--quiet", "--no-edit", "--message", message, tip); err != nil {
		if conflicts := m.git.conflictsIn(dir); conflicts != "" {
			err = errors.New("it conflicts in " + conflicts)
		}
		return "", err
	}
	return m.git.commitAt(dir, "HEAD")
}
