package client

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
)

// PruneOptions picks the sessions to remove.
type PruneOptions struct {
	// OlderThan is how long a session must have been idle.
	OlderThan time.Duration
	// Resumable also removes those with a turn, agent or swarm that did not complete.
	Resumable bool
}

// Prune removes old sessions and swarms, and lists those that it spared because they can be resumed, are damaged, or
// have files in a worktree that git ignores. It also finishes any removal that was interrupted.
func (c *Client) Prune(ctx context.Context, options PruneOptions) (removed, spared []ID, err error) {
	var failures error // one session's holds up no other
	remove := func(id ID) {
		err := c.Remove(ctx, id)
		failures = errors.Join(failures, err)
		if err == nil {
			removed = append(removed, id)
		}
	}
	interrupted, err := c.stored().Orders().Removals()
	if err != nil {
		return nil, nil, err
	}
	for _, removal := range interrupted {
		remove(removal.ID)
	}
	sessions, err := c.List(ctx)
	if err != nil {
		return removed, nil, errors.Join(failures, err)
	}
	for _, session := range sessions {
		closed, err := ask(ctx, c, func(l runs.Ledger) (time.Time, error) { return l.ClosedAt(ctx, session.SessionID) })
		if err != nil {
			return removed, spared, err
		}
		if closed.IsZero() && session.Status == Idle { // Temporal no longer has its history
			closed = c.lastSign(session)
		}
		if closed.IsZero() || time.Since(closed) < options.OlderThan {
			continue
		}
		id := wire.Root(session.SessionID)
		switch unfinished, err := c.unfinished(ctx, session); {
		case err != nil:
			failures = errors.Join(failures, err)
		case unfinished && !options.Resumable:
			spared = append(spared, id)
		default:
			remove(id)
		}
	}
	return removed, spared, failures
}

// lastSign is when a session was last given work, or last reported on it.
func (c *Client) lastSign(session Session) time.Time {
	progress, _ := c.stored().Store(session.SessionID).Progress(session.SessionID).Read()
	return slices.MaxFunc([]time.Time{session.UpdatedAt, progress.Since}, time.Time.Compare)
}

func (c *Client) unfinished(ctx context.Context, session Session) (bool, error) {
	everyAgent := func(ID) bool { return true }
	if session.Damage != "" || len(worktree.Git{Env: os.Environ()}.WithIgnored(c.home.Worktrees(session.SessionID), everyAgent)) > 0 {
		return true, nil
	}
	for _, id := range append(append(session.Agents, session.Swarms...), session.SessionID) {
		found, err := c.Status(ctx, id)
		switch {
		case err != nil:
			return false, err
		case found.Agent != nil && found.Agent.Status != Completed,
			found.Swarm != nil && (found.Swarm.Status != Completed || found.Swarm.ResumeHint != "" || found.Swarm.Remaining > 0),
			found.Session != nil && found.Session.LastTurn != nil && found.Session.LastTurn.Status != Completed:
			return true, nil
		}
	}
	return false, nil
}
