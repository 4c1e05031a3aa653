package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Status reports on a pipeline, at a cost that does not follow its size. Damage to its own files is the report's Error.
func Status(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Pipeline, error) {
	isOpen, err := r.IsOpen(ctx, id)
	if err != nil {
		return skeptype.Pipeline{}, err
	}
	sessionID, _ := session.IDOf(r.Home, id) // The caller has found the pipeline by it.
	report := skeptype.Pipeline{PipelineID: id, SessionID: sessionID, Stages: []skeptype.Stage{}}
	err = readStatus(ctx, r, &report, isOpen)
	if disk.IsDamage(err) {
		report.Status, report.Error = skeptype.Aborted, err.Error()
	}
	if isOpen {
		report.Status = skeptype.Running
	}
	return report, disk.IgnoreDamage(err)
}

func readStatus(ctx context.Context, r runs.Client, report *skeptype.Pipeline, isOpen bool) error {
	id := report.PipelineID
	p, planErr := planFile(r.Home, id).Require()
	record, _, recordErr := runs.RecordFile(r.Home, id).Read()
	counted, _, tallyErr := tallyFile(r.Home, id).Read()
	if err := cmp.Or(planErr, recordErr); err != nil {
		return err
	}
	report.Description, report.Limit, report.Projection = p.Description, p.Limit, counted.Projection
	report.Warnings = slices.Concat(p.Warnings, counted.Warnings, swarm.ExportWarnings(r.Home, id))
	if outcome := record.FinalOutcome(); !isOpen {
		report.Status, report.Error, report.DurationMS = outcome.Status, outcome.Error, outcome.Duration.Milliseconds()
	} else if record.Launches > 0 && record.Outcome == nil {
		own, _ := runs.ProgressFile(r.Home, id).Read()
		report.WaitingFor, report.DurationMS = own.Wait().String(), time.Since(record.Started).Milliseconds()
	}
	for _, id := range slices.Concat(p.swarms(), p.Former) {
		found, err := swarm.Overview(ctx, r, id, 0)
		if err != nil {
			return err
		}
		addFigures(report, found)
		if i := p.stageOf(id); i >= 0 {
			addStage(report, p.Stages[i], found, counted)
		}
	}
	if counted.Speaker == "" || !hasRunToItsEnd(report.Status) {
		return tallyErr
	}
	agent, err := subagent.Status(ctx, r, counted.Speaker)
	report.Output, report.Data = agent.Output, agent.Data
	return err
}

// hasRunToItsEnd reports whether a pipeline has ended with nothing left to start.
func hasRunToItsEnd(status skeptype.Status) bool {
	return status == skeptype.Completed || status == skeptype.PartialFailure
}

func addFigures(report *skeptype.Pipeline, found skeptype.Swarm) {
	report.Usage = report.Usage.Plus(found.Usage)
	report.TokensUsed += found.TokensUsed
	report.CutOffTokens += found.CutOffTokens
	report.RefusedCalls += found.RefusedCalls
	report.WaitingFor = cmp.Or(report.WaitingFor, found.WaitingFor)
}

func addStage(report *skeptype.Pipeline, planned Stage, found skeptype.Swarm, counted tally) {
	var stage skeptype.Stage
	if i := slices.IndexFunc(counted.Stages, func(s skeptype.Stage) bool { return s.SwarmID == planned.SwarmID }); i >= 0 {
		stage = counted.Stages[i]
	}
	if hasRunToItsEnd(report.Status) && stage.Summary != found.Summary {
		report.Status = skeptype.PartialFailure
		report.Warnings = append(report.Warnings, fmt.Sprintf(`Agents of stage %s have run since the pipeline ended. `+
			`"skep resume %s" carries their results on.`, planned.Name, report.PipelineID))
	}
	stage.Name, stage.SwarmID, stage.Worktree = planned.Name, planned.SwarmID, planned.Worktree
	stage.Status, stage.Summary, stage.Usage = found.Status, found.Summary, found.Usage
	stage.Running, stage.Waiting, stage.Queued = found.Running, found.Waiting, found.Queued
	stage.Summary.Failed += stage.ItemFailures
	switch {
	case !stage.Status.Ended() && stage.Total() == 0:
		stage.Status = skeptype.Queued
	case stage.Status == skeptype.Completed && stage.ItemFailures > 0:
		stage.Status = skeptype.PartialFailure
	case stage.Status == skeptype.Aborted && report.Status == skeptype.Paused:
		stage.Status = skeptype.Paused
	}
	report.Stages = append(report.Stages, stage)
}

// AwaitCarried waits for a pipeline that was started again only to carry an agent's result on.
func AwaitCarried(ctx context.Context, r runs.Client, agent skeptype.ID) error {
	id, found := Owner(r.Home, agent)
	if !found {
		return nil
	}
	if p, _, _ := planFile(r.Home, id).Read(); p.WokenBy != agent {
		return nil
	}
	return r.Await(ctx, id)
}

// ErrIsPipeline is the error for a pipeline's id where a swarm's is wanted.
func ErrIsPipeline(h home.Home, id skeptype.ID) error {
	swarms, _ := Swarms(h, id)
	return wire.Invalidf("%s is a pipeline: name the swarm of one of its stages (%s)", id, text.Some(swarms, 8))
}

// IsFinished reports whether a resume would have nothing to do.
func IsFinished(report skeptype.Pipeline) bool {
	return report.Status == skeptype.Completed && report.Remaining() == 0 && report.RefusedCalls == 0
}
