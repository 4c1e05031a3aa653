package cron

import (
	"context"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

const nextTimes = 5

// Report describes a cron, without its past.
func (c Cron) Report() (skeptype.Cron, error) {
	series, err := recur.New(c.When)
	if err != nil {
		return skeptype.Cron{}, err
	}
	inZone := func(t time.Time) *time.Time {
		if t.IsZero() {
			return nil
		}
		return new(t.In(series.Zone))
	}
	described := skeptype.Cron{
		ID: c.ID, Prompt: c.Prompt, ScheduleType: skeptype.Recurring, ScheduledAt: inZone(series.At),
		RRule:     c.When.Rule,
		ValidFrom: inZone(series.ValidFrom), ValidUntil: inZone(series.ValidUntil), Timezone: c.When.Zone,
		Notify: append([]skeptype.Channel{}, c.Policy.Notify...), Status: skeptype.CronActive,
		Next:   series.Next(time.Now(), nextTimes),
		Missed: c.Missed, TimeoutMS: c.Timeout.Milliseconds(), Cwd: c.Dir, Model: c.Policy.Model,
		Permission: c.Policy.Mode, Effort: c.Policy.Effort, Tier: c.Policy.Tier,
		Budget:    max(c.Policy.Budget.SessionMoney, 0),
		CreatedAt: c.When.Created.In(series.Zone).Truncate(time.Second), CreatedBy: c.Creator,
	}
	if c.When.Rule == "" {
		described.ScheduleType = skeptype.Once
	}
	if len(described.Next) == 0 {
		described.Status = skeptype.CronFinished
	} else if c.Paused {
		described.Status = skeptype.CronPaused
	}
	return described, nil
}

// List describes every cron, oldest first.
func (cs Crons) List() ([]skeptype.Cron, error) {
	all, unreadable := cs.All()
	described := make([]skeptype.Cron, len(all))
	for i, c := range all {
		var err error
		described[i], err = c.Report()
		if err != nil {
			return nil, err
		}
	}
	return described, unreadable
}

// Show describes a cron with its past runs, newest first.
func (cs Crons) Show(ctx context.Context, id skeptype.CronID) (shown skeptype.CronHistory, err error) {
	c, err := cs.Read(id)
	if err != nil {
		return shown, err
	}
	shown.Cron, err = c.Report()
	if err != nil {
		return shown, err
	}
	info, err := cs.describe(ctx, id)
	if err != nil {
		return shown, err
	}
	shown.Skipped = info.GetOverlapSkipped() + info.GetMissedCatchupWindow() + info.GetBufferDropped()
	shown.Runs = []skeptype.CronRun{}
	sessions, err := disk.List(cs.file(id, runsFolder))
	for _, sessionID := range slices.Backward(sessions) {
		past, err := cs.pastRun(ctx, id, skeptype.ID(sessionID), shown.CreatedAt.Location())
		if err != nil {
			return shown, err
		}
		shown.Runs = append(shown.Runs, past)
	}
	return shown, err
}

func (cs Crons) pastRun(
	ctx context.Context, id skeptype.CronID, sessionID skeptype.ID, zone *time.Location,
) (skeptype.CronRun, error) {
	stored, _, err := disk.ReadJSON[fireRecord](cs.file(id, runsFolder, string(sessionID)))
	past := skeptype.CronRun{
		SessionID: sessionID, ScheduledAt: stored.Time.In(zone), StartedAt: stored.Started.In(zone),
		Status: stored.Status, Output: stored.Output, Error: stored.Error,
	}
	if err == nil && past.Status == skeptype.Running {
		var open bool
		open, err = cs.IsOpen(ctx, stored.Workflow)
		if !open {
			// It has ended since it was read, or else it was terminated.
			stored, _, _ = disk.ReadJSON[fireRecord](cs.file(id, runsFolder, string(sessionID)))
			past.Status = stored.Status
			past.Output = stored.Output
			past.Error = stored.Error
			if past.Status == skeptype.Running {
				past.Status, past.Error = skeptype.Aborted, runs.Terminated
			}
		}
	}
	past.Notifications, _ = session.Notifications(cs.Home, sessionID)
	return past, err
}
