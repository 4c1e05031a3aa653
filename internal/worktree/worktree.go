package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/disk"
	"github.com/skep/skep/internal/keylock"
	"github.com/skep/skep/internal/sandbox"
	"github.com/skep/skep/internal/wire"
)

// Git does not guard its list of worktrees against two changes at once.
var lists keylock.Set[string]

// Tree is one agent's worktree, which may not exist.
type Tree struct {
	wire.Worktree
	git        Git
	repository string
}

// Tree finds a planned worktree of a repository.
func (g Git) Tree(repository string, planned wire.Worktree) Tree {
	return Tree{Worktree: planned, git: g.marked(planned.Path), repository: repository}
}

// A worktree is ready from when it has been checked out whole until its work is all on its branch.
// One that is not holds nothing, and may be deleted.
func (t Tree) readyFile() string { return t.Path + ".ready" }
func (t Tree) ready() bool       { return disk.Exists(t.readyFile()) && disk.Exists(t.Path) }
func (t Tree) ref() string       { return "refs/heads/" + t.Branch }

// Open makes the worktree, or finds it again.
func (t Tree) Open(ctx context.Context) error {
	if t.ready() {
		if err := t.reconnect(ctx); err != nil {
			return err
		}
		return t.dropSnapshot() // of a run that was terminated: what has changed since may be a person's
	}
	unlock, err := lists.Lock(ctx, t.repository)
	if err != nil {
		return err
	}
	defer unlock()
	if err := cmp.Or(t.git.awaitEarlier(ctx), t.remove(), t.clearLocks(ctx, t.repository, t.ref()+".lock")); err != nil {
		return err
	}
	tip, err := t.git.commitAt(t.repository, t.ref())
	if err == nil && tip == "" {
		err = t.git.do(t.repository, "branch", t.Branch, t.Base)
	}
	if err == nil {
		err = t.git.do(t.repository, "worktree", "add", "--quiet", "--force", "--force", t.Path, t.Branch)
	}
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(t.Dir(), 0o777), disk.Write(t.readyFile(), nil))
}

// reconnect makes a worktree usable after a reboot, or a move of the repository or the home.
func (t Tree) reconnect(ctx context.Context) error {
	// Without its .git file, git would look for a repository further up.
	if !disk.Exists(filepath.Join(t.Path, ".git")) {
		return wire.Invalidf("it is no longer a worktree")
	}
	if t.repository != "" && !t.registered() {
		_ = t.git.do(t.repository, "worktree", "repair", t.Path) // it also fails for other worktrees' sake
	}
	locks := []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock", snapshotName + ".new.lock"}
	if t.Branch != "" {
		locks = append(locks, t.ref()+".lock")
	}
	return t.clearLocks(ctx, t.Path, locks...)
}

// registered reports whether the worktree and its repository still know where the other is.
func (t Tree) registered() bool {
	link, err := t.git.paths(t.Path, "gitdir")
	return err == nil && t.isNamedIn(link[0])
}

func (t Tree) isNamedIn(link string) bool {
	content, _ := os.ReadFile(link)
	named := strings.TrimSpace(string(content))
	if !filepath.IsAbs(named) {
		named = filepath.Join(filepath.Dir(link), named)
	}
	return sandbox.Resolve(named) == sandbox.Resolve(filepath.Join(t.Path, ".git"))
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
	if err := t.git.do(t.Path, "add", "--all"); err != nil || t.git.do(t.Path, "diff", "--cached", "--quiet", "--ignore-submodules=none") == nil {
		return err
	}
	return t.git.committing(t.Path).do(t.Path, "commit", "--quiet", "--message", message)
}

// save commits what the agent has left to its branch.
func (t Tree) save(ctx context.Context, message string) error {
	if err := t.reconnect(ctx); err != nil {
		return err
	}
	if err := t.Restore(); err != nil {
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
	return t.commit(message)
}

// Close commits what an agent has left, and returns the diffstat. A worktree with no change is removed, and has none.
// Work that cannot be committed stays as it is, and the error is wire.ErrInvalid.
func (t Tree) Close(ctx context.Context, message string) (diffstat string, err error) {
	if t.ready() {
		if err := t.save(ctx, message); err != nil {
			return "", err
		}
	}
	if diffstat, err = t.describe(); diffstat != "" || err != nil {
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
	_ = t.deleteBranch(ctx) // it holds no commit, and may be gone already
	return "", nil
}

// describe says what the worktree and its branch hold that the base does not.
func (t Tree) describe() (diffstat string, err error) {
	tip, err := t.git.commitAt(t.repository, t.ref())
	if err == nil && tip != "" && !t.git.isAncestor(t.repository, tip, t.Base) {
		diffstat, err = t.git.run(t.repository, "diff", "--shortstat", "--no-ext-diff", "--no-relative", "--ignore-submodules=none", t.Base, tip, "--")
		diffstat = cmp.Or(diffstat, "commits that change nothing in all")
	}
	if err != nil {
		return "", err
	}
	left, err := t.leftovers()
	switch {
	case len(left.submodules) > 0:
		return strings.TrimPrefix(diffstat+"; "+t.aboutSubmodules(left), "; "), err
	case diffstat == "" && (left.ignored || left.changed):
		return "only files that git ignores, which stay in " + t.Path, err
	}
	return diffstat, err
}

// Release removes the wanted worktrees in a folder, once their work is all on their branches. It refuses those
// of which it cannot know that. Files that git ignores go with them. The repository is empty if it is not known.
func (g Git) Release(ctx context.Context, repository, folder string, wanted func(wire.ID) bool) error {
	names, err := disk.Names(folder)
	for _, name := range names {
		if strings.HasSuffix(name, ".ready") || strings.HasSuffix(name, deletingSuffix) || !wanted(wire.ID(name)) {
			continue
		}
		tree := g.Tree(repository, wire.Worktree{Path: filepath.Join(folder, name)})
		if releaseErr := tree.release(ctx); releaseErr != nil {
			err = errors.Join(err, fmt.Errorf("%s may hold work that is on no branch (%w). Take what you need from it, delete it, and try again", tree.Path, releaseErr))
		}
	}
	return err
}

func (t Tree) release(ctx context.Context) error {
	if !t.ready() {
		return t.remove()
	}
	if err := t.reconnect(ctx); err != nil {
		return err
	}
	head, _ := t.git.run(t.Path, "symbolic-ref", "HEAD")
	if !strings.HasPrefix(head, "refs/heads/skep/") {
		return errors.New("it is not on its own branch")
	}
	t.Branch = strings.TrimPrefix(head, "refs/heads/")
	if err := cmp.Or(t.dropSnapshot(), t.save(ctx, "What agent "+filepath.Base(t.Path)+" had not committed")); err != nil {
		return err
	}
	left, err := t.leftovers()
	if err != nil {
		return err
	}
	if len(left.submodules) > 0 {
		return errors.New(t.aboutSubmodules(left))
	}
	records, err := t.git.paths(t.Path, "worktrees")
	if err != nil {
		return err
	}
	t.repository = filepath.Dir(records[0])
	return t.remove()
}
