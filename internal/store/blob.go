package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Blob is a place in the store, which may hold bytes, other blobs, or nothing.
type Blob struct {
	bucket bucket
	key    string
}

// At is a blob below this one.
func (b Blob) At(names ...string) Blob {
	return Blob{b.bucket, path.Join(append([]string{b.key}, names...)...)}
}

// Path is where a person would look for the blob.
func (b Blob) Path() string { return b.bucket.path(b.key) }

// List names the blobs directly below this one, in order.
func (b Blob) List() ([]string, error) { return b.bucket.names(b.key) }

// ListIDs is List for blobs that are named by ids.
func (b Blob) ListIDs() ([]skeptype.ID, error) {
	names, err := b.List()
	ids := make([]skeptype.ID, len(names))
	for i, name := range names {
		ids[i] = skeptype.ID(name)
	}
	return ids, err
}

// Exists reports whether the blob holds bytes, even damaged ones.
func (b Blob) Exists() (bool, error) {
	_, err := b.bucket.read(b.key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// WriteBytes stores the bytes durably, and whole or not at all.
func (b Blob) WriteBytes(data []byte) error { return b.bucket.write(b.key, data) }

// Remove deletes the bytes durably, if there are any.
func (b Blob) Remove() error { return b.bucket.remove(b.key) }

// RemoveAll deletes all that is below the blob.
func (b Blob) RemoveAll() error { return b.bucket.removeAll(b.key) }

// ReadHashed reads bytes that are named by their hash, and checks that they still have it.
func (b Blob) ReadHashed(hash wire.Hash) ([]byte, error) {
	data, err := b.requireBytes()
	if err == nil && wire.HashOf(data) != hash {
		return nil, b.Damage(errors.New("its content does not match its hash"))
	}
	return data, err
}

// Damage makes the error for a blob that does not hold what was written to it.
func (b Blob) Damage(cause error) error {
	damage := &disk.Damage{Path: b.Path(), Cause: cause}
	if root, _, _ := strings.Cut(b.key, "/"); root[0] != '.' {
		damage.Remedy = fmt.Sprintf(`give the work up with "skep rm %s"`, root)
	}
	return damage
}

func (b Blob) requireBytes() ([]byte, error) {
	data, err := b.bucket.read(b.key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, b.Damage(fs.ErrNotExist)
	}
	return data, err
}
