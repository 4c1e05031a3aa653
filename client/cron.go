package client

import (
	"cmp"
	"context"
	"time"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/disk"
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

func (r CronRequest) when() recur.Definition {
	return recur.Definition{Rule: r.RRule, At: r.At, From: r.From, Until: r.Until, Zone: r.Timezone}
}

// CreateCron schedules a prompt. Each fire is a new session.
func (c *Client) CreateCron(ctx context.Context, request CronRequest) (Cron, error) {
	// The settings are checked as for a new session, which is never stored.
	checked, err := session.Prepare(c.home, session.Request{ID: NewID(), Settings: request.Settings})
	if err != nil {
		return Cron{}, err
	}
	draft, err := cron.Draft(cron.Cron{
		ID: cmp.Or(request.ID, CronID("c"+NewID())), Prompt: request.Prompt, When: request.when(),
		Paused: request.Paused,
		Missed: skeptype.Missed(request.Missed), Timeout: request.Timeout, Dir: checked.Scope.Dir,
		Policy: checked.Policy,
	}, checked.Scope.Caller)
	if err != nil {
		return Cron{}, err
	}
	return withCrons(ctx, c, func(crons cron.Crons) (Cron, error) {
		if err := crons.Create(ctx, draft, checked.Scope.Caller); err != nil {
			return Cron{}, err
		}
		created, err := crons.ReportCreated(draft.ID)
		if warning := checked.Receipt("").Warning; warning != "" {
			created.Warnings = append(created.Warnings, warning)
		}
		return created, err
	})
}

// EditCron changes a cron. Its fires then run with the request's Env, but keep their model's settings if that has none.
func (c *Client) EditCron(ctx context.Context, request CronRequest) (Cron, error) {
	edit := cron.Edit{
		Settings: request.Settings, Prompt: request.Prompt, When: request.when(),
		Missed: skeptype.Missed(request.Missed), Timeout: request.Timeout,
	}
	return c.updateCron(ctx, request.ID, func(edited *cron.Cron, creator *session.Caller) error {
		if err := edit.Apply(edited, creator); err != nil {
			return err
		}
		_, err := creator.CheckModel(c.home, edited.Policy)
		return err
	})
}

// PauseCron pauses a cron, or with false resumes it. Times that pass during a pause are not made up.
func (c *Client) PauseCron(ctx context.Context, id CronID, paused bool) (Cron, error) {
	return c.updateCron(ctx, id, func(stored *cron.Cron, _ *session.Caller) error {
		stored.Paused = paused
		return nil
	})
}

func (c *Client) updateCron(
	ctx context.Context, id CronID, change func(*cron.Cron, *session.Caller) error,
) (Cron, error) {
	return withCrons(ctx, c, func(crons cron.Crons) (Cron, error) {
		if err := crons.Update(ctx, id, change); err != nil {
			return Cron{}, err
		}
		updated, err := crons.Read(id)
		if err != nil {
			return Cron{}, err
		}
		return updated.Report()
	})
}

// Crons lists the crons, finished ones too, oldest first. If some are damaged, it lists the others with the error.
func (c *Client) Crons(ctx context.Context) ([]Cron, error) {
	return withCrons(ctx, c, cron.Crons.List)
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
	stored := cron.Crons{Client: runs.Client{Home: c.home}}
	if _, err := stored.Read(id); disk.IgnoreDamage(err) != nil {
		return err
	}
	return c.conn.Do(ctx, func(r runs.Client) error { return cron.Crons{Client: r}.Delete(ctx, id) })
}

// NextTimes lists up to n times at which a request's rule would fire, from its From on, or else from now.
// It needs no engine.
func NextTimes(request CronRequest, n int) ([]time.Time, error) {
	return cron.NextTimes(request.when(), session.EnvOf(request.Settings), n)
}

func withCrons[T any](ctx context.Context, c *Client, use func(cron.Crons) (T, error)) (T, error) {
	return runs.Get(ctx, c.conn, func(r runs.Client) (T, error) { return use(cron.Crons{Client: r}) })
}
