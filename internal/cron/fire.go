package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/extension/skill"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// BeginFire makes an occurrence's session, unless the cron is gone or another run has the occurrence.
func (cs Crons) BeginFire(
	ctx context.Context, occurrence wire.Occurrence, workflow skeptype.ID, runID string,
) (wire.Fire, error) {
	switch {
	case occurrence.Time.IsZero():
		return wire.Fire{Skipped: "only its Schedule can fire a cron: use Trigger there"}, nil
	case occurrence.IsEarly:
		return wire.Fire{Skipped: "this time has not come yet, and will have its fire then"}, nil
	}
	c, err := cs.Read(occurrence.Cron)
	if errors.Is(err, wire.ErrInvalid) {
		return wire.Fire{Skipped: err.Error()}, cs.dropStraySchedule(ctx, occurrence.Cron)
	} else if err != nil {
		return wire.Fire{}, err
	}
	id, path := sessionOf(c.ID, occurrence.Time), cs.fireFile(c.ID, occurrence.Time)
	earlier, found, err := disk.ReadJSON[fireRecord](path)
	forgotten, forgottenErr := cs.wasForgotten(occurrence)
	last, lastErr := cs.fireBefore(occurrence)
	if err := cmp.Or(err, forgottenErr, lastErr); err != nil {
		return wire.Fire{}, err
	}
	if _, taken, _ := session.RecordFile(cs.Home, id).Read(); (found || taken || forgotten) && earlier.Run != runID {
		return wire.Fire{Skipped: fmt.Sprintf("this time has had its fire, %s, and skep runs none twice", id)}, nil
	}
	if err := disk.WriteJSON(path, fireRecord{
		Workflow: workflow, Run: runID, Time: occurrence.Time, Started: time.Now(), result: result{Status: skeptype.Running},
		CompletedBefore: last.lastCompleted(),
	}); err != nil {
		return wire.Fire{}, err
	}
	fire, err := cs.makeSession(ctx, c, occurrence, last)
	return fire, cmp.Or(err, cs.shareAgain(ctx, c.ID))
}

// dropStraySchedule finishes a deletion that was cut off. A Schedule that skep did not write stays.
func (cs Crons) dropStraySchedule(ctx context.Context, id skeptype.CronID) error {
	return cs.locked(ctx, id, func() error {
		if _, isElsewhere, _ := cs.readElsewhere(id); isElsewhere || disk.Exists(cs.file(id, recordFile)) {
			return nil
		}
		seen, err := cs.observe(ctx, listed{Cron: Cron{ID: id}})
		if err != nil || inputOf(seen.found.GetSchedule()).Cron != id {
			return err
		}
		return errors.Join(cs.deleteSchedule(ctx, id), cs.unshare(id))
	})
}

func (cs Crons) makeSession(ctx context.Context, c Cron, occurrence wire.Occurrence, last *fireRecord) (wire.Fire, error) {
	id := sessionOf(c.ID, occurrence.Time)
	fire := wire.Fire{
		Occurrence: occurrence, Title: c.title(), Timeout: c.Timeout, NotifyOn: c.NotifyOn, KeepRuns: c.KeepRuns,
		Delivery: wire.Delivery{ID: wire.FireMessage, Change: c.Policy},
	}
	creator, err := session.LoadCallerFrom(cs.Home, cs.file(c.ID, callerFile))
	if err != nil {
		return fire, err
	}
	creator.Env = append(creator.Env, c.variables(last)...)
	record := session.Record{
		ID: id, Dir: c.Dir, Title: fire.Title, Created: time.Now(), Cron: c.ID, Queue: cs.Home.Queue(), ListsChildren: true,
	}
	scope := session.Scope{Home: cs.Home, Session: record, Caller: creator}.ForAgent(skeptype.TypeLead, wire.Toolset{}, "")
	if c.Pipeline.Hash == "" {
		fire.Delivery.Note = c.briefing(occurrence.Time, last, creator.Env.Zone()).String()
		fire.Delivery.Prompt, record.Check, err = c.storeTexts(store.Of(cs.Home, id))
		if err == nil {
			fire.Delivery.Skill, err = skillOf(scope, c.Prompt)
		}
	} else {
		record.ID = wire.HostSessionID(id)
		fire.Delivery.Launch, err = cs.planPipeline(ctx, c, record, creator)
	}
	if errors.Is(err, wire.ErrInvalid) {
		record.ID, fire.Failure = id, text.Clip(err.Error(), 2000)
		err = cs.recordFailure(fire, id)
	}
	if err != nil {
		return fire, err
	}
	scope.WarnOnce(scope.SetUpWarnings()...)
	fire.Session = record.ID
	return fire, errors.Join(creator.Save(cs.Home, id), record.Save(cs.Home))
}

// skillOf reads the skill that a cron's prompt names afresh for each fire.
func skillOf(scope session.Scope, task string) (wire.Skill, error) {
	use, warning, err := skill.Invoked(task, false, scope.Skills)
	if err != nil {
		return wire.Skill{}, err
	}
	if warning != "" {
		scope.WarnOnce(warning)
	}
	return scope.SaveSkill(use)
}

// variables are those that a fire's commands have beside its creator's. A pipeline can list what is new by them.
func (c Cron) variables(last *fireRecord) []string {
	var at, status, completed string
	if since := last.lastCompleted(); !since.IsZero() {
		completed = since.UTC().Format(time.RFC3339)
	}
	if last != nil {
		at, status = last.Time.UTC().Format(time.RFC3339), string(last.Status)
	}
	return []string{"TZ=" + c.When.Zone, "SKEP_LAST_FIRE=" + at, "SKEP_LAST_STATUS=" + status, "SKEP_LAST_COMPLETED=" + completed}
}

func (c Cron) briefing(due time.Time, last *fireRecord, zone *time.Location) prompt.FireBriefing {
	const longPast = 15 * time.Minute
	past := func(fire *fireRecord) *prompt.PastFire {
		if fire == nil {
			return nil
		}
		return &prompt.PastFire{
			Time: fire.Time.In(zone), Status: fire.Status, Answer: fire.Output, Error: text.ClipMiddle(fire.Error, 1000),
		}
	}
	briefing := prompt.FireBriefing{Last: past(last), Schema: string(c.Schema), Verify: c.Verify}
	if time.Since(due).Abs() > longPast {
		briefing.StandsFor = due.In(zone)
	}
	if last != nil {
		briefing.LastNews = past(last.LastNews)
		briefing.MayBeQuiet = c.NotifyOn == skeptype.NotifyChange && c.Schema == nil && last.Output != ""
	}
	return briefing
}

func (c Cron) storeTexts(texts store.Store) (task wire.Text, check wire.Check, _ error) {
	var errs [3]error
	task, errs[0] = texts.SaveText(c.Prompt)
	if c.Schema != nil {
		check.Schema, errs[1] = texts.Put(string(c.Schema))
	}
	if c.Verify != "" {
		check.Verify, errs[2] = texts.Put(c.Verify)
	}
	return task, check, cmp.Or(errs[:]...)
}

// recordFailure gives a session that will never run its cause, and its channels.
func (cs Crons) recordFailure(fire wire.Fire, id skeptype.ID) error {
	failed := runs.Record{Kind: wire.KindSession, Outcome: &wire.Outcome{Status: skeptype.Failed, Error: fire.Failure}}
	return errors.Join(runs.RecordFile(cs.Home, id).Write(failed), session.PolicyFile(cs.Home, id).Write(fire.Delivery.Change))
}
