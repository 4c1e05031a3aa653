package removal

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/inspect"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// Prune removes the sessions that have been idle for a length of time. Unless evenResumable is set, it spares those
// that can be resumed, are damaged, or have files in a worktree that git ignores. It first finishes any removal
// that was interrupted.
func Prune(
	ctx context.Context, conn runs.Connection, olderThan time.Duration, evenResumable bool,
) (removed, spared []skeptype.ID, err error) {
	var failures error // One session's failure holds up no other.
	remove := func(id skeptype.ID) {
		if err := removeUntidily(ctx, conn, id); err != nil {
			failures = errors.Join(failures, err)
		} else {
			removed = append(removed, id)
		}
	}
	interrupted, err := session.Removals(conn.Home)
	if err != nil {
		return nil, nil, err
	}
	for _, removal := range interrupted {
		remove(removal.ID)
	}
	reports, err := session.List(ctx, conn, session.Selection{})
	if err != nil {
		return removed, nil, errors.Join(failures, err)
	}
	for _, report := range reports {
		since, err := runs.Get(ctx, conn, func(r runs.Client) (time.Time, error) { return idleSince(ctx, r, report) })
		if err != nil {
			return removed, spared, err
		}
		if since.IsZero() || time.Since(since) < olderThan {
			continue
		}
		id := wire.Root(report.SessionID)
		switch unfinished, err := isUnfinished(ctx, conn, report); {
		case err != nil:
			failures = errors.Join(failures, err)
		case unfinished && !evenResumable:
			spared = append(spared, id)
		default:
			remove(id)
		}
	}
	return removed, spared, errors.Join(failures, snapshot.Tidy(ctx, conn.Home))
}

// PruneIfDone removes one session, unless it is at work, has a notification on its way, or would be spared by Prune.
func PruneIfDone(ctx context.Context, r runs.Client, id skeptype.ID) (removed bool, _ error) {
	report, err := session.Status(ctx, r, id)
	if err != nil || slices.ContainsFunc(report.Notifications, func(n skeptype.Notification) bool { return !n.Status.Ended() }) {
		return false, err
	}
	if since, err := idleSince(ctx, r, report); since.IsZero() || err != nil {
		return false, err
	}
	if unfinished, err := isUnfinished(ctx, r.Connection(), report); unfinished || err != nil {
		return false, err
	}
	return true, removeUntidily(ctx, r.Connection(), id)
}

// idleSince is zero for a session that is at work, or that has a service running.
func idleSince(ctx context.Context, r runs.Client, report skeptype.Session) (time.Time, error) {
	closed, err := r.ClosedAt(ctx, report.SessionID)
	if err != nil || !closed.IsZero() || report.Status != skeptype.Idle {
		return closed, err
	}
	if open, err := r.IsOpen(ctx, report.SessionID); open || err != nil {
		return time.Time{}, err
	}
	// Temporal no longer has its history, so go by when it was last given work or showed progress.
	progress, _ := runs.ProgressFile(r.Home, report.SessionID).Read()
	return slices.MaxFunc([]time.Time{report.UpdatedAt, progress.Since}, time.Time.Compare), nil
}

func isUnfinished(ctx context.Context, conn runs.Connection, report skeptype.Session) (bool, error) {
	if report.Damage != "" || len(WithIgnoredFiles(conn.Home, wire.Root(report.SessionID))) > 0 {
		return true, nil
	}
	for _, id := range slices.Concat(report.Agents, report.Swarms, report.Pipelines, []skeptype.ID{report.SessionID}) {
		found, err := inspect.Status(ctx, conn, id, 0)
		if err != nil || isResumable(found) {
			return err == nil, err
		}
	}
	return false, nil
}

func isResumable(found skeptype.Report) bool {
	switch {
	case found.Agent != nil:
		return found.Agent.Status != skeptype.Completed
	case found.Pipeline != nil:
		return !pipeline.IsFinished(*found.Pipeline)
	case found.Swarm != nil:
		return found.Swarm.Status != skeptype.Completed || found.Swarm.ResumeHint != "" || found.Swarm.Remaining > 0
	}
	return found.Session.LastTurn != nil && found.Session.LastTurn.Status != skeptype.Completed
}
