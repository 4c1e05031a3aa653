package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// A snapshot is an index of its own, beside the worktree's. So a check sees the same "git status" as the agent did.
const snapshotName = "skep-snapshot"

// ownerName is the file that says which check the snapshot was taken for.
const ownerName = snapshotName + "-owner"

func (t Tree) withIndex(index string, args ...string) error {
	_, err := t.git.output(t.Path, []string{"GIT_INDEX_FILE=" + index}, args...)
	return err
}

// PrepareCheck says what the agent has left unfinished, or else takes a snapshot for Restore. Once a check has its
// snapshot, the files are not looked at again, since the keeper of a killed engine may have started it by now.
func (t Tree) PrepareCheck(check wire.EffectKey) (problem string, err error) {
	paths, err := t.git.paths(t.Path, "index", snapshotName, ownerName)
	if err != nil {
		return "", err
	}
	index, snapshot, ownerFile := paths[0], paths[1], paths[2]
	if owner, _ := os.ReadFile(ownerFile); string(owner) == string(check) && disk.Exists(snapshot) {
		return "", nil
	}
	if problem := t.Unfinished(); problem != "" {
		return problem, nil
	}
	record, err := t.readMade()
	return "", inOrder(
		func() error { return err },
		func() error { return t.beginStep(record, check, "") },
		func() error { return t.takeSnapshot(index, snapshot) },
		func() error { return disk.Write(ownerFile, []byte(check)) },
	)
}

// takeSnapshot remembers the files as the agent has left them, before a check runs among them.
func (t Tree) takeSnapshot(index, snapshot string) error {
	draft := snapshot + ".new"
	return inOrder(
		t.clearSkipFlags,
		func() error { return copyIndex(index, draft) },
		func() error { return t.withIndex(draft, "add", "--all") },
		func() error { return disk.Sync(draft) },
		func() error { return os.Rename(draft, snapshot) },
	)
}

// copyIndex keeps the time, by which git tells which files may have changed unseen.
func copyIndex(from, to string) error {
	info, statErr := os.Stat(from)
	content, err := os.ReadFile(from)
	err = cmp.Or(statErr, err, disk.Remove(to+".lock"))
	if err != nil {
		return err
	}
	if err := disk.Write(to, content); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// Restore takes away what a check has added or changed since its snapshot, if it has one.
// Ignored files stay, and are put on record as the check's.
func (t Tree) Restore(ctx context.Context, check wire.EffectKey) error {
	if !t.ready() {
		return nil
	}
	if err := t.reconnect(ctx); err != nil {
		return err
	}
	paths, err := t.git.paths(t.Path, snapshotName, ownerName)
	if err != nil || !disk.Exists(paths[0]) {
		return err
	}
	// A snapshot of an older build has no owner.
	if owner, err := os.ReadFile(paths[1]); err == nil && string(owner) != string(check) {
		return nil
	}
	// Git takes a missing index for an empty one, and would clean every file away.
	// So it gets a copy that nothing else deletes.
	index := fmt.Sprint(paths[0], ".", rand.Uint64())
	defer func() { _ = disk.Remove(index) }()
	return inOrder(
		func() error { return copyIndex(paths[0], index) },
		// This is first, so that the agent's own .gitignore says what is ignored.
		func() error { return t.withIndex(index, "checkout-index", "--all", "--force", "--quiet") },
		func() error { return t.withIndex(index, "clean", "--force", "--force", "-d", "--quiet") },
		func() error { return os.MkdirAll(t.Dir(), 0o777) },
		func() error { return t.endCheck(check) },
		t.dropSnapshot,
	)
}

func (t Tree) endCheck(check wire.EffectKey) error {
	record, err := t.readMade()
	if err != nil || record.Pending == nil || record.Pending.Key != check {
		return err
	}
	return t.endStep(record)
}

// dropSnapshot is durable, since a snapshot that came back would undo later work.
func (t Tree) dropSnapshot() error {
	paths, err := t.git.paths(t.Path, snapshotName)
	if err != nil || !disk.Exists(paths[0]) {
		return err
	}
	return errors.Join(disk.Remove(paths[0]), disk.Sync(filepath.Dir(paths[0])))
}
