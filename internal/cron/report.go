package cron

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

const nextTimes = 5

// report describes a cron, without its past.
func (o observed) report() (skeptype.Cron, error) {
	series, err := recur.New(o.When)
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
		ID: o.ID, Prompt: o.Prompt, Pipeline: o.Pipeline.Path, Verify: o.Verify, Schema: o.Schema,
		ScheduleType: skeptype.Recurring, ScheduledAt: inZone(series.At), RRule: o.When.Rule,
		ValidFrom: inZone(series.ValidFrom), ValidUntil: inZone(series.ValidUntil), Timezone: o.When.Zone,
		Notify: append([]skeptype.Channel{}, o.Policy.Notify...), NotifyOn: cmp.Or(o.NotifyOn, skeptype.NotifyAlways),
		KeepRuns: o.KeepRuns, Status: skeptype.CronActive, Note: o.pauseNote(), ScheduleEdited: o.isEdited(), Host: o.Host,
		Next: series.Next(time.Now(), nextTimes), Missed: o.Missed, TimeoutMS: o.Timeout.Milliseconds(),
		Cwd: o.Dir, Model: o.Policy.Model, Permission: o.Policy.Mode, Effort: o.Policy.Effort, Tier: o.Policy.Tier,
		Budget:    max(o.Policy.Budget.SessionMoney, 0),
		CreatedAt: o.When.Created.In(series.Zone).Truncate(time.Second), CreatedBy: o.Creator,
	}
	if o.When.Rule == "" {
		described.ScheduleType = skeptype.Once
	}
	if described.ScheduleEdited {
		described.Next, described.Warnings = []time.Time{}, []string{o.editedWarning()}
		for _, next := range o.nextOfSchedule() {
			described.Next = append(described.Next, next.In(series.Zone))
		}
		described.Next = described.Next[:min(len(described.Next), nextTimes)]
	}
	switch {
	case len(described.Next) == 0:
		described.Status = skeptype.CronFinished
	case o.isGone():
		described.Status, described.Next, described.Warnings = skeptype.CronUnscheduled, []time.Time{}, []string{o.goneWarning()}
	case o.Paused:
		described.Status = skeptype.CronPaused
	}
	return described, nil
}

func (o observed) goneWarning() string {
	if o.isTaken {
		return fmt.Sprintf("Cron %s was deleted from another machine, and its id has since gone to a new cron. "+
			"This one does not fire: delete it here, and create it under another id.", o.ID)
	}
	return fmt.Sprintf(`The Schedule of cron %s is gone from Temporal, so it does not fire. %s brings it back.`,
		o.ID, o.restoreCommand())
}

func (o observed) editedWarning() string {
	return fmt.Sprintf("The Schedule of cron %s has been edited in Temporal. It fires by that Schedule's times and policies, "+
		"and not by its own rule. A rule or a prompt that was changed in the Schedule's input is not followed. "+
		"%s takes the edit back.", o.ID, o.restoreCommand())
}

func (o observed) restoreCommand() string {
	command := fmt.Sprintf(`"skep cron restore %s"`, o.ID)
	if o.Host != "" {
		command += " on " + o.Host
	}
	return command
}

func (cs Crons) reportWithLastRun(ctx context.Context, seen observed) (skeptype.Cron, error) {
	described, err := seen.report()
	if err == nil && seen.Last != nil {
		var last skeptype.CronRun
		last, err = cs.reportRun(ctx, seen.listed, *seen.Last, described.CreatedAt.Location())
		described.LastRun = &last
	}
	return described, err
}

// Report describes a cron of any host.
func (cs Crons) Report(ctx context.Context, id skeptype.CronID) (skeptype.Cron, error) {
	seen, err := cs.findAndObserve(ctx, id)
	if err != nil {
		return skeptype.Cron{}, err
	}
	return cs.reportWithLastRun(ctx, seen)
}

// List describes the crons of all hosts, oldest first.
func (cs Crons) List(ctx context.Context) ([]skeptype.Cron, error) {
	all, unreadable := cs.everywhere()
	slices.SortFunc(all, func(a, b listed) int { return a.When.Created.Compare(b.When.Created) })
	seen, err := cs.observeAll(ctx, all)
	described := make([]skeptype.Cron, len(seen))
	for i := 0; i < len(seen) && err == nil; i++ {
		described[i], err = cs.reportWithLastRun(ctx, seen[i])
	}
	if err != nil {
		return nil, err
	}
	return described, unreadable
}

// Show describes a cron with its past runs, newest first. Of another host's it has only the last.
func (cs Crons) Show(ctx context.Context, id skeptype.CronID) (shown skeptype.CronHistory, err error) {
	seen, err := cs.findAndObserve(ctx, id)
	if err == nil {
		shown.Cron, err = cs.reportWithLastRun(ctx, seen)
	}
	if err != nil {
		return shown, err
	}
	info := seen.found.GetInfo()
	shown.Skipped = info.GetOverlapSkipped() + info.GetMissedCatchupWindow() + info.GetBufferDropped()
	shown.Runs = []skeptype.CronRun{}
	if seen.Host != "" && shown.LastRun != nil {
		shown.Runs = append(shown.Runs, *shown.LastRun)
		shown.Warnings = append(shown.Warnings, "Its earlier fires are listed only on "+seen.Host+".")
	}
	names, err := cs.fireNames(id)
	for _, name := range slices.Backward(names) {
		stored, found, err := cs.readFire(id, name)
		if err == nil && found {
			var past skeptype.CronRun
			past, err = cs.reportRun(ctx, seen.listed, stored, shown.CreatedAt.Location())
			shown.Runs = append(shown.Runs, past)
		}
		if err != nil {
			return shown, err
		}
	}
	return shown, err
}

func (cs Crons) reportRun(ctx context.Context, c listed, stored fireRecord, zone *time.Location) (skeptype.CronRun, error) {
	if stored.Status == skeptype.Running {
		if open, err := cs.IsOpen(ctx, stored.Workflow); err != nil {
			return skeptype.CronRun{}, err
		} else if !open {
			stored.result = cs.resultOfClosed(c, stored.Time)
		}
	}
	id := sessionOf(c.ID, stored.Time)
	notifications, _ := session.Notifications(cs.Home, id)
	return skeptype.CronRun{
		SessionID: id, ScheduledAt: stored.Time.In(zone), StartedAt: stored.Started.In(zone), Status: stored.Status,
		Output: stored.Output, Data: stored.Data, Error: stored.Error, Quiet: stored.Quiet, Warning: stored.Warning,
		Removed: stored.Status.Ended() && !session.Exists(cs.Home, id), Notifications: notifications,
		CompletedSince: cs.hasCompletedSince(id, stored.Status),
	}, nil
}

// hasCompletedSince reports whether a fire that ended badly has been resumed until it completed.
func (cs Crons) hasCompletedSince(id skeptype.ID, status skeptype.Status) bool {
	if !status.Ended() || status == skeptype.Completed {
		return false
	}
	record, _, _ := runs.RecordFile(cs.Home, id).Read()
	return record.Launches > 1 && record.FinalOutcome().Status == skeptype.Completed
}

// resultOfClosed is for a fire that was read as running. It has ended since, or else it was terminated.
func (cs Crons) resultOfClosed(c listed, at time.Time) result {
	again, _, _ := disk.ReadJSON[fireRecord](cs.fireFile(c.ID, at))
	if shared, found, _ := cs.readElsewhere(c.ID); found && shared.Last != nil && shared.Last.Time.Equal(at) {
		again = *shared.Last
	}
	if again.Status.Ended() {
		return again.result
	}
	return terminated
}
