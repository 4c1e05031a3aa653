package cron

import (
	"cmp"
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/schedule/v1"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

// backfillReach is how far into the past a spec goes. Temporal fires none of those times by itself.
const backfillReach = 31 * 24 * time.Hour

// timetable is the times that a Schedule holds.
type timetable struct {
	spec  *schedule.ScheduleSpec
	first time.Time // zero if it has none
	// horizon is the last, if the rule has more than a spec can hold.
	horizon time.Time
}

// timetableOf leaves out the past if that would take up most of a spec.
func timetableOf(series *recur.Series, now time.Time) timetable {
	beginningAt := func(from time.Time) (times timetable) {
		times.spec, times.horizon = schedules.Spec(series, from)
		for _, first := range series.Next(from, 1) {
			times.first = first
		}
		return times
	}
	if times := beginningAt(now.Add(-backfillReach)); times.horizon.IsZero() || times.horizon.Sub(now) > backfillReach {
		return times
	}
	return beginningAt(now)
}

// CheckBackfill refuses a backfill of a cron of which Temporal would pass over a part without a word.
func (cs Crons) CheckBackfill(ctx context.Context, id skeptype.CronID, asked *schedule.BackfillRequest) error {
	seen, err := cs.describe(ctx, listed{Cron: Cron{ID: id}})
	return cmp.Or(err, seen.checkBackfill(asked))
}

func (o observed) checkBackfill(asked *schedule.BackfillRequest) error {
	found := o.found.GetSchedule()
	first := inputOf(found).BackfillFrom
	switch {
	case first.IsZero():
		return nil
	case asked.GetEndTime().AsTime().After(time.Now()):
		return wire.Invalidf("skep backfills only the past, since a later time will have its own fire. End it earlier, or use Trigger.")
	case first.After(time.Now()) && !o.isEdited():
		return wire.Invalidf("skep cannot backfill this cron, since its Schedule holds no past time. Use Trigger.")
	case asked.GetStartTime().AsTime().Before(first) && !o.isEdited():
		return wire.Invalidf("skep cannot backfill from so early, since this Schedule holds no time before %s. "+
			"Start there or later, or use Trigger.", first.UTC().Format("2006-01-02 15:04:05 MST"))
	case cmp.Or(asked.GetOverlapPolicy(), found.GetPolicies().GetOverlapPolicy()) == enums.SCHEDULE_OVERLAP_POLICY_SKIP:
		return wire.Invalidf("With Skip, only the first of these times would fire. Choose Buffer All.")
	}
	return nil
}
