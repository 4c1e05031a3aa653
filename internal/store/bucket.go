package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
)

// bucket holds the store's files, under keys with slashes. Reading one that is not there is fs.ErrNotExist.
type bucket interface {
	read(key string) ([]byte, error)
	write(key string, data []byte) error        // durably, and whole or not at all
	writeInPlace(key string, data []byte) error // as cheaply as it can
	remove(key string) error
	removeAll(prefix string) error
	names(prefix string) ([]string, error)
	path(key string) string // as a person would look for it
}

var buckets sync.Map // of the S3 ones, by URL

func bucketOf(h home.Home) bucket {
	location := h.Store()
	if !strings.HasPrefix(location, "s3://") {
		return folder{dir: location, home: h.Dir}
	}
	found, known := buckets.Load(location)
	if !known {
		found, _ = buckets.LoadOrStore(location, newS3(location))
	}
	return found.(bucket)
}

type folder struct{ dir, home string }

func (f folder) path(key string) string { return filepath.Join(f.dir, key) }

func (f folder) read(key string) ([]byte, error)       { return os.ReadFile(f.path(key)) }
func (f folder) removeAll(prefix string) error         { return disk.RemoveAll(f.path(prefix)) }
func (f folder) names(prefix string) ([]string, error) { return disk.List(f.path(prefix)) }

// write fails once the home has been moved or deleted, and does not make it again.
func (f folder) write(key string, data []byte) error {
	if _, err := os.Stat(f.home); err != nil {
		return err
	}
	return disk.Write(f.path(key), data)
}

// writeInPlace makes a missing folder only in a session that has not been removed.
func (f folder) writeInPlace(key string, data []byte) error {
	path := f.path(key)
	err := disk.WriteInPlace(path, data)
	if errors.Is(err, fs.ErrNotExist) && disk.Exists(filepath.Dir(filepath.Dir(path))) {
		return disk.Write(path, data)
	}
	return err
}

func (f folder) remove(key string) error {
	if !disk.Exists(f.path(key)) {
		return nil
	}
	return errors.Join(disk.Remove(f.path(key)), disk.Sync(filepath.Dir(f.path(key))))
}
