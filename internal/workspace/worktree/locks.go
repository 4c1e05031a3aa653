package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/skep/skep/internal/sys/disk"
)

// A git that is killed, as in a reboot, leaves its lock files, and every later git refuses to work.

// clearLocks removes locks that only this worktree's agent or skep could hold, once neither does.
func (t Tree) clearLocks(ctx context.Context, dir string, names ...string) error {
	locks, err := t.git.paths(dir, names...)
	if err != nil || !slices.ContainsFunc(locks, disk.Exists) {
		return err
	}
	if err := t.git.awaitEarlier(ctx); err != nil {
		return err
	}
	for _, lock := range locks {
		err = errors.Join(err, disk.Remove(lock))
	}
	return err
}

func (t Tree) clearBranchLock(ctx context.Context) error {
	return t.clearLocks(ctx, t.repository, t.ref()+".lock")
}

// sharedLocks are taken to delete a branch, by any git in the repository.
var sharedLocks = []string{"packed-refs.lock", "packed-refs.new", "config.lock"}

// clearLocksAfter removes locks that the person's own git could hold too. So it takes only those that were made just
// after skep wrote a note of what it was about to do, and that nobody has given up since.
func (g Git) clearLocksAfter(note, dir string, names []string) error {
	const soon, grace = time.Minute, 2 * time.Second
	locks, pathsErr := g.paths(dir, names...)
	noted, err := os.Stat(note)
	err = cmp.Or(pathsErr, err)
	if err != nil {
		return err
	}
	for _, lock := range locks {
		taken, statErr := os.Stat(lock)
		if statErr != nil || taken.ModTime().Before(noted.ModTime()) ||
			taken.ModTime().After(noted.ModTime().Add(soon)) {
			continue
		}
		time.Sleep(min(time.Until(taken.ModTime().Add(grace)), grace))
		if still, statErr := os.Stat(lock); statErr == nil && os.SameFile(taken, still) {
			err = errors.Join(err, disk.Remove(lock))
		}
	}
	return err
}

const deletingSuffix = ".deleting"

// deleteBranch deletes a branch whose commits are all on another.
func (t Tree) deleteBranch(ctx context.Context) error {
	err := inOrder(
		func() error { return t.settleDeletion(ctx) },
		func() error { return t.clearBranchLock(ctx) },
	)
	if err != nil {
		return err
	}
	if err := disk.Write(t.Path+deletingSuffix, nil); err != nil {
		return err
	}
	if err := t.git.do(t.repository, "branch", "--quiet", "--delete", "--force", t.Branch); err != nil {
		return errors.Join(err, t.settleDeletion(ctx))
	}
	return disk.Remove(t.Path + deletingSuffix)
}

// settleDeletion clears up after a deleteBranch that was interrupted, if there was one.
func (t Tree) settleDeletion(ctx context.Context) error {
	note := t.Path + deletingSuffix
	if !disk.Exists(note) {
		return nil
	}
	if err := t.git.awaitEarlier(ctx); err != nil {
		return err
	}
	if err := t.git.clearLocksAfter(note, t.repository, sharedLocks); err != nil {
		return err
	}
	return disk.Remove(note)
}
