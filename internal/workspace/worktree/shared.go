package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// SharedFolder, at the top of a repository, holds a folder of worktrees for each session that has some on a pool.
const SharedFolder = ".skep-worktrees"

func isShared(folder string) bool { return filepath.Base(filepath.Dir(folder)) == SharedFolder }

// MakeFolder makes a folder for a repository's worktrees. A shared one is hidden from "git status", and is made a
// repository of its own, so that "git clean -xdf" leaves it alone.
func (g Git) MakeFolder(ctx context.Context, repository, folder string) error {
	if !isShared(folder) {
		return disk.MakeDir(folder)
	}
	if !IsInPlace(folder) {
		return wire.Invalidf("%s leads out of the repository, by a link: delete that link", folder)
	}
	made := filepath.Join(folder, ".made")
	if disk.Exists(made) {
		return nil
	}
	lock, err := lockFolder(ctx, folder)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	return inOrder(
		func() error { return g.exclude(repository, "/"+SharedFolder+"/") },
		func() error { return disk.MakeDir(folder) },
		func() error { return g.do(folder, "init", "--quiet", "--template=") },
		func() error { return disk.Write(made, nil) },
	)
}

// exclude has git ignore a pattern in one repository, with no change to any file that it tracks.
func (g Git) exclude(repository, pattern string) error {
	paths, err := g.paths(repository, "info")
	if err != nil {
		return err
	}
	// An agent may have put a link there, which must lead nowhere else.
	gitFolder, err := os.OpenRoot(filepath.Dir(paths[0]))
	if err != nil {
		return err
	}
	defer gitFolder.Close()
	if present, _ := gitFolder.ReadFile("info/exclude"); slices.Contains(strings.Split(string(present), "\n"), pattern) {
		return nil
	}
	if err := gitFolder.MkdirAll("info", 0o777); err != nil {
		return err
	}
	file, err := gitFolder.OpenFile("info/exclude", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n" + pattern + "\n")
	return errors.Join(err, file.Close())
}

const lockName = ".lock"

// lockFolder takes a lock that the folders of all the repository's sessions share.
func lockFolder(ctx context.Context, folder string) (*flock.Flock, error) {
	return disk.Lock(ctx, filepath.Join(filepath.Dir(folder), lockName))
}

// RemoveShared deletes a session's folder of shared worktrees, once they have all been released.
func RemoveShared(folder string) error {
	holder, err := filepath.Dir(folder), disk.RemoveAll(folder)
	if left, _ := os.ReadDir(holder); len(left) == 1 { // No other session has a folder there.
		_ = syscall.Unlink(filepath.Join(holder, lockName))
	}
	_ = syscall.Rmdir(holder)
	return err
}

// lockList waits until nothing else of skep's changes git's list of worktrees: nothing in this process, and for a shared
// worktree no other worker either.
func (t Tree) lockList(ctx context.Context) (unlock func(), err error) {
	unlockHere, err := lists.Lock(ctx, t.repository)
	folder := filepath.Dir(t.Path)
	if err != nil || !isShared(folder) || !disk.Exists(folder) {
		return unlockHere, err
	}
	lock, err := lockFolder(ctx, folder)
	if err != nil {
		unlockHere()
		return nil, err
	}
	return func() {
		_ = lock.Unlock()
		unlockHere()
	}, nil
}

// IsInPlace reports whether a folder of shared worktrees is really in its repository, and not a link to elsewhere.
func IsInPlace(folder string) bool {
	holder := filepath.Dir(folder)
	return sandbox.Resolve(folder) == filepath.Join(sandbox.Resolve(filepath.Dir(holder)), SharedFolder, filepath.Base(folder))
}
