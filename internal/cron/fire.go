package cron

import (
	"context"
	"errors"
	"time"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// fireRecord is the record of one fire. It outlasts the fire's session.
type fireRecord struct {
	Workflow wire.ID     `json:"workflow"`
	Run      string      `json:"run"` // Temporal's, which has the right to the occurrence
	Time     time.Time   `json:"time"`
	Started  time.Time   `json:"started"`
	Status   wire.Status `json:"status"`
	Output   string      `json:"output,omitempty"`
	Error    string      `json:"error,omitempty"`
}

const (
	runsFolder  = "runs"
	keptRuns    = 100
	answerChars = 4000
)

// BeginFire makes an occurrence's session, unless the cron is gone or another run has the occurrence.
func (t Crons) BeginFire(ctx context.Context, occurrence wire.Occurrence, workflow wire.ID, runID string) (fire wire.Fire, err error) {
	c, err := t.Read(occurrence.Cron)
	if errors.Is(err, wire.ErrInvalid) {
		return fire, t.locked(ctx, occurrence.Cron, func() error {
			if disk.Exists(t.file(occurrence.Cron, recordFile)) {
				return nil
			}
			return t.deleteSchedule(ctx, occurrence.Cron)
		})
	} else if err != nil {
		return fire, err
	}
	session := wire.ID(string(c.ID) + occurrence.Time.UTC().Format("-20060102-150405"))
	path := t.file(c.ID, runsFolder, string(session))
	earlier, found, err := disk.ReadJSON[fireRecord](path)
	if _, taken, _ := t.Store(session).Session().Read(); err != nil || (found || taken) && earlier.Run != runID {
		return fire, err
	}
	if err := disk.WriteJSON(path, fireRecord{Workflow: workflow, Run: runID, Time: occurrence.Time, Started: time.Now(), Status: wire.Running}); err != nil {
		return fire, err
	}
	fire = wire.Fire{
		Occurrence: occurrence, Session: session, Title: text.OneLine(c.Prompt, 80), Timeout: c.Timeout,
		Delivery: wire.Delivery{ID: wire.FireMessage, Change: c.Settings},
	}
	creator, err := caller.LoadFrom(t.Home, t.file(c.ID, callerFile))
	if err != nil {
		return fire, err
	}
	creator.Env = append(creator.Env, "TZ="+c.When.Zone)
	fire.Delivery.Prompt, err = t.Store(session).SaveText(c.Prompt)
	return fire, errors.Join(err, creator.Save(t.Home, session),
		t.Store(session).Session().Write(store.Session{ID: session, Dir: c.Dir, Title: fire.Title, Created: time.Now(), Cron: c.ID, Queue: t.Home.Queue()}))
}

// EndFire records how a fire ended, and forgets the oldest.
func (t Crons) EndFire(fire wire.Fire, turn skeptype.Turn) error {
	path := t.file(fire.Cron, runsFolder, string(fire.Session))
	ended, found, err := disk.ReadJSON[fireRecord](path)
	if !found {
		return err // the cron has been deleted
	}
	ended.Status, ended.Output, ended.Error = turn.Status, text.ClipMiddle(turn.Output, answerChars), turn.Error
	names, err := disk.List(t.file(fire.Cron, runsFolder))
	for _, old := range names[:max(len(names)-keptRuns, 0)] {
		err = errors.Join(err, disk.Remove(t.file(fire.Cron, runsFolder, old)))
	}
	return errors.Join(err, disk.WriteJSON(path, ended))
}

// ApprovalDeadline is when an approval that a fire asks for now is denied, so that the fire can end before the next. Zero is never.
func (t Crons) ApprovalDeadline(fire store.Session) time.Time {
	const margin = 5 * time.Minute
	c, err := t.Read(fire.Cron)
	if err != nil {
		return time.Time{}
	}
	described, _ := c.Report()
	if described.Status != skeptype.CronActive {
		return time.Time{}
	}
	return described.Next[0].Add(-min(margin, described.Next[0].Sub(fire.Created)/4))
}
