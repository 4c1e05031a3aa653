package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
)

// TempPrefix starts the name of each temporary file that skep writes among a person's own.
const TempPrefix = ".skep-"

// Folder is one that is held open under the lock that edits take. It was reached through no link, and whatever a
// command does to its path meanwhile, nothing that is done through it can land elsewhere.
type Folder struct {
	root *os.Root
	lock *os.File
}

// LockFolder opens a folder under a base that no agent can replace, and makes it if need be.
// It tries for the lock at least once, and then until ctx ends.
func LockFolder(ctx context.Context, base, path string) (*Folder, error) {
	root, err := descend(base, path)
	if err != nil {
		return nil, err
	}
	lock, err := root.Open(".")
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	folder := &Folder{root: root, lock: lock}
	isLocked := func() (bool, error) {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return true, err
	}
	if err := proc.Poll(ctx, isLocked); err != nil {
		folder.Close()
		return nil, fmt.Errorf("its folder could not be locked: %w", err)
	}
	return folder, nil
}

// ErrLinkedFolder is the error for a path that no longer leads where it did.
var ErrLinkedFolder = errors.New("one of its folders has become a link")

func descend(base, path string) (*os.Root, error) {
	root, err := os.OpenRoot(base)
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(path, base), func(r rune) bool { return r == filepath.Separator }) {
		if err != nil {
			break
		}
		parent := root
		root, err = enter(parent, name)
		_ = parent.Close()
	}
	return root, err
}

// enter opens a folder that is itself an entry of parent.
func enter(parent *os.Root, name string) (*os.Root, error) {
	if err := parent.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	entry, err := parent.Lstat(name)
	if err != nil || entry.Mode().Type() == fs.ModeSymlink {
		return nil, cmp.Or(err, ErrLinkedFolder)
	}
	child, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, _ := child.Stat("."); !os.SameFile(entry, opened) {
		return nil, errors.Join(ErrLinkedFolder, child.Close())
	}
	return child, nil
}

// Close releases the lock.
func (f *Folder) Close() {
	_ = f.lock.Close()
	_ = f.root.Close()
}

// Restore gives a file in the folder an earlier content and mode, whole or not at all. With the mode of a link, the
// content is its target.
func (f *Folder) Restore(path string, content []byte, mode fs.FileMode) error {
	name := filepath.Base(path)
	temp := TempPrefix + "undo-" + string(wire.HashOf(name))
	_ = f.root.Remove(temp) // A killed attempt may have left it.
	err := f.writeEarlier(path, temp, content, mode)
	if err == nil {
		err = f.root.Rename(temp, name)
	}
	if err != nil {
		_ = f.root.Remove(temp)
		return err
	}
	return f.lock.Sync()
}

// Remove is Restore for a path that had no file.
func (f *Folder) Remove(path string) error {
	if err := f.root.Remove(filepath.Base(path)); err != nil {
		return err
	}
	return f.lock.Sync()
}

// writeEarlier keeps the owner and the attributes of the file that is there now.
func (f *Folder) writeEarlier(path, temp string, content []byte, mode fs.FileMode) error {
	if mode.Type() == fs.ModeSymlink {
		return f.root.Symlink(string(content), temp)
	}
	file, err := f.root.OpenFile(temp, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if info, statErr := f.root.Lstat(filepath.Base(path)); statErr == nil && info.Mode().IsRegular() {
		now := original{path: path, info: info}
		err = errors.Join(now.copyOwner(file), now.copyAttributes(file))
	}
	_, writeErr := file.Write(content)
	return errors.Join(err, writeErr, file.Chmod(mode), file.Sync(), file.Close())
}
