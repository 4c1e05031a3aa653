package tools

import (
	"context"

	"github.com/skep/skep/internal/wire"
)

type taskStopArgs struct {
	ID    wire.ID `json:"task_id"`
	Force bool    `json:"force"`
}

var taskStop = tool[taskStopArgs]{
	definition: definition{name: "task_stop", audience: writers, parameters: object(fields{
		"task_id": taskIDField,
		"force":   boolean("Send SIGKILL at once."),
	}, "task_id")},
	traits: func(a taskStopArgs) callTraits { return callTraits{summary: string(a.ID)} },
	run: func(ctx context.Context, in *Invocation, a taskStopArgs) (Result, error) {
		if err := in.checkTask(a.ID); err != nil {
			return Result{}, err
		}
		if err := in.Ledger.StopTask(ctx, a.ID, a.Force); err != nil {
			return Result{}, err
		}
		task, err := in.Ledger.Task(ctx, a.ID)
		return Result{Text: toJSON(task, ""), Read: readIfEnded(a.ID, task.Status)}, err
	},
}
