package worker

import (
	"context"
	"errors"

	"go.temporal.io/api/workflow/v1"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/skeptype"
)

// reap cancels the children, ends the commands and drops the approvals whose owner has no open run.
// open lists the open runs.
func reap(ctx context.Context, r runs.Client, open []*workflow.WorkflowExecutionInfo) error {
	alive := map[skeptype.ID]bool{}
	for _, id := range runs.IDs(open) {
		alive[id] = true
	}
	// The list may be behind, so Temporal is asked about each owner that it lacks.
	gone := func(owner skeptype.ID) bool {
		if _, known := alive[owner]; !known {
			isOpen, err := r.IsOpen(ctx, owner)
			alive[owner] = isOpen || err != nil
		}
		return !alive[owner]
	}

	commands, err := keeper.Running(r.Home)
	for _, run := range open {
		if parent := skeptype.ID(run.GetParentExecution().GetWorkflowId()); parent != "" && gone(parent) {
			err = errors.Join(err, runs.IgnoreNotFound(
				r.Temporal.CancelWorkflow(ctx, run.GetExecution().GetWorkflowId(), run.GetExecution().GetRunId())))
		}
	}
	for _, command := range commands {
		if gone(command.Owner) {
			go func() { _, _ = command.Stop(ctx, "its owner has ended", keeper.Grace) }()
		}
	}
	return errors.Join(err, session.ForgetApprovals(r.Home, gone))
}
