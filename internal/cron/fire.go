package cron

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// fireRecord is the record of one fire. It outlasts the fire's session.
type fireRecord struct {
	Workflow skeptype.ID     `json:"workflow"`
	Run      string          `json:"run"` // the id of the run that has taken the occurrence
	Time     time.Time       `json:"time"`
	Started  time.Time       `json:"started"`
	Status   skeptype.Status `json:"status"`
	Output   string          `json:"output,omitempty"`
	Error    string          `json:"error,omitempty"`
}

const (
	runsFolder  = "runs"
	keptRuns    = 100
	answerChars = 4000
)

// BeginFire makes an occurrence's session, unless the cron is gone or another run has the occurrence.
func (cs Crons) BeginFire(
	ctx context.Context, occurrence wire.Occurrence, workflow skeptype.ID, runID string,
) (fire wire.Fire, err error) {
	c, err := cs.Read(occurrence.Cron)
	if errors.Is(err, wire.ErrInvalid) {
		return fire, cs.locked(ctx, occurrence.Cron, func() error {
			if disk.Exists(cs.file(occurrence.Cron, recordFile)) {
				return nil
			}
			return cs.deleteSchedule(ctx, occurrence.Cron)
		})
	} else if err != nil {
		return fire, err
	}
	sessionID := skeptype.ID(string(c.ID) + occurrence.Time.UTC().Format("-20060102-150405"))
	path := cs.file(c.ID, runsFolder, string(sessionID))
	earlier, found, err := disk.ReadJSON[fireRecord](path)
	if _, taken, _ := session.RecordFile(cs.Home, sessionID).Read(); err != nil ||
		(found || taken) && earlier.Run != runID {
		return fire, err
	}
	if err := disk.WriteJSON(path, fireRecord{
		Workflow: workflow, Run: runID, Time: occurrence.Time, Started: time.Now(), Status: skeptype.Running,
	}); err != nil {
		return fire, err
	}
	fire = wire.Fire{
		Occurrence: occurrence, Session: sessionID, Title: text.OneLine(c.Prompt, 80), Timeout: c.Timeout,
		Delivery: wire.Delivery{ID: wire.FireMessage, Change: c.Policy},
	}
	creator, err := session.LoadCallerFrom(cs.Home, cs.file(c.ID, callerFile))
	if err != nil {
		return fire, err
	}
	creator.Env = append(creator.Env, "TZ="+c.When.Zone)
	fire.Delivery.Prompt, err = store.Of(cs.Home, sessionID).SaveText(c.Prompt)
	record := session.Record{
		ID: sessionID, Dir: c.Dir, Title: fire.Title, Created: time.Now(), Cron: c.ID, Queue: cs.Home.Queue(),
		ListsChildren: true,
	}
	return fire, errors.Join(err, creator.Save(cs.Home, sessionID), record.Save(cs.Home))
}

// recordEnd records how a fire ended, and forgets the oldest.
func (cs Crons) recordEnd(fire wire.Fire, turn skeptype.Turn) error {
	path := cs.file(fire.Cron, runsFolder, string(fire.Session))
	ended, found, err := disk.ReadJSON[fireRecord](path)
	if !found {
		return err // The cron has been deleted.
	}
	ended.Status = turn.Status
	ended.Output = text.ClipMiddle(turn.Output, answerChars)
	ended.Error = turn.Error
	names, err := disk.List(cs.file(fire.Cron, runsFolder))
	for _, old := range names[:max(len(names)-keptRuns, 0)] {
		err = errors.Join(err, disk.Remove(cs.file(fire.Cron, runsFolder, old)))
	}
	return errors.Join(err, disk.WriteJSON(path, ended))
}

// EndFire tells the cron's channels how a fire has ended, and records that.
func (cs Crons) EndFire(ctx context.Context, end wire.FireEnd) (wire.Outcome, error) {
	turn, err := session.TurnOf(cs.Home, end.Session, wire.FireMessage)
	if err != nil {
		return wire.Outcome{}, err
	}
	if end.TimedOut && turn.Status == skeptype.Aborted {
		turn.Status = skeptype.TimedOut
		turn.Error = fmt.Sprintf("timed out after %v", end.Timeout)
	}
	message := notify.Message{
		Type: notify.CronFired, Subject: end.Session, Status: turn.Status, Output: turn.Output, Error: turn.Error,
	}
	if err := session.Notify(ctx, cs.Client, "fire", message); err != nil {
		return wire.Outcome{}, err
	}
	return wire.Outcome{Status: turn.Status, Error: turn.Error}, cs.recordEnd(end.Fire, turn)
}
