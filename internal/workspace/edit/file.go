package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

const maxFileBytes = 64 << 20

// original is a file as it is before a change.
type original struct {
	path    string
	content []byte
	info    fs.FileInfo // nil if the file does not exist
}

// readOriginal reads a file that is to be changed, and refuses one that may not be.
func readOriginal(path string) (original, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return original{path: path}, nil
	case err != nil:
		return original{}, err
	case !info.Mode().IsRegular():
		return original{}, wire.Invalidf("%s is not a regular file", path)
	case info.Size() > maxFileBytes:
		return original{}, wire.Invalidf("%s is over %d MB: change it with a command", path, maxFileBytes>>20)
	case info.Mode().Perm()&0o222 == 0 || errors.Is(unix.Access(path, unix.W_OK), fs.ErrPermission):
		// A rename would replace it all the same, and so would any write by root.
		return original{}, wire.Invalidf("%s is read-only (mode %o), which may be on purpose: "+
			"if it is meant to change, make it writable with chmod first", path, info.Mode().Perm())
	}
	content, err := os.ReadFile(path)
	return original{path: path, content: content, info: info}, err
}

func (o original) exists() bool { return o.info != nil }

// noteOfLinks tells of what a replacement cannot keep.
func (o original) noteOfLinks() string {
	if !o.exists() || o.info.Sys().(*syscall.Stat_t).Nlink < 2 {
		return ""
	}
	return fmt.Sprintf(" The other hard links to %s keep the old content.", filepath.Base(o.path))
}

// writeSuccessor writes the file that is to take the original's place, with its owner, mode and attributes.
func (o original) writeSuccessor(temp string, content []byte) error {
	_ = disk.Remove(temp)
	file, err := os.OpenFile(temp, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	if o.exists() {
		err = errors.Join(o.copyOwner(file), o.copyAttributes(file), file.Chmod(o.info.Mode()))
	}
	_, writeErr := file.Write(content)
	return errors.Join(err, writeErr, file.Sync(), file.Close())
}

func (o original) copyOwner(to *os.File) error {
	info, err := to.Stat()
	if err != nil {
		return err
	}
	owner, own := o.info.Sys().(*syscall.Stat_t), info.Sys().(*syscall.Stat_t)
	if (owner.Uid != own.Uid || owner.Gid != own.Gid) && to.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		return fmt.Errorf("%s has an owner or a group that an edit could not keep: change it with a command", o.path)
	}
	return nil
}

// copyAttributes copies the extended attributes, among which Linux keeps a file's access list.
// Those that the system sets by itself, it may not let anyone else set.
func (o original) copyAttributes(to *os.File) error {
	size, _ := unix.Listxattr(o.path, nil)
	if size <= 0 {
		return nil
	}
	const longest = 64 << 10
	names, value := make([]byte, size), make([]byte, longest)
	size, _ = unix.Listxattr(o.path, names)
	for name := range bytes.FieldsFuncSeq(names[:max(size, 0)], func(r rune) bool { return r == 0 }) {
		length, err := unix.Getxattr(o.path, string(name), value)
		if err == nil {
			err = unix.Fsetxattr(int(to.Fd()), string(name), value[:length], 0)
		}
		if err != nil && !bytes.HasPrefix(name, []byte("security.")) && !bytes.HasPrefix(name, []byte("com.apple.")) {
			return fmt.Errorf("%s has the attribute %s, which an edit could not keep: change it with a command",
				o.path, name)
		}
	}
	return nil
}

// Fingerprint is the hash of a file's content. It is empty for a file that cannot be edited.
func Fingerprint(path string) wire.Hash {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	return wire.HashOfStream(file, info.Size())
}
