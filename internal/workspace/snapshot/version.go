package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/skep/skep/internal/permission/sandbox"
)

const maxFileBytes = 16 << 20

// Path is absolute, and leads through no link. It is quoted in JSON, which would alter bytes that are not UTF-8.
type Path string

// MarshalText quotes the path.
func (p Path) MarshalText() ([]byte, error) { return []byte(strconv.Quote(string(p))), nil }

// UnmarshalText is the inverse of MarshalText.
func (p *Path) UnmarshalText(quoted []byte) error {
	path, err := strconv.Unquote(string(quoted))
	*p = Path(path)
	return err
}

// isReachable is false once one of the path's folders has become a link.
func (p Path) isReachable() bool {
	folder := filepath.Dir(string(p))
	return sandbox.Resolve(folder) == folder
}

// Version is what a path held at one time. Its zero value means that there was no file.
type Version struct {
	Object objectID    `json:"object,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	// Unread stands for the content of a file that is too large, or cannot be read.
	Unread string `json:"unread,omitempty"`
}

// Exists reports whether there was a file.
func (v Version) Exists() bool { return v != Version{} }

// fileStat changes whenever its file does. Its zero value stands for no file, or for a folder.
type fileStat struct {
	Mode              fs.FileMode
	Size              int64
	Modified, Changed int64
	Inode             uint64
}

func statOf(path string) (_ fileStat, isFolder bool) {
	var found unix.Stat_t
	err := unix.Lstat(path, &found)
	for errors.Is(err, unix.EINTR) {
		err = unix.Lstat(path, &found)
	}
	stat := fileStat{
		Mode: fs.FileMode(found.Mode).Perm(), Size: found.Size, Modified: found.Mtim.Nano(), Changed: found.Ctim.Nano(),
		Inode: found.Ino,
	}
	switch kind := found.Mode & unix.S_IFMT; {
	case errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR):
		return fileStat{}, false
	case err != nil: // A file that cannot be looked at must not count as deleted.
		return fileStat{Mode: fs.ModeIrregular}, false
	case kind == unix.S_IFLNK:
		stat.Mode = fs.ModeSymlink
	case kind != unix.S_IFREG:
		return fileStat{}, kind == unix.S_IFDIR
	}
	return stat, false
}

// read returns a file's version, with its content.
func (s fileStat) read(path string) (Version, []byte) {
	if s == (fileStat{}) {
		return Version{}, nil
	}
	content, err := s.content(path)
	if err != nil {
		return Version{Mode: s.Mode, Unread: fmt.Sprint(s.Size, "@", s.Modified)}, nil
	}
	return Version{Object: idOf(content), Mode: s.Mode}, content
}

func (s fileStat) content(path string) ([]byte, error) {
	if s.Mode == fs.ModeSymlink {
		target, err := os.Readlink(path)
		return []byte(target), err
	}
	if s.Size > maxFileBytes {
		return nil, syscall.EFBIG
	}
	// The file may have been replaced just now, by a link or a pipe.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, s.Size)
	_, err = io.ReadFull(file, content)
	return content, err
}

// current reads a path as it is now.
func current(path Path) (Version, []byte) {
	if !path.isReachable() {
		return Version{}, nil
	}
	stat, _ := statOf(string(path))
	return stat.read(string(path))
}

// keep stores the content of a version, if it has any.
func (r Repository) keep(version Version, content []byte) (_ Version, err error) {
	if version.Object != "" {
		err = r.put(version.Object, content)
	}
	return version, err
}
