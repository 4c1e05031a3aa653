package session

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// The index finds sessions without reading them all. It only points to them: an entry is made before what it names,
// and whoever reads one looks at the session itself. If the index is deleted, it is made again.

func indexFolder(h home.Home) store.Blob { return store.Top(h).At(".index") }

// byCreation has every session.
func byCreation(h home.Home) timeline { return timeline{indexFolder(h).At("created")} }

// byUse has a directory's sessions, but for the fires of crons, by when each was last given work.
func byUse(h home.Home, dir string) timeline {
	return timeline{indexFolder(h).At("used", keyOfDir(dir))}
}

// withSwarms has a directory's sessions that have a swarm or a pipeline, by when each was created.
func withSwarms(h home.Home, dir string) timeline {
	return timeline{indexFolder(h).At("swarms", keyOfDir(dir))}
}

func keyOfDir(dir string) string { return string(wire.HashOf(sandbox.Resolve(dir))) }

// Save stores the record, and enters the session in the index. A session that has moved is entered again.
func (r Record) Save(h home.Home) error {
	if err := r.enter(h); err != nil {
		return err
	}
	return RecordFile(h, r.ID).Write(r)
}

func (r Record) enter(h home.Home) error {
	for _, entry := range r.missingEntries(h) {
		if err := entry.WriteBytes(nil); err != nil {
			return err
		}
	}
	return nil
}

func (r Record) missingEntries(h home.Home) []store.Blob {
	return slices.DeleteFunc(r.entries(h), func(entry store.Blob) bool {
		exists, _ := entry.Exists()
		return exists
	})
}

// entries lists those that the session should have now.
func (r Record) entries(h home.Home) []store.Blob {
	entries := []store.Blob{byCreation(h).entry(r.Created, r.ID)}
	if run, _, _ := runs.RecordFile(h, r.ID).Read(); r.Cron == "" {
		entries = append(entries, byUse(h, r.Dir).entry(cmp.Or(run.Started, r.Created), r.ID))
	}
	if children, _ := r.children(h); len(children.Swarms)+len(children.Pipelines) > 0 {
		entries = append(entries, withSwarms(h, r.Dir).entry(r.Created, r.ID))
	}
	return entries
}

// noteUse moves a session whose run has begun to the front of its directory's list. It also enters one that a client of
// an older format has made, and so left out.
func noteUse(run runs.Run, startedBefore time.Time) error {
	record, _, _ := RecordFile(run.Home, run.ID).Read() // Damage is reported by whatever needs the record.
	now, _, err := runs.RecordFile(run.Home, run.ID).Read()
	if err != nil || record.ID == "" {
		return err
	}
	if err := record.enter(run.Home); err != nil || now.Started.Equal(startedBefore) {
		return err
	}
	return byUse(run.Home, record.Dir).entry(cmp.Or(startedBefore, record.Created), run.ID).Remove()
}

// enterAliases enters under a directory the recent sessions that know it by another name, as after a move that has left
// a link behind. It reports whether it has entered any.
func enterAliases(h home.Home, dir string) (hasEntered bool) {
	const recent = 200
	seen := 0
	for root, err := range byCreation(h).newestFirst() {
		if seen++; seen > recent || err != nil {
			break
		}
		if record, _, _ := RecordFile(h, root).Read(); isSameDir(record.Dir, dir) {
			record.Dir = dir
			hasEntered = len(record.missingEntries(h)) > 0 && record.enter(h) == nil || hasEntered
		}
	}
	return hasEntered
}

func isSameDir(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// LeaveIndex takes a session out of the index, before its files are deleted.
func LeaveIndex(h home.Home, id skeptype.ID) (err error) {
	record, _, _ := RecordFile(h, id).Read()
	record.ID = cmp.Or(record.ID, id)
	for _, entry := range record.entries(h) {
		err = errors.Join(err, entry.Remove())
	}
	return errors.Join(err, forgetRuns(h, func(session skeptype.ID) bool { return session == record.ID }))
}

func indexStamp(h home.Home) store.Blob { return indexFolder(h).At("complete") }

// CompleteIndex enters the sessions of formats 1 to 6, unless that has been done.
func CompleteIndex(h home.Home) error {
	if done, err := indexStamp(h).Exists(); done || err != nil {
		return err
	}
	roots, err := store.Roots(h)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(16)
	for _, root := range roots {
		group.Go(func() error {
			record, found, _ := RecordFile(h, root).Read()
			if !found && !Exists(h, root) {
				return nil
			}
			record.ID = cmp.Or(record.ID, root)            // One that is damaged counts as the oldest.
			if session, err := IDOf(h, root); err == nil { // It may be open. The engine drops the note if it is not.
				return errors.Join(record.enter(h), noteBegun(h, session, ""))
			}
			return record.enter(h)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return indexStamp(h).WriteBytes(nil)
}
