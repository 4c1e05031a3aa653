package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/wire"
)

// SetUp copies the worktree's ignored files into it, and then calls run, unless both have succeeded there before.
// Each try has a key. A try that is repeated, as after a crash, only calls run again.
func (t Tree) SetUp(ctx context.Context, key wire.EffectKey, mayCopy func(path string) bool, run func() error) error {
	isDone := false
	err := t.Use(ctx, func(Tree) (err error) {
		isDone, err = t.beginSetup(key, mayCopy)
		return err
	})
	if err != nil || isDone {
		return err
	}
	if err := run(); err != nil {
		return err // Close puts what the command has left on record, once nothing of it runs.
	}
	return t.Use(ctx, func(Tree) error {
		record, err := t.readMade()
		if err != nil {
			return err
		}
		record.Recipe = t.Recipe()
		return t.endStep(record)
	})
}

func (t Tree) beginSetup(key wire.EffectKey, mayCopy func(string) bool) (isDone bool, err error) {
	record, err := t.readMade()
	if err != nil || record.Recipe == t.Recipe() {
		return err == nil, err
	}
	if record.Pending != nil && record.Pending.Key == key {
		return false, nil // Its command may be running.
	}
	if record.Pending == nil || record.Pending.Tree == "" {
		if err := t.startAfresh(); err != nil {
			return false, err
		}
	}
	if err := t.CopyIgnored(mayCopy); err != nil {
		return false, err
	}
	record, err = t.readMade()
	if err != nil {
		return false, err
	}
	record.Pending.Key = key
	return false, t.writeMade(record)
}

// startAfresh begins a set-up. What an earlier one has made goes first, since few commands can be run over that.
func (t Tree) startAfresh() error {
	record, err := t.undoSetup()
	if err != nil {
		return err
	}
	tree, err := t.writeWholeTree()
	if err != nil {
		return err
	}
	return t.beginStep(record, "", tree)
}

// undoSetup takes away the files on record that nobody has changed since, so that the set-up runs again.
func (t Tree) undoSetup() (made, error) {
	record, err := t.readMade()
	record.Recipe = ""
	if err != nil || len(record.Loose)+len(record.Uncommitted) == 0 {
		return record, err
	}
	staged, err := t.git.staged(t.Path)
	if err != nil {
		return record, err
	}
	submodules, files := t.git.checkedOutSubmodules(t.Path), checkout{root: t.Path}
	var tracked strings.Builder
	for _, stamps := range []map[string]stamp{record.Loose, record.Uncommitted} {
		for path := range stamps {
			if !t.isAsIn(stamps, path) || sandbox.Within(path, submodules...) || strings.HasSuffix(path, "/") {
				continue
			}
			if _, isTracked := staged[path]; isTracked {
				tracked.WriteString(path + "\x00")
			} else if folder := filepath.Dir(filepath.Join(sandbox.Resolve(t.Path), path)); sandbox.Resolve(folder) == folder {
				err = errors.Join(err, files.removeWithEmptyFolders(path))
			}
			delete(record.Changes, path)
		}
	}
	return record, inOrder(
		func() error { return err },
		func() error {
			return t.git.withInput(tracked.String()).do(t.Path, "checkout-index", "--force", "--index", "-z", "--stdin")
		},
		func() error { return os.MkdirAll(t.Dir(), 0o777) },
		func() error { return t.writeMade(record) },
	)
}

// settleSetup puts on record what a set-up that failed, or that was stopped, has left.
func (t Tree) settleSetup() error {
	record, err := t.readMade()
	if err != nil || record.Pending == nil || record.Pending.Tree == "" {
		return err
	}
	return t.endStep(record)
}
