package cron

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// A cron keeps the records of its last fires. Of the others it keeps only the times, in a file for each day, so that a
// backfill runs none of them again.

const keptRuns = 100

func (cs Crons) forgottenFile(id skeptype.CronID, day time.Time) string {
	return cs.file(id, "forgotten", day.UTC().Format(time.DateOnly))
}

func (cs Crons) wasForgotten(occurrence wire.Occurrence) (bool, error) {
	times, _, err := disk.ReadJSON[[]int64](cs.forgottenFile(occurrence.Cron, occurrence.Time))
	return slices.Contains(times, occurrence.Time.Unix()), err
}

// forgetOldestFires goes by when they ran, so that a backfill's results stay. So does the latest, which the next is told of.
func (cs Crons) forgetOldestFires(ctx context.Context, id skeptype.CronID) error {
	return cs.locked(ctx, id, func() error {
		names, err := cs.fireNames(id)
		if len(names) <= keptRuns {
			return err
		}
		var fires []fireRecord
		for _, name := range names[:len(names)-1] {
			fire, _, _ := cs.readFire(id, name) // A damaged one goes first.
			if at, isFire := timeOf(id, skeptype.ID(name)); isFire {
				fires = append(fires, fireRecord{Time: at, Started: fire.Started})
			}
		}
		slices.SortFunc(fires, func(a, b fireRecord) int { return a.Started.Compare(b.Started) })
		for _, fire := range fires[:max(len(fires)+1-keptRuns, 0)] {
			err = errors.Join(err, cs.forget(id, fire.Time))
		}
		return err
	})
}

func (cs Crons) forget(id skeptype.CronID, at time.Time) error {
	times, _, err := disk.ReadJSON[[]int64](cs.forgottenFile(id, at))
	if err == nil {
		err = disk.WriteJSON(cs.forgottenFile(id, at), append(times, at.Unix()))
	}
	if err != nil {
		return err
	}
	return disk.Remove(cs.fireFile(id, at))
}
