package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Interrupt ends a session's turn, with the children that the turn waits for.
func Interrupt(ctx context.Context, r runs.Client, id skeptype.ID) error {
	at, _ := conversation.Checkpoint(ctx, r, id) // Without it, the signal ends whichever turn there is.
	if at.Turn != nil {
		_ = runs.AddStop(r.Home, runs.StopRecord{ID: id, Turn: at.Turn.ID()}) // Without it, the stop is only slower.
	}
	return runs.IgnoreNotFound(r.Temporal.SignalWorkflow(ctx, string(id), "", wire.SignalInterrupt, at.Turn.ID()))
}

// StopAll stops every session and swarm that is at work, and lists them. Crons stay scheduled.
func StopAll(ctx context.Context, conn runs.Connection) (stopped []skeptype.ID, err error) {
	sessions, err := mayBeOpen(conn.Home)
	if err != nil {
		return nil, err
	}
	conn.StopBeforeEngineStarts(sessions...)
	stopped = []skeptype.ID{}
	err = conn.Do(ctx, func(r runs.Client) error {
		// Temporal's list may be behind, so it only decides which are stopped first.
		listed, _ := r.List(ctx, fmt.Sprintf("%s AND WorkflowType = '%s'", runs.QueryOpen, wire.KindSession))
		first := runs.IDs(listed)
		rest := slices.DeleteFunc(slices.Clone(sessions), func(session skeptype.ID) bool {
			return slices.Contains(first, session)
		})
		open, err := r.StopOpen(ctx, slices.Concat(first, rest)...)
		for _, session := range open {
			stopped = append(stopped, wire.Root(session))
		}
		return cmp.Or(err, r.EndOrphanedCommands(ctx, ""))
	})
	slices.Sort(stopped)
	return slices.Compact(stopped), err
}
