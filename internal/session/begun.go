package session

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Temporal's list of open runs may be behind, and needs an engine. So each run of a session also notes that it has
// begun, and the note stays until the session is seen to be closed.

func begunFolder(h home.Home) store.Blob { return indexFolder(h).At("begun") }

func noteBegun(h home.Home, session skeptype.ID, run string) error {
	return begunFolder(h).At(string(session) + "@" + run).WriteBytes(nil)
}

func sessionOfNote(name string) skeptype.ID {
	session, _, _ := strings.Cut(name, "@")
	return skeptype.ID(session)
}

// mayBeOpen lists the sessions that have begun a run, and that have not been seen closed since.
func mayBeOpen(h home.Home) (sessions []skeptype.ID, err error) {
	folder := begunFolder(h)
	if done, _ := indexStamp(h).Exists(); !done { // Formats 1 to 6 left no notes.
		folder = store.Top(h)
	}
	names, err := folder.List()
	for _, name := range names {
		if session, idErr := IDOf(h, sessionOfNote(name)); idErr == nil {
			sessions = append(sessions, session)
		} else if !errors.Is(idErr, wire.ErrInvalid) {
			return nil, idErr
		}
	}
	return slices.Compact(sessions), err
}

// ForgetClosed drops the notes of the sessions that have no open run. Those in open are not asked about.
func ForgetClosed(ctx context.Context, r runs.Client, open []skeptype.ID) error {
	return forgetRuns(r.Home, func(session skeptype.ID) bool {
		if slices.Contains(open, session) {
			return false
		}
		isOpen, err := r.IsOpen(ctx, session)
		return !isOpen && err == nil
	})
}

func forgetRuns(h home.Home, isOver func(session skeptype.ID) bool) error {
	names, err := begunFolder(h).List()
	for _, name := range names {
		if isOver(sessionOfNote(name)) {
			err = errors.Join(err, begunFolder(h).At(name).Remove())
		}
	}
	return err
}
