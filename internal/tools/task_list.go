package tools

import (
	"cmp"
	"context"
	"slices"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type taskListArgs struct {
	Line string `json:"command,omitempty" jsonschema:"Start this as a task instead."`
	Name string `json:"name,omitempty" jsonschema:"A few words for that task."`
	Cwd  string `json:"cwd,omitempty"`

	Status skeptype.Status `json:"status,omitempty" jsonschema:"List only the tasks in this state."`
}

func (a taskListArgs) asBash() bashArgs {
	return bashArgs{Line: a.Line, Name: a.Name, Cwd: a.Cwd, Background: true}
}

var taskStates = []skeptype.Status{
	skeptype.Pending, skeptype.Running, skeptype.Completed, skeptype.Failed, skeptype.Stopped,
}

var taskList = tool[taskListArgs]{
	definition: definition{name: "task_list", audience: leadOnly, parameters: schemaOf[taskListArgs](nil)},
	traits: func(a taskListArgs) callTraits {
		return callTraits{summary: cmp.Or(a.Line, string(a.Status)), readOnly: a.Line == ""}
	},
	needs: func(ctx context.Context, in *Invocation, a taskListArgs) (need, error) {
		if a.Line == "" {
			return need{}, nil
		}
		return bashNeeds(ctx, in, a.asBash())
	},
	run: func(ctx context.Context, in *Invocation, a taskListArgs) (Result, error) {
		if a.Line != "" {
			return runBash(ctx, in, a.asBash())
		}
		if a.Status != "" && !slices.Contains(taskStates, a.Status) {
			return Result{}, wire.Invalidf("unknown status %q: use one of %v, or leave it out",
				text.OneLine(string(a.Status), 40), taskStates)
		}
		tasks, err := task.List(ctx, in.Runs, in.Agent)
		if err != nil {
			return Result{}, err
		}
		return in.tasksResult(slices.DeleteFunc(tasks, func(t skeptype.Task) bool {
			return a.Status != "" && t.Status != a.Status
		}))
	},
	conclude: func(ctx context.Context, in *Invocation, _ taskListArgs) (Result, error) {
		return in.taskStarted(ctx, in.taskID())
	},
}
