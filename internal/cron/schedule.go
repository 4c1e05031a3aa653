package cron

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/schedule/v1"
	service "go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

// A spec is made anew so often, in case the laws of its zone have changed.
const refreshEvery = 7 * 24 * time.Hour

// sync makes the Schedule say what the record does. A pause always stands, and so does an operator's edit or deletion,
// unless the cron's times have been changed since. The caller holds the lock.
func (cs Crons) sync(ctx context.Context, c Cron) error {
	series, err := recur.New(c.When)
	if err != nil {
		return err
	}
	now := time.Now()
	from := now
	if c.isPending() {
		from = c.Changed
	}
	times := timetableOf(series, from)
	seen, isWritten, err := cs.put(ctx, c, times)
	if err == nil && isWritten && c.isPending() && !seen.Paused && !seen.isEdited() {
		err = cs.catchUp(ctx, seen, series)
	}
	if err != nil {
		return err
	}
	// The record takes no pause from an operator, since it would not hear of that one's end.
	c.Paused = c.Paused && seen.Paused
	c.IsStamped, c.ScheduleValidUntil = true, now.Add(refreshEvery)
	if !times.horizon.IsZero() {
		c.ScheduleValidUntil = now.Add(min(refreshEvery, times.horizon.Sub(now)/2))
	}
	return cs.write(c)
}

// put returns the Schedule once that has dealt with the change. Temporal drops an update without a word if an operator
// has got in before it, so it is then made again.
func (cs Crons) put(ctx context.Context, c Cron, times timetable) (_ observed, isWritten bool, _ error) {
	var wanted *schedule.Schedule
	for {
		seen, err := cs.observe(ctx, listed{Cron: c})
		if err != nil || wanted != nil && inputOf(seen.found.GetSchedule()).Written.Equal(inputOf(wanted).Written) {
			return seen, err == nil, err
		}
		wanted = seen.withChange(c.schedule(cs.Home.Queue(), times))
		switch {
		case wanted == nil:
			return seen, false, nil
		case seen.isMissing:
			_, err = cs.Temporal.WorkflowService().CreateSchedule(ctx, &service.CreateScheduleRequest{
				Namespace: cs.Home.Namespace(), ScheduleId: string(c.ID), Schedule: wanted, RequestId: rand.Text(),
			})
		default:
			_, err = cs.Temporal.WorkflowService().UpdateSchedule(ctx, &service.UpdateScheduleRequest{
				Namespace: cs.Home.Namespace(), ScheduleId: string(c.ID), Schedule: wanted, RequestId: rand.Text(),
				ConflictToken: seen.found.GetConflictToken(),
			})
		}
		if err != nil {
			return seen, false, err
		}
	}
}

// withChange is the record's Schedule, with what stands of an operator's doing. It is nil if nothing is to be written.
func (o observed) withChange(own *schedule.Schedule) *schedule.Schedule {
	found := o.found.GetSchedule()
	own.State.Paused, own.State.Notes = o.Paused, cmp.Or(o.pauseNote(), own.State.Notes)
	switch {
	case o.isTaken:
		return nil
	case o.replacesSchedule(), !o.isMissing && !o.isEdited():
		return own
	case o.isMissing, !o.isPending():
		return nil
	}
	edited := proto.CloneOf(found)
	fire, ownFire := edited.GetAction().GetStartWorkflow(), own.GetAction().GetStartWorkflow()
	fire.Input, fire.UserMetadata = ownFire.GetInput(), ownFire.GetUserMetadata()
	return edited
}

// pauseNote is an operator's reason for a pause, if there is one.
func (o observed) pauseNote() string {
	found := o.found.GetSchedule()
	input := inputOf(found)
	written := Cron{When: recur.Definition{Rule: input.Rule, At: input.At, Zone: input.Zone}}
	if note := found.GetState().GetNotes(); o.Paused && note != o.note() && note != written.note() {
		return note
	}
	return ""
}

// catchUp fires what fell due between a change and Temporal's taking it up, which Temporal would pass over.
func (cs Crons) catchUp(ctx context.Context, c observed, series *recur.Series) error {
	info := c.found.GetInfo()
	from, takenUp := c.Changed, info.GetCreateTime().AsTime()
	if updated := info.GetUpdateTime().AsTime(); updated.After(takenUp) {
		takenUp = updated
	}
	if c.Missed == skeptype.MissedSkip && time.Since(from) > lateness {
		from = time.Now().Add(-lateness)
	}
	if due := series.Next(from, 1); len(due) == 0 || due[0].After(takenUp) {
		return nil
	}
	return cs.patch(ctx, c.ID, c.Changed.String(),
		&schedule.SchedulePatch{BackfillRequest: []*schedule.BackfillRequest{{
			StartTime: timestamppb.New(from), EndTime: timestamppb.New(takenUp),
		}}})
}

func (cs Crons) patch(ctx context.Context, id skeptype.CronID, key string, patch *schedule.SchedulePatch) error {
	_, err := cs.Temporal.WorkflowService().PatchSchedule(ctx, &service.PatchScheduleRequest{
		Namespace: cs.Home.Namespace(), ScheduleId: string(id), Patch: patch, RequestId: string(wire.HashOf(key)),
	})
	return err
}

func (cs Crons) deleteSchedule(ctx context.Context, id skeptype.CronID) error {
	_, err := cs.Temporal.WorkflowService().DeleteSchedule(ctx, &service.DeleteScheduleRequest{
		Namespace: cs.Home.Namespace(), ScheduleId: string(id),
	})
	return runs.IgnoreNotFound(err)
}

// Maintain brings each Schedule up to date that needs it: after a crash half way through a change, or as its spec grows
// old. It also reports fires that were terminated, and in a cluster shares the crons that the store lacks.
func (cs Crons) Maintain(ctx context.Context) error {
	all, err := cs.All()
	var shared []string
	if cs.Home.External() {
		shared, _ = cs.sharedFolder().List() // If the store is down, sharing says so.
	}
	for _, each := range all {
		if !slices.Contains(shared, string(each.ID)) {
			err = errors.Join(err, cs.shareAgain(ctx, each.ID))
		}
		err = errors.Join(err, cs.concludeTerminated(ctx, each))
		if !each.needsSync() {
			continue
		}
		err = errors.Join(err, cs.locked(ctx, each.ID, func() error {
			if c, err := cs.Read(each.ID); err == nil && c.needsSync() {
				return cs.sync(ctx, c)
			}
			return nil
		}))
	}
	return err
}

// needsSync is true of a paused cron too, since an operator may unpause its Schedule.
func (c Cron) needsSync() bool {
	return c.isPending() || (!c.IsStamped || time.Now().After(c.ScheduleValidUntil)) && c.hasTimesLeft()
}
