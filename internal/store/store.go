// Package store holds the bulk that would not fit in Temporal's history: conversations, long texts,
// swarm plans and results. In a folder or an S3 bucket, each session has:
//
//	session.json, policy.json
//	texts/HASH                 long texts, by content
//	tasks/, notifications/     how each was made
//	usage/WORKER               the tokens used
//	turns/MESSAGE              how the turn that read a message ended
//	work/ID/                   what one session, swarm or agent owns: its record, plan, nodes and effects
package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Store is one session's part of the store.
type Store struct{ dir place }

// Of is the store of the session that id belongs to.
func Of(h home.Home, id wire.ID) Store { return Store{place{bucketOf(h), string(wire.Root(id))}} }

// Roots lists the ids that have a part of the store.
func Roots(h home.Home) ([]wire.ID, error) { return Store{place{bucket: bucketOf(h)}}.list("") }

// Check finds whether the store can be written and read.
func Check(h home.Home) error {
	probe := File[string]{place{bucketOf(h), ".check-" + rand.Text()}}
	if err := probe.Write("check"); err != nil {
		return err
	}
	_, err := probe.Require()
	return errors.Join(err, probe.Remove())
}

// DeleteAll deletes the whole session's part.
func (s Store) DeleteAll() error {
	return errors.Join(s.Session().Remove(), s.dir.removeAll(s.dir.key))
}

// File is one typed value in the store.
type File[T any] struct{ place }

// Read returns the value, and whether there is one.
func (f File[T]) Read() (T, bool, error) {
	value, err := f.Require()
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	}
	return value, err == nil, err
}

// Exists reports whether there is a value, even a damaged one.
func (f File[T]) Exists() (bool, error) {
	_, err := f.read(f.key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Require returns a value that must be there. One that is missing or unreadable is a *disk.Damage.
func (f File[T]) Require() (value T, err error) {
	data, err := f.require()
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, f.damage(err)
	}
	return value, nil
}

// Write stores the value durably.
func (f File[T]) Write(value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return f.write(f.key, data)
}

// Remove forgets the value, if there is one, durably.
func (f File[T]) Remove() error { return f.remove(f.key) }

// BestEffort is a value that saves work or informs a viewer. It costs no flush, and may be lost.
type BestEffort[T any] struct{ place }

// Read returns the value, and whether there is one.
func (h BestEffort[T]) Read() (T, bool) {
	value, found, _ := File[T](h).Read()
	return value, found
}

// Write stores the value if it can.
func (h BestEffort[T]) Write(value T) {
	if data, err := json.Marshal(value); err == nil {
		_ = h.writeInPlace(h.key, data)
	}
}

func (s Store) owned(id wire.ID, name string) place { return s.dir.at("work", string(id), name) }

// IDs lists the sessions, swarms, agents and tasks that have stored anything.
func (s Store) IDs() ([]wire.ID, error) { return s.list("work") }

// TaskIDs lists the tasks.
func (s Store) TaskIDs() ([]wire.ID, error) { return s.list("tasks") }

// NotificationIDs lists the notifications.
func (s Store) NotificationIDs() ([]wire.ID, error) { return s.list("notifications") }

func (s Store) list(folder string) ([]wire.ID, error) {
	names, err := s.dir.names(s.dir.at(folder).key)
	ids := make([]wire.ID, len(names))
	for i, name := range names {
		ids[i] = wire.ID(name)
	}
	return ids, err
}

// Delete deletes all that id owns.
func (s Store) Delete(id wire.ID) error {
	return errors.Join(s.Task(id).Remove(), s.dir.removeAll(s.owned(id, "").key))
}

// DeleteAllBut replaces an agent's record, and deletes all else that it owns.
func (s Store) DeleteAllBut(id wire.ID, kept Record) error {
	if err := s.Record(id).Write(kept); err != nil {
		return err
	}
	names, err := s.dir.names(s.owned(id, "").key)
	for _, name := range names {
		if key := s.owned(id, name).key; key != s.Record(id).key {
			err = errors.Join(err, s.dir.remove(key))
		}
	}
	return err
}

// A text travels whole if it takes up to inlineBytes as JSON.
const (
	inlineBytes  = 3 << 10
	excerptChars = 200
)

// SaveText makes a text fit for history, storing it if it is long.
func (s Store) SaveText(whole string) (wire.Text, error) {
	whole = strings.ToValidUTF8(whole, "\uFFFD")
	if len(whole) <= inlineBytes {
		if encoded, _ := json.Marshal(whole); len(encoded) <= inlineBytes {
			return wire.InlineText(whole), nil
		}
	}
	hash, err := s.Put(whole)
	return wire.Text{Excerpt: text.Clip(whole, excerptChars), Hash: hash}, err
}

// LoadText is the inverse of Keep.
func (s Store) LoadText(t wire.Text) (string, error) {
	if t.Hash == "" {
		return t.Excerpt, nil
	}
	return s.Get(t.Hash)
}

// Put stores a text under its hash.
func (s Store) Put(content string) (wire.Hash, error) {
	hash := wire.HashOf(content)
	if stored, err := s.Get(hash); err == nil && stored == content {
		return hash, nil
	}
	return hash, s.dir.write(s.dir.at("texts", string(hash)).key, []byte(content))
}

// Get reads what Put stored.
func (s Store) Get(hash wire.Hash) (string, error) {
	content, err := s.dir.at("texts", string(hash)).requireHashed(hash)
	return string(content), err
}
