package cron

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

// none clears a part of a cron.
const none = "none"

// Edit is a change to a cron. A zero field keeps what the cron has.
type Edit struct {
	Settings skeptype.Settings
	Prompt   string
	Pipeline string // a path
	When     recur.Definition
	Missed   skeptype.Missed
	Timeout  time.Duration
	Verify   string
	Schema   []byte
	NotifyOn skeptype.NotifyOn
	KeepRuns int // negative to keep all
}

// Edit changes a cron, and reports on it.
func (cs Crons) Edit(ctx context.Context, id skeptype.CronID, edit Edit) (skeptype.Cron, error) {
	before, err := cs.Report(ctx, id)
	if err != nil {
		return before, err
	}
	var warnings []string
	err = cs.Update(ctx, id, func(c *Cron, creator *session.Caller) (err error) {
		if err := edit.apply(c, creator); err != nil {
			return err
		}
		if _, err := creator.CheckModel(cs.Home, c.Policy); err != nil {
			return err
		}
		warnings, err = c.ReadPipeline(cs.Home, edit.Pipeline, *creator)
		return err
	})
	if err != nil {
		return skeptype.Cron{}, err
	}
	after, err := cs.Report(ctx, id)
	if before.ScheduleEdited && !after.ScheduleEdited {
		warnings = append(warnings, "This has taken the place of an edit that was made to its Schedule in Temporal.")
	} else if before.Status == skeptype.CronUnscheduled && after.Status != before.Status {
		warnings = append(warnings, "Its Schedule had been deleted in Temporal, and this has brought it back.")
	}
	after.Warnings = slices.Concat(after.Warnings, warnings, doubts(after, edit.When.Rule != "", time.Now()))
	return after, err
}

// apply changes a cron, and the variables that its fires run with. Those keep their model if the edit's have none.
func (e Edit) apply(c *Cron, creator *session.Caller) error {
	clearsChannels := slices.Equal(e.Settings.Notify, []string{none})
	if clearsChannels {
		e.Settings.Notify, c.Policy.Notify = nil, nil
	}
	change, err := session.CheckSettings(e.Settings, creator)
	if err != nil {
		return err
	}
	c.Policy = c.Policy.Replace(change)
	*creator, err = creator.WithEnv(session.EnvOf(e.Settings), c.Policy.Model)
	if err != nil {
		return err
	}
	c.Prompt, c.When = cmp.Or(e.Prompt, c.Prompt), editWhen(c.When, e.When)
	c.Missed = cmp.Or(e.Missed, c.Missed)
	c.Timeout = cmp.Or(e.Timeout, c.Timeout)
	c.NotifyOn, c.KeepRuns = cmp.Or(e.NotifyOn, c.NotifyOn), max(cmp.Or(e.KeepRuns, c.KeepRuns), 0)
	c.Verify = editText(c.Verify, e.Verify)
	if string(e.Schema) == none {
		c.Schema = nil
	} else if len(e.Schema) > 0 {
		c.Schema = e.Schema
	}
	if e.Prompt != "" {
		c.Pipeline = Pipeline{}
	} else if e.Pipeline != "" {
		c.Prompt = ""
	}
	if e.Settings.Dir != "" {
		c.Dir, err = session.FindDir(e.Settings.Dir)
	}
	return err
}

func editText(old, given string) string {
	if given == none {
		return ""
	}
	return cmp.Or(given, old)
}

func editWhen(when, change recur.Definition) recur.Definition {
	if change.Rule+change.At != "" {
		when.Rule, when.At = change.Rule, change.At
	}
	_, zoneOfRule := recur.StartOf(change.Rule)
	when.From = editText(when.From, change.From)
	when.Until = editText(when.Until, change.Until)
	when.Zone = cmp.Or(change.Zone, zoneOfRule, when.Zone)
	return when
}

// Update changes a cron, and the variables that its fires run with.
func (cs Crons) Update(ctx context.Context, id skeptype.CronID, change func(*Cron, *session.Caller) error) error {
	return cs.locked(ctx, id, func() error {
		c, err := cs.Read(id)
		if err != nil {
			return err
		}
		creator, err := session.LoadCallerFrom(cs.Home, cs.file(id, callerFile))
		if err != nil {
			return err
		}
		before := c
		if err := change(&c, &creator); err != nil {
			return err
		}
		if err := c.check(creator, c.When != before.When); err != nil {
			return err
		}
		c.KeepsTimes = c.When == before.When && c.Missed == before.Missed && !before.replacesSchedule()
		if err := creator.SaveAs(cs.file(id, callerFile)); err != nil {
			return err
		}
		if err := cs.write(c); err != nil {
			return err
		}
		return cs.sync(ctx, c)
	})
}
