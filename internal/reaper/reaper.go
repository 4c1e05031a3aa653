// Package reaper clears up after what ended without saying so: a Terminate, and a dead engine.
package reaper

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
)

// Reap cancels the children, and ends the commands, whose owner has no open run. open lists the open runs.
func Reap(ctx context.Context, l runs.Ledger, open []*workflow.WorkflowExecutionInfo) error {
	alive := map[wire.ID]bool{}
	for _, id := range runs.IDs(open) {
		alive[id] = true
	}
	// The list may be behind, so only Temporal's own word makes an orphan.
	gone := func(owner wire.ID) bool {
		if _, known := alive[owner]; !known {
			isOpen, err := l.IsOpen(ctx, owner)
			alive[owner] = isOpen || err != nil
		}
		return !alive[owner]
	}

	commands, err := keeper.Running(l.Home)
	for _, run := range open {
		if parent := wire.ID(run.GetParentExecution().GetWorkflowId()); parent != "" && gone(parent) {
			err = errors.Join(err, runs.IgnoreNotFound(l.Temporal.CancelWorkflow(ctx, run.GetExecution().GetWorkflowId(), run.GetExecution().GetRunId())))
		}
	}
	for _, command := range commands {
		if gone(command.Owner) {
			go func() { _, _ = command.Stop(ctx, "its owner has ended", keeper.Grace) }()
		}
	}
	return err
}

// Revive fails the attempts that began before this engine did. They died with the last one, and
// would otherwise hold up their workflows until a heartbeat timeout.
func Revive(ctx context.Context, l runs.Ledger, id wire.ID, born time.Time) error {
	description, err := l.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	if err != nil {
		return runs.IgnoreNotFound(err)
	}
	run := description.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	died := temporal.NewApplicationErrorWithOptions("the engine restarted", "EngineRestarted", temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond})
	for _, pending := range description.GetPendingActivities() {
		if pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED && pending.GetLastStartedTime().AsTime().Before(born) {
			err = errors.Join(err, runs.IgnoreNotFound(l.Temporal.CompleteActivityByID(ctx, l.Home.Namespace(), string(id), run, pending.GetActivityId(), nil, died)))
		}
	}
	return err
}
