package tools

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (in *Invocation) taskID() skeptype.ID { return wire.ChildID(in.Agent, wire.KindTask, in.Number) }

func (in *Invocation) startCommand(a bashArgs) (Result, error) {
	limits := in.Caller.Config.Tasks
	if a.Service {
		limits.Timeout.Duration = 0
	}
	spec := task.Spec{
		ID: in.taskID(), Name: taskName(cmp.Or(a.Name, a.Line)), Line: a.Line, Dir: in.abs(a.Cwd),
		Timeout: cmp.Or(a.timeout(), limits.Timeout.Duration), Key: in.Key, Workspace: in.Dir,
		Unsandboxed: a.Unsandboxed, Service: a.Service, ReadOnly: in.onlyReads,
	}
	spec.Sandbox, _ = in.Guard().Sandbox(a.action(in))
	return in.startTask(spec, &wire.Launch{
		Task: &wire.TaskInput{ID: spec.ID, Name: spec.Name, Slots: limits.Concurrency, Service: a.Service},
	})
}

func taskName(words string) string { return text.OneLine(words, 60) }

func (in *Invocation) startTask(spec task.Spec, launch *wire.Launch) (Result, error) {
	if in.Tasks >= config.MaxTasks {
		return Result{}, wire.Invalidf(
			"you have %d tasks that have not ended, which is the limit: wait for some, or stop them", in.Tasks)
	}
	spec.Owner = in.Agent
	spec.Name = taskName(spec.Name)
	spec.Created = time.Now()
	return Result{Launch: launch, Background: true}, task.SpecFile(in.Home, spec.ID).Write(spec)
}

// startWait bounds how long "at once" waits to be able to say "running".
const startWait = 2 * time.Second

// taskStarted reports on a task as it began. Its end, however soon, is for the notice to tell.
func (in *Invocation) taskStarted(ctx context.Context, id skeptype.ID) (Result, error) {
	if in.checkTask(id) != nil {
		return Result{}, errInterrupted
	}
	run, err := in.Runs.Status(ctx, id)
	if err != nil {
		return Result{}, err
	}
	if run == enums.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED {
		return Result{}, cmp.Or(task.SpecFile(in.Home, id).Remove(), errInterrupted)
	}
	if !in.WaitsForSlot {
		err := awaitFor(ctx, startWait, func(ctx context.Context) error {
			return task.Await(ctx, in.Runs, id, func(status skeptype.Status) bool { return status != skeptype.Pending })
		})
		if err != nil {
			return Result{}, err
		}
	}
	state, err := task.Status(ctx, in.Runs, id)
	if state.StartedAt != nil {
		state.Status = skeptype.Running
		state.CompletedAt = nil
		state.ExitCode = nil
		state.Error = ""
		state.Note = ""
	}
	return Result{Text: text.JSON(state, "")}, err
}

// awaitFor returns nil when the wait times out.
func awaitFor(ctx context.Context, limit time.Duration, await func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := await(bounded)
	if errors.Is(bounded.Err(), context.DeadlineExceeded) {
		return context.Cause(ctx)
	}
	return err
}

// checkTask keeps an agent to its own tasks, and the lead to its session's.
func (in *Invocation) checkTask(id skeptype.ID) error {
	if id == in.Agent || !wire.Within(id, in.Agent) {
		return task.ErrUnknown(id)
	}
	_, err := task.Find(in.Home, id)
	return err
}

// reportedIfEnded names a task that has ended, since a result that shows its end makes its notice needless.
func reportedIfEnded(id skeptype.ID, status skeptype.Status) skeptype.ID {
	if status.Ended() {
		return id
	}
	return ""
}
