package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// historyBytes is how much a project keeps of its files' other versions, beyond one copy of the files themselves.
const historyBytes = 512 << 20

// removed stands for all the sessions that have been removed. No id can start like it.
const removed skeptype.ID = "_removed"

func (r Repository) untidyMark() string { return filepath.Join(r.dir, "untidy") }

func (r Repository) markUntidy() error {
	if disk.Exists(r.untidyMark()) {
		return nil
	}
	return os.WriteFile(r.untidyMark(), nil, 0o600)
}

// Forget deletes a session's spans. The next Tidy deletes the content that only they needed.
func Forget(h home.Home, session skeptype.ID) error {
	repositories, err := allRepositories(h)
	for _, r := range repositories {
		if disk.Exists(r.spanFolder(session)) {
			err = errors.Join(err, cmp.Or(r.markUntidy(), r.keepTraces(session), disk.RemoveAll(r.spanFolder(session))))
		}
	}
	return err
}

// keepTraces keeps when a session changed which files, or another's command that ran then would count as having done it.
func (r Repository) keepTraces(session skeptype.ID) error {
	spans, err := readSpans(r.spanFolder(session), time.Time{})
	for _, span := range spans {
		trace := Span{Key: span.Key, Owner: span.Owner, Began: span.Began, Ended: span.Ended}
		for _, change := range span.Changes {
			trace.Changes = append(trace.Changes, Change{Path: change.Path})
		}
		if trace.Key += wire.EffectKey(fmt.Sprint("-", span.Began.UnixNano())); len(trace.Changes) > 0 && !span.IsOpen() {
			err = errors.Join(err, disk.WriteJSONUnsynced(r.spanFile(removed, trace.Key, endedSuffix), trace))
		}
	}
	return err
}

// dropTraces deletes those that overlap no command, and reports whether any are left.
func (r Repository) dropTraces() (areLeft bool, _ error) {
	traces, err := readSpans(r.spanFolder(removed), time.Time{})
	if len(traces) == 0 {
		return false, err
	}
	live, err := r.Others(removed, time.Time{})
	for _, trace := range traces {
		if err != nil || slices.ContainsFunc(live, func(span Span) bool { return span.AnyFile && span.overlaps(trace) }) {
			areLeft = true
		} else {
			err = disk.Remove(r.spanFile(removed, trace.Key, endedSuffix))
		}
	}
	return areLeft, err
}

// Tidy deletes the content that no span needs, and past the bound that of the oldest spans. A project with no spans
// left loses its whole directory. It looks only at the projects that have changed since it last ran.
func Tidy(ctx context.Context, h home.Home) error { return tidyWithin(ctx, h, historyBytes) }

func tidyWithin(ctx context.Context, h home.Home, room int64) error {
	repositories, err := allRepositories(h)
	repositories = slices.DeleteFunc(repositories, func(r Repository) bool { return !disk.Exists(r.untidyMark()) })
	if len(repositories) == 0 {
		return err
	}
	lock, err := disk.Lock(ctx, lockFile(h))
	if err != nil {
		return err
	}
	defer lock.Close()
	for _, r := range repositories {
		err = errors.Join(err, r.tidy(room))
	}
	return err
}

func (r Repository) tidy(room int64) error {
	spans, spansErr := r.spansBut(removed, time.Time{})
	hasTraces, tracesErr := r.dropTraces()
	if err := cmp.Or(spansErr, tracesErr); err != nil {
		return err
	}
	if len(spans) == 0 && !hasTraces {
		// The scan goes first, since it would vouch for objects that an interrupted removal has deleted.
		return errors.Join(disk.Remove(r.lastScanFile()), disk.RemoveAll(r.dir))
	}
	unneeded, err := r.objectSizes()
	if err != nil {
		return err
	}
	for _, id := range r.objectsInUse(spans) {
		delete(unneeded, id)
	}
	slices.SortFunc(spans, func(a, b Span) int { return b.Ended.Compare(a.Ended) })
	// What an undo took away may be the person's only copy, so it has room of its own, enough for a whole project.
	spareWithin(maxBytes, unneeded, slices.DeleteFunc(slices.Clone(spans), func(span Span) bool { return !span.IsUndo }))
	spareWithin(room, unneeded, spans)
	for id := range unneeded {
		err = errors.Join(err, disk.Remove(r.objectFile(id)))
	}
	if len(spans) == 0 {
		return err // It stays marked, so that it goes once its traces have.
	}
	return errors.Join(err, disk.Remove(r.untidyMark()))
}

// spareWithin takes the objects of the first spans out of those that are to be deleted, as far as there is room.
func spareWithin(room int64, unneeded map[objectID]int64, spans []Span) {
	for _, span := range spans {
		for _, change := range span.Changes {
			for _, id := range []objectID{change.Before.Object, change.After.Object} {
				if room -= unneeded[id]; room >= 0 {
					delete(unneeded, id)
				}
			}
		}
	}
}

// objectsInUse lists those that the next scan takes to be there, and those of the calls that are running.
func (r Repository) objectsInUse(spans []Span) (ids []objectID) {
	scans := []string{r.lastScanFile()}
	for _, span := range spans {
		if !span.IsOpen() {
			continue
		}
		scans = append(scans, r.spanFile(span.Owner, span.Key, beforeSuffix))
		for _, change := range span.Changes {
			ids = append(ids, change.Before.Object)
		}
	}
	for _, path := range scans {
		found, _ := readScan(path) // One that cannot be read vouches for nothing.
		for _, file := range found.Files {
			ids = append(ids, file.Version.Object)
		}
	}
	return ids
}

func (r Repository) objectSizes() (map[objectID]int64, error) {
	sizes := map[objectID]int64{}
	return sizes, filepath.WalkDir(r.objectFolder(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			sizes[objectID(filepath.Base(filepath.Dir(path))+entry.Name())] = info.Size()
		}
		return err
	})
}
