package tools

import (
	"cmp"
	"context"
	"slices"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type taskListArgs struct {
	bashArgs
	Status wire.Status `json:"status"`
}

func (a taskListArgs) asBash() bashArgs {
	a.Background = true
	return a.bashArgs
}

var taskStates = []string{string(wire.Pending), string(wire.Running), string(wire.Completed), string(wire.Failed), string(wire.Stopped)}

var taskList = tool[taskListArgs]{
	definition: definition{name: "task_list", audience: leadOnly, parameters: object(fields{
		"status":  str("List only the tasks in this state.", taskStates...),
		"command": str("Start this command as a task, and list nothing."),
		"name":    nameField,
		"cwd":     cwdField,
	})},
	traits: func(a taskListArgs) callTraits {
		return callTraits{summary: cmp.Or(a.Command, string(a.Status)), readOnly: a.Command == ""}
	},
	run: func(ctx context.Context, in *Invocation, a taskListArgs) (Result, error) {
		if a.Command != "" {
			return runBash(ctx, in, a.asBash())
		}
		if a.Status != "" && !slices.Contains(taskStates, string(a.Status)) {
			return Result{}, wire.Invalidf("unknown status %q: use one of %v, or leave it out", text.OneLine(string(a.Status), 40), taskStates)
		}
		tasks, err := in.Ledger.Tasks(ctx, in.Agent)
		if err != nil {
			return Result{}, err
		}
		return in.tasksResult(slices.DeleteFunc(tasks, func(task skeptype.Task) bool { return a.Status != "" && task.Status != a.Status }))
	},
	conclude: func(ctx context.Context, in *Invocation, _ taskListArgs) (Result, error) {
		return in.taskStarted(ctx, in.taskID())
	},
}
