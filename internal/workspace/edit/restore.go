package edit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// TempPrefix starts the name of each temporary file that skep writes among a person's own.
const TempPrefix = ".skep-"

// Restore gives a path an earlier content and mode, whole or not at all, and follows no link. With the mode of a link,
// the content is its target. check is called under the folder's lock, so that no edit can come after it.
func Restore(path string, content []byte, mode fs.FileMode, check func() error) error {
	return underLock(path, check, func() error {
		temp := filepath.Join(filepath.Dir(path), TempPrefix+"undo-"+string(wire.HashOf(filepath.Base(path))))
		_ = disk.Remove(temp) // A killed attempt may have left it.
		err := writeEarlier(path, temp, content, mode)
		if err == nil {
			err = os.Rename(temp, path)
		}
		return errors.Join(err, disk.Remove(temp))
	})
}

// Remove is Restore for a path that had no file.
func Remove(path string, check func() error) error {
	return underLock(path, check, func() error { return disk.Remove(path) })
}

func underLock(path string, check, change func() error) error {
	folder, err := lockFolder(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := check(); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return folder.Sync()
}

// writeEarlier keeps the owner and the attributes of the file that is there now.
func writeEarlier(path, temp string, content []byte, mode fs.FileMode) error {
	if mode.Type() == fs.ModeSymlink {
		return os.Symlink(string(content), temp)
	}
	file, err := os.OpenFile(temp, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if info, statErr := os.Lstat(path); statErr == nil && info.Mode().IsRegular() {
		now := original{path: path, info: info}
		err = errors.Join(now.copyOwner(file), now.copyAttributes(temp))
	}
	_, writeErr := file.Write(content)
	return errors.Join(err, writeErr, file.Chmod(mode), file.Sync(), file.Close())
}
