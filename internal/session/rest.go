package session

import (
	"context"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/skeptype"
)

// A session's run stays open for as long as it has services, since it is their parent. The session is then idle all
// the same, and its record says so.

// NoteRest records that a session has nothing to do but own its services.
func NoteRest(run runs.Run) error {
	return amendRecord(run, func(record *runs.Record) { record.Resting = true })
}

// wake counts a delivery to a resting session as the new run that it would otherwise have started.
func wake(run runs.Run) error {
	return amendRecord(run, func(record *runs.Record) { record.Resting, record.Started = false, time.Now() })
}

func amendRecord(run runs.Run, amend func(*runs.Record)) error {
	file := runs.RecordFile(run.Home, run.ID)
	record, found, err := file.Read()
	if !found || !slices.Contains(record.Runs, run.RunID) {
		return err // The run was terminated, and has been removed or succeeded by another.
	}
	amend(&record)
	return file.Write(record)
}

func isResting(r runs.Client, id skeptype.ID) bool {
	record, _, _ := runs.RecordFile(r.Home, id).Read()
	return record.Resting
}

// IsAtWork reports whether a session has a run that does more than own services.
func IsAtWork(ctx context.Context, r runs.Client, id skeptype.ID) (bool, error) {
	open, err := r.IsOpen(ctx, id)
	return open && !isResting(r, id), err
}

// AwaitIdle returns when a session has nothing left to do.
func AwaitIdle(ctx context.Context, r runs.Client, id skeptype.ID) error {
	while, stop := context.WithCancel(ctx)
	defer stop()
	rested := make(chan bool, 1)
	go func() {
		defer stop()
		rested <- proc.Poll(while, func() (bool, error) { return isResting(r, id), nil }) == nil
	}()
	err := r.Await(while, id)
	stop()
	if <-rested {
		return nil
	}
	return err
}
