package cron

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
)

// Limits and defaults of crons.
const (
	DefaultTimeout = time.Hour
	maxCrons       = 1000
	maxPromptBytes = 64 << 10
)

// Draft fills in what a new cron leaves out, and checks it. What is wrong is wire.ErrInvalid.
func Draft(c Cron, creator caller.Caller) (Cron, error) {
	_, zoneOfRule := recur.StartOf(c.When.Rule)
	c.When.Zone, c.When.Created = cmp.Or(c.When.Zone, zoneOfRule, creator.Env.ZoneName()), time.Now()
	c.Missed, c.Timeout = cmp.Or(c.Missed, wire.MissedOnce), cmp.Or(c.Timeout, DefaultTimeout)
	// The defaults of today, whatever the config says by the time that it fires.
	c.Settings.Mode = cmp.Or(c.Settings.Mode, creator.Config.Permissions.Mode)
	if c.Settings.Model == "" {
		c.Settings.Model = creator.Config.DefaultModel(creator.Env)
	}
	return c, cmp.Or(checkID(c.ID), c.check(creator, true))
}

func (c *Cron) check(creator caller.Caller, mustFire bool) error {
	c.Prompt, c.Changed, c.ScheduleValidUntil = creator.Redact(c.Prompt), time.Now(), time.Time{}
	if delay, relative := strings.CutPrefix(c.When.At, "+"); relative {
		length, err := config.ParseDuration(delay)
		if err != nil {
			return wire.Invalidf("%w", err)
		}
		c.When.At = c.Changed.Add(length + time.Second).UTC().Format(time.RFC3339)
	}
	switch {
	case len(c.Prompt) > maxPromptBytes:
		return wire.Invalidf("a cron's prompt may be up to %d KB: put the bulk in a file, and name the file", maxPromptBytes>>10)
	case c.Missed != wire.MissedOnce && c.Missed != wire.MissedSkip && c.Missed != wire.MissedAll:
		return wire.Invalidf("unknown policy %q for missed fires: use once, skip or all", text.OneLine(string(c.Missed), 40))
	case c.Timeout < 0:
		return wire.Invalidf("the timeout cannot be negative")
	}
	series, err := recur.New(c.When)
	err = cmp.Or(subagent.CheckPrompt(c.Prompt), err)
	if err != nil || !mustFire {
		return err
	}
	return cmp.Or(series.CheckFires(c.Changed), series.CheckRate(c.Changed))
}

// Create stores a draft, and schedules it. Doing so again with the same draft does no harm.
func (t Crons) Create(ctx context.Context, draft Cron, creator caller.Caller) error {
	return t.locked(ctx, draft.ID, func() error {
		if stored, err := t.Read(draft.ID); err == nil {
			if !stored.When.Created.Equal(draft.When.Created) {
				return wire.Invalidf(`the id %s is taken: choose another, or see "skep cron edit"`, draft.ID)
			}
			return t.sync(ctx, stored)
		}
		if other, err := t.describe(ctx, draft.ID); t.Home.External() && (other != nil || err != nil) {
			return cmp.Or(err, wire.Invalidf("another machine of the cluster has a cron %s: choose another id", draft.ID))
		}
		if ids, err := disk.List(t.Home.Crons()); err != nil || len(ids) >= maxCrons {
			return cmp.Or(err, wire.Invalidf("there are %d crons, which is the limit: delete some", len(ids)))
		}
		if err := creator.SaveAs(t.file(draft.ID, callerFile)); err != nil {
			return err
		}
		if err := t.write(draft); err != nil {
			return err
		}
		return t.sync(ctx, draft)
	})
}

// Edit changes a cron, and the variables that its fires run with.
func (t Crons) Edit(ctx context.Context, id wire.CronID, change func(*Cron, *caller.Caller) error) error {
	return t.locked(ctx, id, func() error {
		c, err := t.Read(id)
		if err != nil {
			return err
		}
		creator, err := caller.LoadFrom(t.Home, t.file(id, callerFile))
		if err != nil {
			return err
		}
		before := c.When
		if err := change(&c, &creator); err != nil {
			return err
		}
		if err := c.check(creator, c.When != before); err != nil {
			return err
		}
		if err := creator.SaveAs(t.file(id, callerFile)); err != nil {
			return err
		}
		if err := t.write(c); err != nil {
			return err
		}
		return t.sync(ctx, c)
	})
}
