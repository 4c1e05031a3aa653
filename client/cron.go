package client

import (
	"cmp"
	"context"
	"time"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/cron/crontab"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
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
	// Pipeline is the path of a pipeline's file, in place of a prompt. It is read now, and never again.
	Pipeline string
	// Verify is a command that must pass, and Schema a JSON Schema that the answer must fit, for a fire to complete.
	// In a change, "none" clears either.
	Verify string
	Schema []byte
	// NotifyOn says which fires are sent to the channels, by default all.
	NotifyOn skeptype.NotifyOn
	// KeepRuns has the sessions of all but so many of the newest fires pruned, unless they can be resumed.
	// In a change, a negative number keeps all.
	KeepRuns int
	// Crontab is the five fields of a crontab line, in place of an RRule.
	Crontab string
	// RRule makes a cron that recurs, and At one that fires once. At may also be a time from now, such as "+20m".
	RRule, At string
	// From is the rule's anchor, by default the moment of creation. Until is inclusive.
	// In a change, "none" clears either.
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

func (r CronRequest) when() (when recur.Definition, err error) {
	when = recur.Definition{Rule: r.RRule, At: r.At, From: r.From, Until: r.Until, Zone: r.Timezone}
	if r.Crontab != "" && r.RRule != "" {
		return when, wire.Invalidf("give a crontab line or a rule, and not both")
	} else if r.Crontab != "" {
		when.Rule, err = crontab.Rule(r.Crontab)
	}
	return when, err
}

// CreateCron schedules a prompt or a pipeline. Each fire is a new session.
func (c *Client) CreateCron(ctx context.Context, request CronRequest) (Cron, error) {
	// The settings are checked as for a new session, which is never stored.
	checked, err := session.Prepare(c.home, session.Request{ID: NewID(), Settings: request.Settings})
	when, whenErr := request.when()
	if err := cmp.Or(err, whenErr); err != nil {
		return Cron{}, err
	}
	creator := checked.Scope.Caller
	draft := cron.Cron{
		ID: cmp.Or(request.ID, CronID("c"+NewID())), Prompt: request.Prompt, When: when, Paused: request.Paused,
		Missed: skeptype.Missed(request.Missed), Timeout: request.Timeout, Dir: checked.Scope.Dir, Policy: checked.Policy,
		Verify: request.Verify, Schema: request.Schema, NotifyOn: request.NotifyOn, KeepRuns: request.KeepRuns,
	}
	warnings, err := draft.ReadPipeline(c.home, request.Pipeline, creator)
	if err == nil {
		draft, err = cron.Draft(draft, creator)
	}
	if err != nil {
		return Cron{}, err
	}
	if warning := checked.Receipt("").Warning; warning != "" {
		warnings = append(warnings, warning)
	}
	return withCrons(ctx, c, func(crons cron.Crons) (Cron, error) {
		if err := crons.Create(ctx, draft, creator); err != nil {
			return Cron{}, err
		}
		created, err := crons.ReportCreated(ctx, draft.ID)
		created.Warnings = append(created.Warnings, warnings...)
		return created, err
	})
}

// EditCron changes a cron. Its fires then run with the request's Env, but keep their model's settings if that has none.
// A change of its times takes the place of whatever an operator has done to its Schedule, but for a pause.
func (c *Client) EditCron(ctx context.Context, request CronRequest) (Cron, error) {
	when, err := request.when()
	if err != nil {
		return Cron{}, err
	}
	edit := cron.Edit{
		Settings: request.Settings, Prompt: request.Prompt, Pipeline: request.Pipeline, When: when,
		Missed: skeptype.Missed(request.Missed), Timeout: request.Timeout, Verify: request.Verify, Schema: request.Schema,
		NotifyOn: request.NotifyOn, KeepRuns: request.KeepRuns,
	}
	return withCrons(ctx, c, func(crons cron.Crons) (Cron, error) { return crons.Edit(ctx, request.ID, edit) })
}

// PauseCron pauses a cron, or with false resumes it. Times that pass during a pause are not made up.
func (c *Client) PauseCron(ctx context.Context, id CronID, paused bool) (Cron, error) {
	return c.controlCron(ctx, id, func(crons cron.Crons) error { return crons.Pause(ctx, id, paused) })
}

// RestoreCron makes a cron's Schedule anew from its rule, after an operator has edited or deleted that in Temporal.
func (c *Client) RestoreCron(ctx context.Context, id CronID) (Cron, error) {
	return c.controlCron(ctx, id, func(crons cron.Crons) error { return crons.Restore(ctx, id) })
}

func (c *Client) controlCron(ctx context.Context, id CronID, command func(cron.Crons) error) (Cron, error) {
	return withCrons(ctx, c, func(crons cron.Crons) (Cron, error) {
		if err := command(crons); err != nil {
			return Cron{}, err
		}
		return crons.Report(ctx, id)
	})
}

// Crons lists the crons, finished ones and those of a cluster's other machines too, oldest first.
// If some are damaged, it lists the others with the error.
func (c *Client) Crons(ctx context.Context) ([]Cron, error) {
	return withCrons(ctx, c, func(crons cron.Crons) ([]Cron, error) { return crons.List(ctx) })
}

// CronHistory reports on a cron, with its last hundred runs.
func (c *Client) CronHistory(ctx context.Context, id CronID) (CronHistory, error) {
	return withCrons(ctx, c, func(crons cron.Crons) (CronHistory, error) { return crons.Show(ctx, id) })
}

// TriggerCron fires a cron now, even a paused or finished one.
// Like any fire, it is skipped if the last is still running.
func (c *Client) TriggerCron(ctx context.Context, id CronID) error {
	now := time.Now()
	return c.conn.Do(ctx, func(r runs.Client) error { return cron.Crons{Client: r}.Trigger(ctx, id, now) })
}

// DeleteCron ends a cron. A fire that is running goes on, and the sessions of past fires stay.
func (c *Client) DeleteCron(ctx context.Context, id CronID) error {
	if err := c.checkCron(id); disk.IgnoreDamage(err) != nil {
		return err
	}
	return c.conn.Do(ctx, func(r runs.Client) error { return cron.Crons{Client: r}.Delete(ctx, id) })
}

func (c *Client) checkCron(id CronID) error {
	return cron.Crons{Client: runs.Client{Home: c.home}}.Check(id)
}

// NextTimes lists up to n times at which a request's rule would fire, from its From on, or else from now.
// It needs no engine.
func NextTimes(request CronRequest, n int) ([]time.Time, error) {
	when, err := request.when()
	if err != nil {
		return nil, err
	}
	return cron.NextTimes(when, session.EnvOf(request.Settings), n)
}

func withCrons[T any](ctx context.Context, c *Client, use func(cron.Crons) (T, error)) (T, error) {
	return runs.Get(ctx, c.conn, func(r runs.Client) (T, error) { return use(cron.Crons{Client: r}) })
}
