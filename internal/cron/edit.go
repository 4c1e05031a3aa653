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
	When     recur.Definition
	Missed   skeptype.Missed
	Timeout  time.Duration
}

// Apply changes a cron, and the variables that its fires run with. Those keep their model if the edit's have none.
func (e Edit) Apply(c *Cron, creator *session.Caller) error {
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
	if e.Settings.Dir != "" {
		c.Dir, err = session.FindDir(e.Settings.Dir)
	}
	return err
}

func editWhen(when, change recur.Definition) recur.Definition {
	if change.Rule+change.At != "" {
		when.Rule, when.At = change.Rule, change.At
	}
	edit := func(old, given string) string {
		if given == none {
			return ""
		}
		return cmp.Or(given, old)
	}
	_, zoneOfRule := recur.StartOf(change.Rule)
	when.From = edit(when.From, change.From)
	when.Until = edit(when.Until, change.Until)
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
		before := c.When
		if err := change(&c, &creator); err != nil {
			return err
		}
		if err := c.check(creator, c.When != before); err != nil {
			return err
		}
		if err := creator.SaveAs(cs.file(id, callerFile)); err != nil {
			return err
		}
		if err := cs.write(c); err != nil {
			return err
		}
		return cs.sync(ctx, c)
	})
}
