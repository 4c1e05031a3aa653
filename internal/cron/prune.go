package cron

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/removal"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// longestPruning leaves the rest of a backlog to later fires. A fire that is still open makes the next be skipped.
const longestPruning = 10 * time.Second

// Prune removes the sessions of all but a cron's newest fires, as far as they are done with.
// What goes wrong becomes a warning on the fire that asks, and is tried again by the next.
func (cs Crons) Prune(ctx context.Context, fire wire.Fire) error {
	err := cs.prune(ctx, fire.Cron, fire.KeepRuns)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return cs.changeFire(fire.Occurrence, func(record *fireRecord) {
		record.Warning = "pruning older fires failed: " + text.OneLine(err.Error(), 500)
	})
}

func (cs Crons) prune(ctx context.Context, id skeptype.CronID, kept int) error {
	began := time.Now()
	c, err := cs.Read(id)
	if errors.Is(err, wire.ErrInvalid) {
		return nil // A deleted cron's sessions stay.
	}
	isOther := func(root skeptype.ID) bool { _, isFire := timeOf(id, root); return !isFire }
	interrupted, removalsErr := session.Removals(cs.Home)
	roots, rootsErr := store.Roots(cs.Home)
	if err = errors.Join(err, removalsErr, rootsErr); err != nil {
		return err
	}
	for _, begun := range interrupted {
		if !isOther(begun.ID) {
			err = errors.Join(err, removal.Remove(ctx, cs.Connection(), begun.ID))
		}
	}
	roots = slices.DeleteFunc(roots, isOther)
	for _, root := range slices.Backward(roots[:max(len(roots)-kept, 0)]) {
		if time.Since(began) < longestPruning && cs.mayPrune(c, root) {
			err = errors.Join(err, cs.pruneFire(ctx, id, root))
		}
	}
	return err
}

// mayPrune asks Temporal nothing, since the fires that stay are looked at again and again.
func (cs Crons) mayPrune(c Cron, root skeptype.ID) bool {
	owner, _, _ := session.RecordFile(cs.Home, root).Read()
	record, _, _ := runs.RecordFile(cs.Home, root).Read()
	if owner.Cron != c.ID || owner.Created.Before(c.When.Created) || record.FinalOutcome().Status != skeptype.Completed {
		return false
	}
	// A person who has gone on with a fire that had completed has made its conversation their own.
	first, _ := session.TurnOf(cs.Home, root, wire.FireMessage)
	return record.Launches <= 1 || first.Status != skeptype.Completed
}

func (cs Crons) pruneFire(ctx context.Context, id skeptype.CronID, root skeptype.ID) error {
	removed, err := removal.PruneIfDone(ctx, cs.Client, root)
	if !removed || err != nil {
		return err
	}
	at, _ := timeOf(id, root)
	return cs.Forget(ctx, skeptype.ID(fireWorkflow(id)+"-"+at.Format(time.RFC3339))) // So Temporal names a Schedule's runs.
}
