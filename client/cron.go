package client

import (
	"cmp"
	"context"
	"time"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
)

// CronRequest makes a cron, or changes one; then a zero field keeps what the cron has.
//
// Times are RFC 3339, or "2026-08-01 09:00" or a date in the cron's zone.
type CronRequest struct {
	// Settings is that of each fire's session.
	Settings
	// ID may have up to 40 characters. Empty means a new one.
	ID     CronID
	Prompt string
	// RRule makes a cron that recurs, and At one that fires once. At may also be a time from now, such as "+20m".
	RRule, At string
	// From is the rule's anchor, by default the moment of creation. Until is inclusive. In a change, "none" clears either.
	From, Until string
	// Timezone is an IANA name, by default that of Env.
	Timezone string
	// Paused applies to a new cron. [Client.PauseCron] changes it.
	Paused bool
	// Missed is "once" (the default), "skip" or "all".
	Missed string
	// Timeout is for each fire, by default an hour.
	Timeout time.Duration
}

func (r CronRequest) when() recur.Definition {
	return recur.Definition{Rule: r.RRule, At: r.At, From: r.From, Until: r.Until, Zone: r.Timezone}
}

func crons(l runs.Ledger) cron.Crons { return cron.Crons{Ledger: l} }

// CreateCron schedules a prompt. Each fire is a new session.
func (c *Client) CreateCron(ctx context.Context, request CronRequest) (Cron, error) {
	v, err := c.prepare(NewID(), "", request.Settings, false)
	if err != nil {
		return Cron{}, err
	}
	draft, err := cron.Draft(cron.Cron{
		ID: cmp.Or(request.ID, CronID("c"+NewID())), Prompt: request.Prompt, When: request.when(), Paused: request.Paused,
		Missed: wire.Missed(request.Missed), Timeout: request.Timeout, Dir: v.session.Dir, Settings: v.settings,
	}, v.caller)
	if err != nil {
		return Cron{}, err
	}
	if err := c.do(ctx, func(l runs.Ledger) error { return crons(l).Create(ctx, draft, v.caller) }); err != nil {
		return Cron{}, err
	}
	return crons(c.stored()).ReportCreated(draft.ID)
}

// none clears a part of a cron.
const none = "none"

// EditCron changes a cron. Its fires then run with the request's Env, but keep their model's settings if that has none.
func (c *Client) EditCron(ctx context.Context, request CronRequest) (Cron, error) {
	silence := len(request.Notify) == 1 && request.Notify[0] == none
	if silence {
		request.Notify = nil
	}
	return c.editCron(ctx, request.ID, func(stored *cron.Cron, creator *caller.Caller) (err error) {
		change, err := request.check(creator)
		if err != nil {
			return err
		}
		stored.Settings = stored.Settings.With(change)
		if silence {
			stored.Settings.Notify = nil
		}
		*creator, err = creator.In(request.env(), stored.Settings.Model)
		if err != nil {
			return err
		}
		stored.Prompt, stored.When = cmp.Or(request.Prompt, stored.Prompt), editWhen(stored.When, request.when())
		stored.Missed, stored.Timeout = cmp.Or(wire.Missed(request.Missed), stored.Missed), cmp.Or(request.Timeout, stored.Timeout)
		if request.Dir != "" {
			stored.Dir, _, err = folder(request.Dir)
		}
		return err
	})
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
	when.From, when.Until, when.Zone = edit(when.From, change.From), edit(when.Until, change.Until), cmp.Or(change.Zone, zoneOfRule, when.Zone)
	return when
}

// PauseCron pauses a cron, or with false resumes it. Times that pass during a pause are not made up.
func (c *Client) PauseCron(ctx context.Context, id CronID, paused bool) (Cron, error) {
	return c.editCron(ctx, id, func(stored *cron.Cron, _ *caller.Caller) error {
		stored.Paused = paused
		return nil
	})
}

func (c *Client) editCron(ctx context.Context, id CronID, change func(*cron.Cron, *caller.Caller) error) (Cron, error) {
	if err := c.do(ctx, func(l runs.Ledger) error { return crons(l).Edit(ctx, id, change) }); err != nil {
		return Cron{}, err
	}
	edited, err := crons(c.stored()).Read(id)
	if err != nil {
		return Cron{}, err
	}
	return edited.Report()
}

// Crons lists the crons, finished ones too, oldest first. If some are damaged, it lists the others with the error.
func (c *Client) Crons(ctx context.Context) ([]Cron, error) {
	return ask(ctx, c, func(l runs.Ledger) ([]Cron, error) { return crons(l).List() })
}

// CronHistory reports on a cron, with its last hundred runs.
func (c *Client) CronHistory(ctx context.Context, id CronID) (CronHistory, error) {
	return ask(ctx, c, func(l runs.Ledger) (CronHistory, error) { return crons(l).Show(ctx, id) })
}

// TriggerCron fires a cron now, even a paused or finished one. Like any fire, it is skipped if the last is still running.
func (c *Client) TriggerCron(ctx context.Context, id CronID) error {
	now := time.Now()
	return c.do(ctx, func(l runs.Ledger) error { return crons(l).Trigger(ctx, id, now) })
}

// DeleteCron ends a cron. A fire that is running goes on, and the sessions of past fires stay.
func (c *Client) DeleteCron(ctx context.Context, id CronID) error {
	if _, err := crons(c.stored()).Read(id); ignoreDamage(err) != nil {
		return err
	}
	return c.do(ctx, func(l runs.Ledger) error { return crons(l).Delete(ctx, id) })
}

// NextTimes lists up to n times at which a request's rule would fire, from its From on, or else from now. It needs no engine.
func NextTimes(request CronRequest, n int) ([]time.Time, error) {
	const most = 100_000
	if n < 1 || n > most {
		return nil, wire.Invalidf("ask for 1 to %d times", most)
	}
	when := request.when()
	startOfRule, zoneOfRule := recur.StartOf(when.Rule)
	when.Zone, when.Created = cmp.Or(when.Zone, zoneOfRule, config.Env(request.env()).ZoneName()), time.Now()
	if startOfRule != "" {
		when.From = "" // the rule has its own anchor
	}
	series, err := recur.New(when)
	if err != nil {
		return nil, err
	}
	from, err := recur.ParseTime(cmp.Or(request.From, startOfRule), series.Zone)
	if err != nil {
		return nil, err
	}
	from = cmp.Or(from, when.Created)
	return series.Next(from, n), series.CheckFires(from)
}
