package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Footprint says what a call may change. Its zero value is that of a call which only reads.
type Footprint struct {
	AnyFile bool
	// Paths has the files of a call that can change no others.
	Paths []string
	// Lasting names what no undo can take back, such as a push.
	Lasting []string
}

// IsEmpty reports whether there is nothing to record.
func (f Footprint) IsEmpty() bool { return !f.AnyFile && len(f.Paths)+len(f.Lasting) == 0 }

// Call names a span.
type Call struct {
	Owner skeptype.ID
	Key   wire.EffectKey
	Label string
}

// longestEdit is more than a file tool takes between its snapshot and its change.
const longestEdit = 10 * time.Second

var spanLocks keylock.Set[string]

// withSpan lets one attempt at a time work on a span, unless that has ended.
func (r Repository) withSpan(ctx context.Context, call Call, do func(open Span, isOpen bool) error) error {
	openFile := r.spanFile(call.Owner, call.Key, openSuffix)
	unlock, err := spanLocks.Lock(ctx, openFile)
	if err != nil {
		return err
	}
	defer unlock()
	if disk.Exists(r.spanFile(call.Owner, call.Key, endedSuffix)) {
		return nil
	}
	open, isOpen, err := disk.ReadJSON[Span](openFile)
	if err != nil {
		open = Span{Key: call.Key, Owner: call.Owner, Label: call.Label, Began: time.Now(), Gap: "its record is damaged"}
		isOpen = true
	}
	return r.use(ctx, func() error {
		if err := r.create(); err != nil {
			return err
		}
		return do(open, isOpen)
	})
}

// Begin takes the snapshot before a call that has not started, unless an earlier attempt has. A project that cannot be
// scanned holds up no work: the span then says why it has a gap.
func (r Repository) Begin(ctx context.Context, call Call, footprint Footprint) error {
	return r.withSpan(ctx, call, func(earlier Span, isOpen bool) error {
		if isOpen && earlier.AnyFile && r.unwatchedSince(earlier).IsZero() {
			return r.carryOn(earlier)
		}
		if isOpen { // A person may have edited the files since that attempt, so it ends as a span of its own.
			if err := r.end(earlier, wire.EffectKey(fmt.Sprint(earlier.Key, "-", earlier.Began.UnixNano())), time.Time{}); err != nil {
				return err
			}
		}
		span := Span{
			Key: call.Key, Owner: call.Owner, Label: call.Label, Began: time.Now(), AnyFile: footprint.AnyFile,
			Lasting: footprint.Lasting, Engine: thisEngine,
		}
		var gap error
		if span.AnyFile {
			gap = r.scanBefore(span)
		} else {
			span.Changes, gap = r.keepFiles(footprint.Paths)
		}
		if gap != nil {
			span.Gap = gap.Error()
		}
		return disk.WriteJSONUnsynced(r.spanFile(call.Owner, call.Key, openSuffix), span)
	})
}

func (r Repository) keepFiles(paths []string) (changes []Change, _ error) {
	for _, path := range resolveAll(paths) {
		before, err := r.keep(current(path))
		if err != nil {
			return nil, err
		}
		changes = append(changes, Change{Path: path, Before: before})
	}
	return changes, nil
}

func resolveAll(paths []string) (resolved []Path) {
	for _, path := range paths {
		resolved = append(resolved, Path(sandbox.Resolve(path)))
	}
	slices.Sort(resolved)
	return slices.Compact(resolved)
}

var fileLocks keylock.Set[Path]

// LockFiles keeps this process's other file tools out, so that a span has one edit and no other.
func LockFiles(ctx context.Context, paths []string) (unlock func(), _ error) {
	var held []func()
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	for _, path := range resolveAll(paths) {
		release, err := fileLocks.Lock(ctx, path)
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}

func (r Repository) lastScanFile() string { return filepath.Join(r.dir, "files") }

func (r Repository) scanBefore(span Span) error {
	if !isCheckout(r.root) {
		return errors.New(gapOutsideGit)
	}
	// Finding that a project is too large takes long, so the answer stands for a while.
	tooLarge := filepath.Join(r.dir, "too-large")
	if mark, err := os.Stat(tooLarge); err == nil && time.Since(mark.ModTime()) < 10*time.Minute {
		return errTooLarge
	}
	last, _ := readScan(r.lastScanFile()) // Without it, every file is read.
	before, err := r.takeScan(last, false)
	switch workDir, _ := filepath.Rel(r.root, r.workDir); {
	case errors.Is(err, errTooLarge) || err != nil && time.Since(span.Began) >= worktree.LongestListing:
		_ = disk.WriteUnsynced(tooLarge, nil)
		return errTooLarge
	case err != nil:
		return err
	case before.Ignored.has(workDir + "/"):
		return errors.New(gapIgnored)
	}
	return before.write(r.spanFile(span.Owner, span.Key, beforeSuffix))
}

// End takes the snapshot after a call, and records what has changed. If the call is known to have ended earlier, as
// while the engine was down, stopped is that time. An attempt that begins the span after this does nothing.
func (r Repository) End(ctx context.Context, call Call, stopped time.Time) error {
	return r.withSpan(ctx, call, func(span Span, isOpen bool) error {
		if !isOpen {
			span = Span{Key: call.Key, Owner: call.Owner, Began: time.Now()}
		}
		return r.end(span, span.Key, stopped)
	})
}

// HasBegun reports whether a span is open.
func (r Repository) HasBegun(call Call) bool {
	return disk.Exists(r.spanFile(call.Owner, call.Key, openSuffix))
}

// end files an open span under a key.
func (r Repository) end(span Span, key wire.EffectKey, stopped time.Time) error {
	if !span.AnyFile {
		stopped = span.Began.Add(longestEdit)
	} else if stopped.IsZero() {
		stopped = r.unwatchedSince(span)
	}
	var gap error
	if span.AnyFile && span.Gap == "" {
		span.Changes, gap = r.scanAfter(span)
	} else {
		span.Changes, gap = r.compareFiles(span.Changes)
	}
	if gap != nil {
		span.Gap = gap.Error()
	}
	span.Ended = time.Now()
	for i, change := range span.Changes {
		if !stopped.IsZero() && lastChanged(change.Path).After(stopped.Add(clockSlack)) {
			span.Changes[i].Doubt = doubtAfterEnd
		}
	}
	ended := span
	ended.Key = key
	if err := disk.WriteJSONUnsynced(r.spanFile(span.Owner, key, endedSuffix), ended); err != nil {
		return err
	}
	// The earlier scan of this call spares the next one as much as the later would, and is written already.
	_ = os.Rename(r.spanFile(span.Owner, span.Key, beforeSuffix), r.lastScanFile())
	return errors.Join(disk.Remove(r.spanFile(span.Owner, span.Key, openSuffix)), r.markUntidy())
}
