package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
)

// taskWorkflow runs background commands. Their output is read only when a query asks: signalling it
// to the workflow would grow a history for as long as a command prints.
type taskWorkflow struct{ readTask wire.TaskReader }

func (t taskWorkflow) run(ctx workflow.Context, in wire.TaskInput) (wire.Ending, error) {
	err := workflow.SetQueryHandler(ctx, wire.QueryState, func() (wire.TaskSnapshot, error) {
		return t.readTask(in.ID)
	})
	if err != nil {
		return wire.Ending{}, err
	}
	if _, err := beginRun(ctx, wire.RunStart{}); err != nil {
		return wire.Ending{}, err
	}
	if start := workflow.GetSignalChannel(ctx, wire.SignalStart); in.Held {
		_ = workflow.Await(ctx, func() bool { return start.Len() > 0 })
		start.ReceiveAsync(nil)
	}
	outcome, err := execute(ctx, wire.RunTask, in.Name, wire.None{})
	if err != nil {
		outcome, err = execute(detached(ctx), wire.StopTask, in.Name, wire.None{})
		if err != nil {
			return wire.Ending{}, err
		}
	}
	return closeRun(ctx, wire.Ending{Outcome: outcome}, "")
}
