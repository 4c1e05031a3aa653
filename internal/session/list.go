package session

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Selection picks some sessions. Its zero value picks all.
type Selection struct {
	// Limit is how many, at most. Zero means no limit.
	Limit int
	// Dir picks those of one directory but for the fires of crons, and puts first the one that was last given work.
	Dir string
	// WithSwarms, with Dir, picks instead all those of the directory that have a swarm or a pipeline, newest first.
	WithSwarms bool
	// OnlyChats leaves out those that only scripts have used.
	OnlyChats bool
	// Search picks those that have some text in their title, prompts or replies, whatever its case.
	Search string
}

// List reports on sessions, newest first. It reads no others. One that is half removed is listed as damaged.
func List(ctx context.Context, conn runs.Connection, selection Selection) ([]skeptype.Session, error) {
	listed, filter := []skeptype.Session{}, newFilter(conn, selection)
	for root, err := range selection.candidates(conn.Home) {
		if err != nil {
			return nil, err
		}
		if wanted, err := filter.passes(ctx, root); err != nil {
			return nil, err
		} else if !wanted {
			continue
		}
		report, err := runs.Get(ctx, conn, func(r runs.Client) (skeptype.Session, error) { return Status(ctx, r, root) })
		if errors.Is(err, wire.ErrInvalid) && !Exists(conn.Home, root) {
			continue // It is half made, or half removed.
		} else if err != nil {
			return nil, err
		}
		if selection.picks(report) {
			listed = append(listed, report)
		}
		if selection.Limit > 0 && len(listed) == selection.Limit {
			break
		}
	}
	if selection.Dir != "" && len(listed) == 0 && enterAliases(conn.Home, selection.Dir) {
		return List(ctx, conn, selection)
	} else if selection.Dir != "" {
		return listed, nil
	}
	slices.SortStableFunc(listed, func(a, b skeptype.Session) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return selection.withHalfRemoved(conn.Home, listed)
}

func (s Selection) withHalfRemoved(h home.Home, listed []skeptype.Session) ([]skeptype.Session, error) {
	if s.OnlyChats || s.Search != "" {
		return listed, nil
	}
	removals, err := Removals(h)
	for _, removal := range removals {
		if !Exists(h, removal.Session) && (s.Limit == 0 || len(listed) < s.Limit) {
			damage := fmt.Sprint(CheckNotRemoved(h, removal.ID))
			listed = append(listed, skeptype.Session{SessionID: removal.Session, Status: skeptype.Idle, Damage: damage})
		}
	}
	return listed, err
}

// candidates yields the roots that may be picked. Only a list of all goes by the store itself, and not by the index.
func (s Selection) candidates(h home.Home) iter.Seq2[skeptype.ID, error] {
	var roots []skeptype.ID
	var err error
	if s == (Selection{}) {
		roots, err = store.Roots(h)
	} else if err = CompleteIndex(h); err == nil {
		return s.timeline(h).newestFirst()
	}
	return func(yield func(skeptype.ID, error) bool) {
		for _, root := range roots {
			if !yield(root, nil) {
				return
			}
		}
		if err != nil {
			yield("", err)
		}
	}
}

func (s Selection) timeline(h home.Home) timeline {
	switch {
	case s.Dir == "":
		return byCreation(h)
	case s.WithSwarms:
		return withSwarms(h, s.Dir)
	}
	return byUse(h, s.Dir)
}

// picks looks again at what the index has said, since a session may have moved, or its id been used anew.
func (s Selection) picks(report skeptype.Session) bool {
	if s.Dir == "" {
		return true
	}
	isWanted := s.WithSwarms && len(report.Swarms)+len(report.Pipelines) > 0 || !s.WithSwarms && report.CronID == ""
	return isWanted && isSameDir(report.Cwd, s.Dir)
}
