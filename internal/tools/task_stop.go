package tools

import (
	"context"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/skeptype"
)

type taskStopArgs struct {
	ID    skeptype.ID `json:"task_id"`
	Force bool        `json:"force,omitempty" jsonschema:"Send SIGKILL at once."`
}

var taskStop = tool[taskStopArgs]{
	definition: definition{name: "task_stop", audience: writers, parameters: schemaOf[taskStopArgs](nil)},
	traits:     func(a taskStopArgs) callTraits { return callTraits{summary: string(a.ID)} },
	run: func(ctx context.Context, in *Invocation, a taskStopArgs) (Result, error) {
		if err := in.checkTask(a.ID); err != nil {
			return Result{}, err
		}
		if err := task.Stop(ctx, in.Runs, a.ID, a.Force); err != nil {
			return Result{}, err
		}
		state, err := task.Status(ctx, in.Runs, a.ID)
		return Result{Text: text.JSON(state, ""), ReportedTask: reportedIfEnded(a.ID, state.Status)}, err
	},
}
