// Package disk writes owner-only files that a reader sees whole or not at all.
package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path, making its folders. It survives a power cut once it has returned.
func Write(path string, data []byte) error {
	if err := replace(path, data, (*os.File).Sync); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// WriteJSON is Write for a value.
func WriteJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Write(path, data)
}

// WriteJSONUnsynced is WriteJSON without the flush, for what may be lost or left empty by a power cut.
func WriteJSONUnsynced[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteUnsynced(path, data)
}

// WriteUnsynced is Write without the flush.
func WriteUnsynced(path string, data []byte) error {
	return replace(path, data, func(*os.File) error { return nil })
}

// ReadJSON reads a value. A file that does not exist is not an error.
func ReadJSON[T any](path string) (value T, found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	}
	if err != nil {
		return value, false, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, false, &Damage{Path: path, Cause: err}
	}
	return value, true, nil
}

// MakeDir makes a folder and its parents, durably.
func MakeDir(dir string) error {
	if Exists(dir) {
		return nil
	}
	parent := filepath.Dir(dir)
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(parent)
}

// Sync flushes a file, or the entries of a folder.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Exists reports whether anything is at path, a dangling link included.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Remove deletes a file that may already be gone.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveAll deletes a folder of skep's own, even with read-only folders in it, such as Go's module cache has.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// List lists a folder in order. A folder that does not exist is empty.
func List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' {
			names = append(names, name)
		}
	}
	return names, nil
}

func replace(path string, data []byte, flush func(*os.File) error) error {
	dir := filepath.Dir(path)
	if err := MakeDir(dir); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, ".tmp")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	err = errors.Join(err, flush(temp), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// WriteInPlace overwrites a small JSON value in place, which is much cheaper than WriteJSONUnsynced.
// A reader may catch it half written.
func WriteInPlace(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	// The value is padded, because some file systems flush a file that is truncated or replaced.
	size, _ := file.Seek(0, io.SeekEnd)
	_, err = file.WriteAt(append(data, bytes.Repeat([]byte(" "), max(int(size)-len(data), 0))...), 0)
	return errors.Join(err, file.Close())
}

// ReadAtMost reads a file, or the start of one that is longer than size.
func ReadAtMost(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, size))
}
