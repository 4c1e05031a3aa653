package worktree

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/skep/skep/internal/disk"
)

// A snapshot is an index of its own, beside the worktree's. So a check sees the same "git status" as the agent did.
const snapshotName = "skep-snapshot"

func (t Tree) withIndex(index string, args ...string) error {
	_, err := t.git.output(t.Path, []string{"GIT_INDEX_FILE=" + index}, args...)
	return err
}

// Snapshot remembers the files as the agent has left them, before a check runs among them.
func (t Tree) Snapshot() error {
	paths, err := t.git.paths(t.Path, "index", snapshotName)
	if err != nil {
		return err
	}
	index, snapshot, draft := paths[0], paths[1], paths[1]+".new"
	info, statErr := os.Stat(index)
	content, err := os.ReadFile(index)
	if err = cmp.Or(statErr, err); err != nil {
		return err
	}
	// Git tells by an index's own time which files may have changed unseen.
	err = cmp.Or(disk.Remove(draft+".lock"), disk.Write(draft, content), os.Chtimes(draft, info.ModTime(), info.ModTime()))
	if err == nil {
		err = t.withIndex(draft, "add", "--all")
	}
	if err != nil {
		return err
	}
	return cmp.Or(disk.Sync(draft), os.Rename(draft, snapshot))
}

// Restore takes away what a check has added or changed since the snapshot, if there is one. Ignored files stay.
func (t Tree) Restore() error {
	paths, err := t.git.paths(t.Path, snapshotName)
	if err != nil || !disk.Exists(paths[0]) {
		return err
	}
	// In this order, so that the agent's own .gitignore says what is ignored.
	if err := t.withIndex(paths[0], "checkout-index", "--all", "--force", "--quiet"); err != nil {
		return err
	}
	if err := t.withIndex(paths[0], "clean", "--force", "--force", "-d", "--quiet"); err != nil {
		return err
	}
	return cmp.Or(os.MkdirAll(t.Dir(), 0o777), t.dropSnapshot())
}

// dropSnapshot is durable, since a snapshot that came back would undo later work.
func (t Tree) dropSnapshot() error {
	paths, err := t.git.paths(t.Path, snapshotName)
	if err != nil || !disk.Exists(paths[0]) {
		return err
	}
	return errors.Join(disk.Remove(paths[0]), disk.Sync(filepath.Dir(paths[0])))
}
