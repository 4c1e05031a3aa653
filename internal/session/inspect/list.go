package inspect

import (
	"context"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// List reports on some sessions, newest first, and on how each that is idle has ended.
func List(ctx context.Context, conn runs.Connection, selection session.Selection) ([]skeptype.Session, error) {
	sessions, err := session.List(ctx, conn, selection)
	for i := range sessions {
		report := &sessions[i]
		if report.Status != skeptype.Idle || report.Damage != "" {
			continue
		}
		ended, err := runs.Get(ctx, conn, func(r runs.Client) (ending, error) { return endingOf(ctx, r, *report) })
		if err != nil {
			return nil, err
		}
		report.Outcome, report.Summary = ended.Outcome, ended.Summary
		report.Remaining, report.ToResume = ended.Remaining, ended.ToResume
	}
	return sessions, err
}

// ending is how an idle session's work stands. Finding that reads its swarms, so it is kept until the session is next
// given work.
type ending struct {
	AsOf      time.Time        `json:"as_of"` // the session's UpdatedAt
	Outcome   skeptype.Status  `json:"outcome,omitempty"`
	Summary   skeptype.Summary `json:"summary,omitzero"`
	Remaining int              `json:"remaining,omitempty"`
	ToResume  []skeptype.ID    `json:"to_resume,omitempty"`
}

func endingOf(ctx context.Context, r runs.Client, report skeptype.Session) (ending, error) {
	id := report.SessionID
	file := store.BestEffortAt[ending](store.Work(r.Home, id).At("ending.json"))
	isCostly := len(report.Swarms)+len(report.Pipelines) > 0
	if known, _ := file.Read(); known.AsOf.Equal(report.UpdatedAt) && isCostly {
		return known, nil
	}
	ended := ending{AsOf: report.UpdatedAt}
	if record, _, _ := runs.RecordFile(r.Home, id).Read(); record.Outcome != nil && id == wire.Root(id) {
		ended.Outcome = record.Outcome.Status
		ended.addUnless(ended.Outcome == skeptype.Completed || record.Outcome.Dropped, id)
	}
	for _, child := range report.Swarms {
		found, err := swarm.Overview(ctx, r, child, 0)
		if err != nil {
			return ended, err
		}
		if child == wire.Root(id) {
			ended.Outcome, ended.Summary, ended.Remaining = found.Status, found.Summary, found.Remaining
		}
		ended.addUnless(found.Status == skeptype.Completed && found.ResumeHint == "" && found.Remaining == 0, child)
	}
	for _, child := range report.Pipelines {
		found, err := pipeline.Status(ctx, r, child)
		if err != nil {
			return ended, err
		}
		if child == wire.Root(id) {
			ended.Outcome, ended.Summary, ended.Remaining = found.Status, found.Summary(), found.Remaining()
		}
		ended.addUnless(pipeline.IsFinished(found), child)
	}
	for _, child := range report.Agents {
		record, _, _ := runs.RecordFile(r.Home, child).Read()
		ended.addUnless(record.FinalOutcome().Status == skeptype.Completed, child)
	}
	if isCostly {
		file.Write(ended)
	}
	return ended, nil
}

func (e *ending) addUnless(isFinished bool, id skeptype.ID) {
	if !isFinished {
		e.ToResume = append(e.ToResume, id)
	}
}
