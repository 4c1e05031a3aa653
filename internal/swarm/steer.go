package swarm

import (
	"context"
	"slices"
	"time"

	sdk "go.temporal.io/sdk/client"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// nextRun is what a swarm is to do about a stored plan, in both forms, since it may end at any moment.
type nextRun struct {
	steering wire.Steering   // for a run that is open
	input    wire.SwarmInput // for a new one
}

func nextRunOf(planned plan.Plan, timeout time.Duration) nextRun {
	input := planned.Input
	input.Timeout = max(timeout, 0)
	return nextRun{input: input, steering: wire.Steering{
		Concurrency: input.Concurrency, OnError: input.OnError, Timeout: input.Timeout, Out: input.Out,
	}}
}

// steerOrLaunch returns the run's limit, once the change cannot be lost. The caller holds the swarm's lock.
func (n nextRun) steerOrLaunch(ctx context.Context, conn runs.Connection, change *session.Prepared) (int, error) {
	limit, steered, err := steer(ctx, conn, change, n.input.ID, n.steering)
	if steered || err != nil {
		return limit, err
	}
	return n.input.Size, change.Deliver(ctx, conn, wire.Delivery{Launch: &wire.Launch{Swarm: &n.input}})
}

// steer changes a running swarm, and its session's settings. It reports false if the swarm has ended.
func steer(
	ctx context.Context, conn runs.Connection, change *session.Prepared, id skeptype.ID, steering wire.Steering,
) (limit int, steered bool, err error) {
	open, err := runs.Get(ctx, conn, func(r runs.Client) (bool, error) { return r.IsOpen(ctx, id) })
	if !open || err != nil {
		return 0, false, err
	}
	// The settings go first, so that an agent which goes on finds its larger budget.
	if err := change.Deliver(ctx, conn, wire.Delivery{}); err != nil {
		return 0, false, err
	}
	// A swarm that is ending refuses, and Get asks again until it has ended.
	steered, err = runs.Get(ctx, conn, func(r runs.Client) (bool, error) {
		if open, err := r.IsOpen(ctx, id); !open {
			return false, err
		}
		update, err := r.Temporal.UpdateWorkflow(ctx, sdk.UpdateWorkflowOptions{
			WorkflowID: string(id), UpdateName: wire.UpdateSteer, Args: []any{steering},
			WaitForStage: sdk.WorkflowUpdateStageCompleted,
		})
		if err != nil {
			return false, err
		}
		return true, update.Get(ctx, &limit)
	})
	return limit, steered, err
}

// Survey tells a running swarm how it stands under its latest plan. It first stops the agents that are superseded.
func Survey(ctx context.Context, run runs.Run, request wire.SurveyRequest) (survey wire.Survey, err error) {
	stored, err := plan.File(run.Home, run.ID).Require()
	if err != nil {
		return survey, err
	}
	entries, err := stored.All(run.Home)
	if err != nil {
		return survey, err
	}
	stored.Input.Size = min(stored.Input.Size, request.Limit)
	var superseded []skeptype.ID
	var failures []subagent.Failure
	for _, entry := range entries {
		id := entry.Agent.ID
		record, _, err := runs.RecordFile(run.Home, id).Read()
		if disk.IgnoreDamage(err) != nil {
			return survey, err
		}
		running := slices.Contains(request.Running, id)
		if entry.Superseded && (running || record.Launches > 0 && record.Outcome == nil) {
			superseded = append(superseded, id)
		}
		if !entry.Superseded && subagent.HasFailed(record) {
			failures = append(failures, subagent.Failure{Agent: id, Launch: record.Launches})
		}
		isDueNext := entry.AwaitsRerun(record) || entry.WasStoppedInVain(record) || entry.CheckedUpTo >= max(record.Launches, 1)
		if running && (!stored.Asks(entry) || isDueNext) {
			survey.Again = append(survey.Again, id)
		}
		if !stored.Asks(entry) {
			continue
		}
		survey.Size, survey.End = survey.Size+1, entry.Number+1
		if entry.Number < request.Seen && !running && !entry.IsDue(record) {
			wire.CountAgent(&survey.Summary, record.FinalOutcome().Status)
		}
	}
	run.LogIfFailed(ctx, "listing the failures", subagent.SyncFailures(ctx, run.Client, run.ID, failures))
	_, err = run.StopOpen(ctx, superseded...)
	return survey, err
}
