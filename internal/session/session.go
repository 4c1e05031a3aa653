// Package session owns sessions: their records, settings, turns, approvals, budgets and notifications.
// Every swarm, agent and task belongs to one.
//
// Settings have three shapes. A caller asks for skeptype.Settings, the session stores a wire.Policy, and an
// activity resolves that, with its host's config and the caller's variables, into a Scope.
package session

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Record is what a session starts with. Only its title, IsScript and, if that is moved, its directory change later.
type Record struct {
	ID      skeptype.ID     `json:"id"`
	Dir     string          `json:"cwd"`
	Title   string          `json:"title"`
	Created time.Time       `json:"created"`
	Cron    skeptype.CronID `json:"cron,omitempty"`  // the cron that started it
	Queue   string          `json:"queue,omitempty"` // of the host that has its directory
	// Check is that of its cron. It holds for the fire, and for whatever goes on with a fire that did not complete.
	Check wire.Check `json:"check,omitzero"`
	// FormerDirs lists where its project was before, since its system prompts may name those paths.
	FormerDirs []string `json:"former_cwds,omitempty"`
	// ListsChildren says that each of its swarms and agents has been through AddChild. None had in formats 1 to 6.
	ListsChildren bool `json:"lists_children,omitempty"`
	// IsScript says that nobody has chatted with it. Those of formats 1 to 9 all count as chats.
	IsScript bool `json:"script,omitempty"`
	// ForkOf names the session whose conversation it began with.
	ForkOf skeptype.ID `json:"fork_of,omitempty"`
}

// RecordFile is that of the session that id belongs to. The client that creates the session writes it.
func RecordFile(h home.Home, id skeptype.ID) store.File[Record] {
	return store.FileAt[Record](store.Of(h, id).At("session.json"))
}

// PolicyFile is written by the session's workflow.
func PolicyFile(h home.Home, id skeptype.ID) store.File[wire.Policy] {
	return store.FileAt[wire.Policy](store.Of(h, id).At("policy.json"))
}

func turnFolder(h home.Home, id skeptype.ID) store.Blob { return store.Of(h, id).At("turns") }

// turnFile has the outcome of the turn that read a message.
func turnFile(h home.Home, id skeptype.ID, message skeptype.MessageID) store.File[wire.Outcome] {
	return store.FileAt[wire.Outcome](turnFolder(h, id).At(string(message)))
}

// TaskQueue is that of the host that has the session's directory.
func (r Record) TaskQueue() string { return cmp.Or(r.Queue, wire.TaskQueue) }

// isHostedBy reports whether the session's directory is on a home's machine.
func (r Record) isHostedBy(h home.Home) bool { return r.TaskQueue() == h.Queue() }

// CheckIsHere refuses a session whose files are on another host.
func (r Record) CheckIsHere(h home.Home) error {
	if r.isHostedBy(h) {
		return nil
	}
	return wire.Invalidf("session %s has its files on %s: run this there", wire.Root(r.ID), wire.HostOfQueue(r.TaskQueue()))
}

// Relocate is where a path leads now, if it was in a directory that the session has since left.
func (r Record) Relocate(path string) string {
	for _, former := range r.FormerDirs {
		if inside, moved := strings.CutPrefix(path, former+"/"); moved && !disk.Exists(former) {
			return filepath.Join(r.Dir, inside)
		}
	}
	return path
}

// ErrDirGone is the error for a session whose directory no longer exists.
func (r Record) ErrDirGone() error {
	return wire.Invalidf(`cannot work in %s: there is no such folder any more. `+
		`If it was moved, "skep resume %s -C DIR" follows it`, r.Dir, wire.Root(r.ID))
}

// Rename gives a session another title.
func Rename(h home.Home, id skeptype.ID, title string) error {
	record, err := Find(h, id)
	if err := cmp.Or(CheckNotRemoved(h, id), err); err != nil {
		return err
	}
	caller, _ := LoadCaller(h, id) // It knows the keys even if the config is broken.
	if record.Title = text.OneLine(caller.Redact(title), titleChars); record.Title == "" {
		return wire.Invalidf("the title is empty: give a few words")
	}
	return RecordFile(h, id).Write(record)
}
