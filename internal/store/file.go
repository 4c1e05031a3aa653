package store

import (
	"encoding/json"
	"errors"
	"io/fs"
)

// File is a blob that holds one value as JSON.
type File[T any] struct{ Blob }

// FileAt reads and writes a blob as a T.
func FileAt[T any](blob Blob) File[T] { return File[T]{blob} }

// Read returns the value, and whether there is one.
func (f File[T]) Read() (T, bool, error) {
	value, err := f.Require()
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	}
	return value, err == nil, err
}

// Require returns a value that must be there. If it is missing or unreadable, the error is a *disk.Damage.
func (f File[T]) Require() (value T, err error) {
	data, err := f.requireBytes()
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, f.Damage(err)
	}
	return value, nil
}

// Write stores the value durably.
func (f File[T]) Write(value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return f.WriteBytes(data)
}

// WriteInPlace stores the value as cheaply as it can. A power cut may lose it, and a reader may catch it half written.
func (f File[T]) WriteInPlace(value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return f.bucket.writeInPlace(f.key, data)
}

// BestEffort is a value that only saves work or informs a viewer. It costs no flush, and may be lost.
type BestEffort[T any] struct{ file File[T] }

// BestEffortAt reads and writes a blob as a T that may be lost.
func BestEffortAt[T any](blob Blob) BestEffort[T] { return BestEffort[T]{FileAt[T](blob)} }

// Read returns the value, and whether there is one.
func (b BestEffort[T]) Read() (T, bool) {
	value, found, _ := b.file.Read()
	return value, found
}

// Write stores the value if it can.
func (b BestEffort[T]) Write(value T) { _ = b.file.WriteInPlace(value) }
