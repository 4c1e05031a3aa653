package worktree

import (
	"context"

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
		tree, err := t.writeWholeTree()
		if err != nil {
			return false, err
		}
		record.Recipe = ""
		if err := t.beginStep(record, "", tree); err != nil {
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

// settleSetup puts on record what a set-up that failed, or that was stopped, has left.
func (t Tree) settleSetup() error {
	record, err := t.readMade()
	if err != nil || record.Pending == nil || record.Pending.Tree == "" {
		return err
	}
	return t.endStep(record)
}
