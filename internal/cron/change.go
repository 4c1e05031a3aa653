package cron

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

// These are the limits and defaults of crons.
const (
	DefaultTimeout = time.Hour
	maxCrons       = 1000
	maxPromptBytes = 64 << 10
)

// Draft fills in what a new cron leaves out, and checks it. What is wrong is wire.ErrInvalid.
func Draft(c Cron, creator session.Caller) (Cron, error) {
	_, zoneOfRule := recur.StartOf(c.When.Rule)
	c.When.Zone = cmp.Or(c.When.Zone, zoneOfRule, creator.Env.ZoneName())
	c.When.Created = time.Now()
	c.Missed = cmp.Or(c.Missed, skeptype.MissedOnce)
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	// A cron keeps today's defaults, whatever the config says by the time that it fires.
	c.Policy.Mode = cmp.Or(c.Policy.Mode, creator.Config.Permissions.Mode)
	if c.Policy.Model == "" {
		c.Policy.Model = creator.Config.DefaultModel(creator.Env)
	}
	return c, cmp.Or(checkID(c.ID), c.check(creator, true))
}

func (c *Cron) check(creator session.Caller, mustFire bool) error {
	c.Prompt = creator.Redact(c.Prompt)
	c.Changed = time.Now()
	c.ScheduleValidUntil = time.Time{}
	if delay, relative := strings.CutPrefix(c.When.At, "+"); relative {
		length, err := config.ParseDuration(delay)
		if err != nil {
			return wire.Invalidf("%w", err)
		}
		c.When.At = c.Changed.Add(length + time.Second).UTC().Format(time.RFC3339)
	}
	switch {
	case len(c.Prompt) > maxPromptBytes:
		return wire.Invalidf("a cron's prompt may be up to %d KB: put the bulk in a file, and name the file",
			maxPromptBytes>>10)
	case c.Missed != skeptype.MissedOnce && c.Missed != skeptype.MissedSkip && c.Missed != skeptype.MissedAll:
		return wire.Invalidf("unknown policy %q for missed fires: use once, skip or all",
			text.OneLine(string(c.Missed), 40))
	case creator.Redact(c.Verify) != c.Verify:
		return wire.Invalidf("the command to verify with holds a key, which no session may store: have it read a file")
	case c.Timeout < 0:
		return wire.Invalidf("the timeout cannot be negative")
	case c.KeepRuns < 0:
		return wire.Invalidf("the number of runs to keep cannot be negative")
	case !slices.Contains([]skeptype.NotifyOn{"", skeptype.NotifyAlways, skeptype.NotifyFailure, skeptype.NotifyChange}, c.NotifyOn):
		return wire.Invalidf("cannot notify on %q: use always, failure or change", text.OneLine(string(c.NotifyOn), 40))
	}
	series, err := recur.New(c.When)
	err = cmp.Or(c.checkWork(), err)
	if err != nil || !mustFire {
		return err
	}
	return cmp.Or(series.CheckFires(c.Changed), series.CheckRate(c.Changed))
}

// checkWork checks what each fire is to do, and what that is held to.
func (c *Cron) checkWork() error {
	switch isPipeline := c.Pipeline.Hash != ""; {
	case isPipeline && c.Prompt != "":
		return wire.Invalidf("a cron runs a prompt or a pipeline: give one")
	case isPipeline && (c.Verify != "" || len(c.Schema) > 0):
		return wire.Invalidf("a pipeline's checks are those of its stages: put verify and schema in its file. " +
			`In an edit, "--verify none" and "--schema none" take the cron's own away`)
	case isPipeline:
		return nil
	case len(c.Verify) > maxPromptBytes:
		return wire.Invalidf("the command to verify with may be up to %d KB: put it in a script", maxPromptBytes>>10)
	}
	if _, err := rule.Parse(c.Verify); err != nil {
		return wire.Invalidf("the command to verify with is not valid: %w", err)
	}
	if len(c.Schema) == 0 {
		c.Schema = nil
	} else {
		if _, err := answer.Compile(c.Schema); err != nil {
			return err
		}
	}
	return session.CheckPrompt(c.Prompt)
}

// Create stores a draft, and schedules it. Doing so again with the same draft does no harm.
func (cs Crons) Create(ctx context.Context, draft Cron, creator session.Caller) error {
	return cs.locked(ctx, draft.ID, func() error { return cs.create(ctx, draft, creator) })
}

// CreateForCall is Create for a model's call, which may have been cut off.
func (cs Crons) CreateForCall(ctx context.Context, draft Cron, creator session.Caller, cutOff store.CutOff) error {
	return cs.locked(ctx, draft.ID, func() error {
		if err := cutOff.Check(); err != nil {
			return err
		}
		return cs.create(ctx, draft, creator)
	})
}

// ConcludeCall reports whether a call that was cut off created its cron. If it did not, no attempt does from now on.
func (cs Crons) ConcludeCall(ctx context.Context, id skeptype.CronID, cutOff store.CutOff) (created bool, err error) {
	err = cs.locked(ctx, id, func() error {
		if _, err := cs.Read(id); err != nil {
			return cutOff.Record()
		}
		created = true
		return nil
	})
	return created, err
}

func (cs Crons) create(ctx context.Context, draft Cron, creator session.Caller) error {
	if stored, err := cs.Read(draft.ID); err == nil {
		if !stored.When.Created.Equal(draft.When.Created) {
			return wire.Invalidf(`the id %s is taken: choose another, or see "skep cron edit"`, draft.ID)
		}
		return cs.sync(ctx, stored)
	}
	if err := cs.claimID(ctx, draft); err != nil {
		return err
	}
	if ids, err := disk.List(cs.Home.Crons()); err != nil || len(ids) >= maxCrons {
		return cmp.Or(err, wire.Invalidf("there are %d crons, which is the limit: delete some", len(ids)))
	}
	if err := creator.SaveAs(cs.file(draft.ID, callerFile)); err != nil {
		return err
	}
	if err := cs.write(draft); err != nil {
		return err
	}
	return cs.sync(ctx, draft)
}

// claimID refuses an id that another host's cron has, or another program's Schedule. It clears away the Schedule that
// an interrupted deletion has left.
func (cs Crons) claimID(ctx context.Context, draft Cron) error {
	_, isElsewhere, _ := cs.readElsewhere(draft.ID)
	other, err := cs.describe(ctx, listed{Cron: draft})
	fire := other.found.GetSchedule().GetAction().GetStartWorkflow()
	switch {
	case err != nil, other.isMissing && !isElsewhere:
		return err
	case !isElsewhere && fire.GetWorkflowType().GetName() != string(wire.KindCronRun):
		return wire.Invalidf("Temporal has a Schedule %s that is not skep's: choose another id", draft.ID)
	case isElsewhere || fire.GetTaskQueue().GetName() != cs.Home.Queue():
		return wire.Invalidf("another machine of the cluster has a cron %s: choose another id", draft.ID)
	}
	return cs.deleteSchedule(ctx, draft.ID)
}
