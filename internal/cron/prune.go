package cron

import (
	"context"
	"errors"
	"slices"
	"strings"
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
		record.Warning = strings.TrimSpace(record.Warning + "\npruning older fires failed: " + text.OneLine(err.Error(), 500))
	})
}

func (cs Crons) prune(ctx context.Context, id skeptype.CronID, kept int) error {
	began := time.Now()
	c, err := cs.Read(id)
	if errors.Is(err, wire.ErrInvalid) {
		return nil // A deleted cron's sessions stay.
	}
	interrupted, removalsErr := session.Removals(cs.Home)
	fires, firesErr := cs.sessionsOf(c)
	if err = errors.Join(err, removalsErr, firesErr); err != nil {
		return err
	}
	for _, begun := range interrupted {
		if _, isFire := timeOf(id, begun.ID); isFire {
			err = errors.Join(err, removal.Remove(ctx, cs.Connection(), begun.ID))
		}
	}
	for _, fire := range fires[min(kept, len(fires)):] {
		if root := wire.Root(fire.ID); time.Since(began) < longestPruning && cs.mayPrune(root) {
			err = errors.Join(err, cs.pruneFire(ctx, id, root))
		}
	}
	return err
}

// sessionsOf lists those of a cron's fires, with the one that ran last first. A backfill's are among the newest.
func (cs Crons) sessionsOf(c Cron) (fires []session.Record, _ error) {
	roots, err := store.Roots(cs.Home)
	for _, root := range roots {
		if _, isFire := timeOf(c.ID, root); !isFire {
			continue
		}
		// An earlier cron may have had the same id.
		if fire, _, _ := session.RecordFile(cs.Home, root).Read(); fire.Cron == c.ID && !fire.Created.Before(c.When.Created) {
			fires = append(fires, fire)
		}
	}
	slices.SortFunc(fires, func(a, b session.Record) int { return b.Created.Compare(a.Created) })
	return fires, err
}

// mayPrune asks Temporal nothing, since the fires that stay are looked at again and again.
// A person who has resumed a fire, or written to it, has made it their own.
func (cs Crons) mayPrune(root skeptype.ID) bool {
	record, _, _ := runs.RecordFile(cs.Home, root).Read()
	if record.Launches > 1 || record.FinalOutcome().Status != skeptype.Completed {
		return false
	}
	answered, err := session.CountAnswered(cs.Home, root)
	return err == nil && answered <= 1
}

func (cs Crons) pruneFire(ctx context.Context, id skeptype.CronID, root skeptype.ID) error {
	at, _ := timeOf(id, root)
	workflow := skeptype.ID(fireWorkflow(id) + "-" + at.Format(time.RFC3339)) // So Temporal names a Schedule's runs.
	// An open one has yet to read its session's result.
	if open, err := cs.IsOpen(ctx, workflow); open || err != nil {
		return err
	}
	removed, err := removal.PruneIfDone(ctx, cs.Client, root)
	if !removed || err != nil {
		return err
	}
	return cs.Forget(ctx, workflow)
}
