package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// register makes git's record of the worktree anew, as after "git worktree prune", and keeps its files as they are.
func (t Tree) register() error {
	folder := filepath.Join(filepath.Dir(t.Path), ".new-"+filepath.Base(t.Path))
	empty := filepath.Join(folder, filepath.Base(t.Path))
	return inOrder(
		func() error { return disk.RemoveAll(folder) },
		func() error { return t.add(empty, "--no-checkout") },
		func() error { return t.git.do(empty, "read-tree", "HEAD") },
		func() error { return os.Rename(filepath.Join(empty, ".git"), filepath.Join(t.Path, ".git")) },
		func() error { return disk.RemoveAll(folder) },
		func() error { return t.git.do(t.repository, "worktree", "repair", t.Path) },
	)
}

// reconnect makes a worktree usable after a reboot, or a move of the repository or the home.
func (t Tree) reconnect(ctx context.Context) error {
	// Without its .git file, git would look for a repository further up.
	if !disk.Exists(filepath.Join(t.Path, ".git")) {
		return wire.Invalidf("it is no longer a worktree")
	}
	if t.repository != "" && !t.registered() {
		_ = t.git.do(t.repository, "worktree", "repair", t.Path) // Its error may be about other worktrees.
		if t.Branch != "" && !t.registered() {
			if err := t.register(); err != nil {
				return err
			}
		}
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
