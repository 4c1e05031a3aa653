package cron

import (
	"context"
	"crypto/rand"
	"time"

	"go.temporal.io/api/schedule/v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// control runs a command on a cron of any host, under the lock.
func (cs Crons) control(ctx context.Context, id skeptype.CronID, command func(observed) error) error {
	return cs.locked(ctx, id, func() error {
		seen, err := cs.findAndObserve(ctx, id)
		if err != nil {
			return err
		}
		return command(seen)
	})
}

// Pause pauses a cron, or with false resumes it. A resume also brings a deleted Schedule back.
func (cs Crons) Pause(ctx context.Context, id skeptype.CronID, paused bool) error {
	return cs.control(ctx, id, func(seen observed) error {
		patch := &schedule.SchedulePatch{Unpause: seen.note()}
		if paused {
			patch = &schedule.SchedulePatch{Pause: seen.note()}
		}
		if !seen.isMissing && seen.Paused != paused {
			if err := cs.patch(ctx, id, rand.Text(), patch); err != nil {
				return err
			}
		}
		seen.Paused = paused
		switch {
		case seen.isGone() && !paused:
			return cs.restore(ctx, seen)
		case seen.Host != "":
			return nil
		}
		return cs.write(seen.Cron)
	})
}

// Restore makes a cron's Schedule anew from its record, in the place of one that an operator has edited or deleted.
func (cs Crons) Restore(ctx context.Context, id skeptype.CronID) error {
	return cs.control(ctx, id, func(seen observed) error { return cs.restore(ctx, seen) })
}

func (cs Crons) restore(ctx context.Context, seen observed) error {
	if seen.Host != "" {
		return errElsewhere(seen.listed)
	}
	c := seen.Cron
	c.Changed, c.ScheduleValidUntil, c.KeepsTimes = time.Now(), time.Time{}, false
	if err := cs.write(c); err != nil {
		return err
	}
	return cs.sync(ctx, c)
}

// Trigger fires a cron now, paused or finished though it may be, once for each time that is given.
func (cs Crons) Trigger(ctx context.Context, id skeptype.CronID, at time.Time) error {
	return cs.control(ctx, id, func(seen observed) (err error) {
		switch {
		case seen.isGone():
			err = wire.Invalidf("%s", seen.goneWarning())
		case seen.isMissing && seen.replacesSchedule() && seen.Host == "":
			err = cs.sync(ctx, seen.Cron)
		case seen.isMissing:
			err = cs.restore(ctx, seen)
		}
		if err != nil {
			return err
		}
		return cs.patch(ctx, id, at.String(), &schedule.SchedulePatch{
			TriggerImmediately: &schedule.TriggerImmediatelyRequest{ScheduledTime: timestamppb.New(at)},
		})
	})
}
