package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Merger lands branches in a person's checkout. It builds the commits apart from that checkout, which only ever moves
// forward, in one step, to a commit that is whole.
type Merger struct {
	checkout
	scratch   Tree
	lock      *flock.Flock
	overrides []override
}

// BeginMerge waits for any other merge in the repository. folder is where the worktrees are.
func (g Git) BeginMerge(ctx context.Context, repository, folder string) (*Merger, error) {
	g = g.Guarded()
	root, err := g.run(repository, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, wire.Invalidf("cannot merge in %s: %w", repository, err)
	}
	journal, err := g.paths(root, "skep-merge.json")
	if err != nil {
		return nil, err
	}
	m := &Merger{
		checkout: checkout{git: g.withMarker(root).withIdentity(root), root: root, journal: journal[0]},
		lock:     flock.New(filepath.Dir(journal[0]), flock.SetFlag(os.O_RDONLY)),
	}
	m.scratch = Tree{Worktree: wire.Worktree{Path: filepath.Join(folder, "merging")}, git: m.git, repository: root}
	if _, err := m.lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	m.overrides, err = g.overrides(root)
	if err := cmp.Or(err, m.git.awaitEarlier(ctx), m.scratch.remove()); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Close lets the next merge begin.
func (m *Merger) Close() { _ = m.lock.Close() }

// PassedOver lists the keys of the repository's config that name a program, which a merge does not run.
func (m *Merger) PassedOver() (keys []string) {
	for _, each := range m.overrides {
		if !strings.HasSuffix(each.key, ".required") && !strings.HasPrefix(each.key, "diff.") {
			keys = append(keys, each.key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// CheckClean clears up after a merge that was interrupted, and then refuses a checkout that has work of the person's.
func (m *Merger) CheckClean() error {
	if err := m.undoInterrupted(); err != nil {
		return err
	}
	if operation := m.git.operationIn(m.root); operation != "" {
		return wire.Invalidf("%s is in the middle of a git %s: finish or abort that first", m.root, operation)
	}
	// A look into a submodule would follow that submodule's config.
	changes, err := m.git.run(m.root, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty")
	if err == nil && changes != "" {
		return wire.Invalidf("%s has changes that are not committed: commit or stash them first", m.root)
	}
	return err
}

// Head is the commit that the person's checkout is at.
func (m *Merger) Head() (string, error) { return m.git.commitAt(m.root, "HEAD") }

// Branch is an agent's work, as it is about to be merged.
type Branch struct {
	Work
	Subjects []string // of its commits
	tree     Tree
	applied  Work // what Apply takes
}

// Instead has Apply take other work for the branch, such as what it had before it resolved a conflict.
func (b Branch) Instead(work Work) Branch {
	b.applied = work
	return b
}

// Find reads a branch. It refuses one whose worktree has work that a merge would leave behind.
func (m *Merger) Find(ctx context.Context, planned wire.Worktree, last Landing) (Branch, error) {
	branch := Branch{tree: Tree{Worktree: planned, git: m.git, repository: m.root}}
	var err error
	branch.Work, err = m.git.WorkOn(m.root, planned, last)
	if err := cmp.Or(branch.tree.settleDeletion(ctx), err); err != nil {
		return branch, err
	}
	if branch.tree.ready() {
		_ = branch.tree.reconnect(ctx) // If this fails, the worktree stays.
		record, _ := branch.tree.readMade()
		if submodules, _ := branch.tree.submodulesWithWork(record); len(submodules) > 0 {
			return branch, fmt.Errorf("%s. Commit and push them there, or undo them",
				branch.tree.describeSubmodules(submodules))
		}
	}
	branch.Subjects, err = m.git.subjectsOf(m.root, branch.Work)
	return branch.Instead(branch.Work), err
}

// Conflict is the error of a branch that does not apply cleanly.
type Conflict struct {
	Files []string
	Onto  string // what the branch was applied to
	// Marked is a commit that follows both the branch and that, with git's markers in the files.
	Marked string
}

func (c *Conflict) Error() string {
	return "it conflicts in " + text.OneLine(strings.Join(c.Files, ", "), 300)
}

// Apply makes a commit of a branch's work on top of another. That is onto itself if the work changes nothing there.
// The person's checkout is not touched.
func (m *Merger) Apply(onto string, branch Branch) (commit string, err error) {
	if branch.applied.From == branch.applied.Tip {
		return onto, nil
	}
	tree := branch.applied.Tip + "^{tree}"
	if onto != branch.applied.From {
		tree, err = m.mergeInScratch(onto, branch)
		if err != nil {
			return "", err
		}
	}
	changes, err := m.git.changes(m.root, step{From: onto, To: tree})
	if err != nil || len(changes) == 0 {
		return onto, err
	}
	if err := cmp.Or(m.checkObstacles(changes), m.git.checkFilters(m.root, m.overrides, changes)); err != nil {
		return "", err
	}
	return m.commit(tree, "The work of "+branch.tree.Branch, "-p", onto)
}

func (m *Merger) commit(tree, message string, options ...string) (string, error) {
	return m.git.withInput(message+"\n").run(m.root, slices.Concat([]string{"commit-tree"}, options, []string{tree})...)
}

// mergeInScratch applies just the difference that was reviewed, whatever history the two sides share.
// Its worktree is not checked out, so git writes only the files that change.
func (m *Merger) mergeInScratch(onto string, branch Branch) (tree string, err error) {
	dir := m.scratch.Path
	defer func() { err = cmp.Or(err, m.scratch.remove()) }()
	ours, oursErr := m.commit(onto+"^{tree}", "ours", "-p", branch.applied.From)
	theirs, theirsErr := m.commit(branch.applied.Tip+"^{tree}", "theirs", "-p", branch.applied.From)
	err = inOrder(
		func() error { return cmp.Or(oursErr, theirsErr) },
		func() error {
			return m.git.do(m.root, "worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", dir, ours)
		},
		func() error { return m.git.do(dir, "read-tree", ours) },
	)
	if err != nil {
		return "", err
	}
	// A resolution that git has on record could be an agent's.
	err = m.git.do(dir, "-c", "rerere.enabled=false", "merge", "--quiet", "--no-commit", "--no-ff", "--no-squash",
		"--no-verify-signatures", "--strategy=ort", theirs)
	if err != nil {
		return "", m.conflictIn(dir, onto, branch, err)
	}
	return m.git.run(dir, "write-tree")
}

// conflictIn explains a merge that has failed.
func (m *Merger) conflictIn(dir, onto string, branch Branch, failure error) error {
	files := m.git.conflictedFiles(dir)
	if len(files) == 0 {
		return failure
	}
	conflict := &Conflict{Files: files, Onto: onto}
	paths := strings.Join(files, "\x00") + "\x00"
	if m.git.withInput(paths).do(dir, "update-index", "--add", "--remove", "--replace", "-z", "--stdin") == nil {
		tree, _ := m.git.run(dir, "write-tree")
		// If this fails, the conflict can be reported, but not given back.
		conflict.Marked, _ = m.commit(tree, "Take up the work that is merged first", "-p", branch.Tip, "-p", onto)
	}
	return conflict
}

// Seal makes the final commit for the files of one that Apply has made. It is signed if the person's config says so.
func (m *Merger) Seal(applied, parent, message string) (string, error) {
	options := []string{"-p", parent}
	// The last value is skep's own.
	values, _ := m.git.run(m.root, "config", "--type=bool", "--get-all", "commit.gpgSign")
	if strings.HasSuffix(values, "true\nfalse") {
		options = append(options, "--gpg-sign")
	}
	commit, err := m.commit(applied+"^{tree}", message, options...)
	if err != nil && len(options) > 2 {
		return "", fmt.Errorf("nothing was merged, since the commit could not be signed (%w): "+
			"unlock your key, or unset commit.gpgSign", err)
	}
	return commit, err
}

// Advance moves the person's checkout from one commit to a later one, or leaves it as it was.
func (m *Merger) Advance(from, to string) error {
	if from == to {
		return nil
	}
	return m.advance(step{From: from, To: to})
}

// Remove removes a merged branch and its worktree, or says why they stay.
func (m *Merger) Remove(ctx context.Context, branch Branch) (note string) {
	tree := branch.tree
	left, err := tree.leftovers()
	tip, _ := m.git.commitAt(m.root, tree.ref())
	switch head, _ := m.git.commitAt(tree.Path, "HEAD"); {
	case err != nil:
		return fmt.Sprintf("its worktree stays, since it cannot be read (%v)", err)
	case left.changed, len(left.submodules) > 0, tip != branch.Tip, tree.ready() && head != branch.Tip:
		return "its worktree has been changed since its agent ended, and those changes are only in " + tree.Path
	case len(left.ignored) > 0:
		return fmt.Sprintf("the files that git ignores (%s) are not merged, and stay in %s", text.Some(left.ignored, 3),
			tree.Path)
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
