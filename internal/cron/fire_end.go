package cron

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// EndFire tells the cron's channels how a fire has ended, if they want to know, and records that.
func (cs Crons) EndFire(ctx context.Context, end wire.FireEnd) (wire.Outcome, error) {
	ended, err := cs.resultOf(ctx, end)
	if err != nil {
		return wire.Outcome{}, err
	}
	return cs.conclude(ctx, end.Fire, ended)
}

// concludeTerminated stands in for the workflows of a cron's last fires, if an operator has terminated them.
func (cs Crons) concludeTerminated(ctx context.Context, c Cron) error {
	const lookedAt = 3 // No more begin between two rounds of maintenance.
	names, err := cs.fireNames(c.ID)
	for _, name := range names[max(len(names)-lookedAt, 0):] {
		err = errors.Join(err, cs.concludeIfTerminated(ctx, c, name))
	}
	return err
}

func (cs Crons) concludeIfTerminated(ctx context.Context, c Cron, name string) error {
	fire, _, _ := cs.readFire(c.ID, name)
	if fire.Status != skeptype.Running {
		return nil
	}
	if open, err := cs.IsOpen(ctx, fire.Workflow); open || err != nil {
		return err
	}
	if again, _, _ := cs.readFire(c.ID, name); again.Status != skeptype.Running {
		return nil // It has just ended by itself.
	}
	_, err := cs.conclude(ctx, wire.Fire{
		Occurrence: wire.Occurrence{Cron: c.ID, Time: fire.Time}, Session: skeptype.ID(name), NotifyOn: c.NotifyOn,
	}, terminated)
	return err
}

var terminated = result{Status: skeptype.Aborted, Error: runs.Terminated}

func (cs Crons) conclude(ctx context.Context, end wire.Fire, ended result) (wire.Outcome, error) {
	last, err := cs.fireBefore(end.Occurrence)
	if err != nil {
		return wire.Outcome{}, err
	}
	warning := strings.Join(session.Warnings(cs.Home, end.Session), "\n")
	lastNews, isSent := judge(end.NotifyOn, ended, last)
	if isSent {
		if err := session.Notify(ctx, cs.Client, "fire", notify.Message{
			Type: notify.CronFired, Subject: wire.Root(end.Session), Status: ended.Status, Output: ended.Output,
			Data: ended.Data, Error: ended.Error, Warning: warning,
		}); err != nil {
			return wire.Outcome{}, err
		}
	}
	ended.Output = text.ClipMiddle(ended.Output, answerChars)
	err = cs.changeFire(end.Occurrence, func(record *fireRecord) {
		record.result, record.LastNews, record.Quiet, record.Warning = ended, lastNews, !isSent, warning
	})
	outcome := wire.Outcome{Status: ended.Status, Output: wire.InlineText(ended.Output), Error: ended.Error}
	return outcome, errors.Join(err, cs.forgetOldestFires(ctx, end.Cron), cs.shareAgain(ctx, end.Cron))
}

func (cs Crons) resultOf(ctx context.Context, end wire.FireEnd) (ended result, err error) {
	switch {
	case end.Failure != "":
		ended = result{Status: skeptype.Failed, Error: end.Failure}
	case end.Delivery.Launch != nil:
		ended, err = cs.pipelineResult(ctx, wire.Root(end.Session))
	default:
		ended, err = cs.turnResult(end.Session)
	}
	if end.TimedOut && ended.Status == skeptype.Aborted {
		ended.Status, ended.Error = skeptype.TimedOut, fmt.Sprintf("timed out after %v", end.Timeout)
	}
	return ended, err
}

// turnResult has the data even of a fire whose command failed, since that is what says how.
func (cs Crons) turnResult(id skeptype.ID) (result, error) {
	turn, err := session.TurnOf(cs.Home, id, wire.FireMessage)
	ended := result{Status: turn.Status, Output: turn.Output, Error: turn.Error}
	if record, _, _ := session.RecordFile(cs.Home, id).Read(); record.Check.Schema != "" {
		written, _ := store.Of(cs.Home, id).Get(record.Check.Schema) // Its damage has failed the turn already.
		if schema, err := answer.Compile([]byte(written)); err == nil && schema.Check(turn.Output) == nil {
			ended.Data = answer.Data(turn.Output)
		}
	}
	ended.Digest = digestOf(ended.Output, ended.Data)
	return ended, err
}
