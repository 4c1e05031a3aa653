package tools

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

var taskIDField = str("From the call that started the task.")

func (in *Invocation) taskID() wire.ID { return wire.ChildID(in.Agent, wire.KindTask, in.Number) }

func (in *Invocation) startCommand(a bashArgs) (Result, error) {
	limits := in.Caller.Config.Tasks
	task := store.Task{
		ID: in.taskID(), Name: taskName(cmp.Or(a.Name, a.Command)), Command: a.Command, Dir: in.abs(a.Cwd),
		Timeout: cmp.Or(a.Timeout.duration(), limits.Timeout.Duration), Key: in.Key, Workspace: in.Session.Dir, Outside: a.Outside,
	}
	return in.startTask(task, &wire.Launch{Task: &wire.TaskInput{ID: task.ID, Name: task.Name, Slots: limits.Concurrency}})
}

func taskName(words string) string { return text.OneLine(words, 60) }

func (in *Invocation) startTask(task store.Task, launch *wire.Launch) (Result, error) {
	if in.Tasks >= config.MaxTasks {
		return Result{}, wire.Invalidf("you have %d tasks that have not ended, which is the limit: wait for some, or stop them", in.Tasks)
	}
	task.Owner, task.Name, task.Created = in.Agent, taskName(task.Name), time.Now()
	return Result{Launch: launch, Background: true}, in.store().Task(task.ID).Write(task)
}

// startWait bounds how long "at once" waits to be able to say "running".
const startWait = 2 * time.Second

// taskStarted reports on a task as it began. Its end, however soon, is for the notice to tell.
func (in *Invocation) taskStarted(ctx context.Context, id wire.ID) (Result, error) {
	if in.checkTask(id) != nil {
		return Result{}, errInterrupted
	}
	run, err := in.Ledger.RunStatus(ctx, id)
	if err != nil {
		return Result{}, err
	}
	if run == enums.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED {
		return Result{}, cmp.Or(in.store().Task(id).Remove(), errInterrupted)
	}
	if !in.Held {
		if err := in.awaitTask(ctx, id, startWait, func(status wire.Status) bool { return status != wire.Pending }); err != nil {
			return Result{}, err
		}
	}
	task, err := in.Ledger.Task(ctx, id)
	if task.StartedAt != nil {
		task.Status, task.CompletedAt, task.ExitCode, task.Error, task.Note = wire.Running, nil, nil, "", ""
	}
	return Result{Text: toJSON(task, "")}, err
}

// awaitTask takes the end of its time for no error.
func (in *Invocation) awaitTask(ctx context.Context, id wire.ID, limit time.Duration, wanted func(wire.Status) bool) error {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := in.Ledger.AwaitTask(bounded, id, wanted)
	if errors.Is(bounded.Err(), context.DeadlineExceeded) {
		return context.Cause(ctx)
	}
	return err
}

// checkTask keeps an agent to its own tasks, and the lead to its session's.
func (in *Invocation) checkTask(id wire.ID) error {
	if id == in.Agent || !wire.Within(id, in.Agent) {
		return runs.ErrNoTask(id)
	}
	_, err := in.Ledger.TaskSpec(id)
	return err
}

// readIfEnded names the task whose notice a result makes needless.
func readIfEnded(id wire.ID, status wire.Status) wire.ID {
	if wire.Ended(status) {
		return id
	}
	return ""
}
