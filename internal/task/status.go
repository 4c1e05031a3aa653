package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// List reports on the tasks of the session that id belongs to, oldest first.
func List(ctx context.Context, r runs.Client, id skeptype.ID) ([]skeptype.Task, error) {
	ids, err := store.Of(r.Home, id).TaskIDs()
	tasks := []skeptype.Task{}
	for _, id := range ids {
		if task, err := Status(ctx, r, id); err == nil {
			tasks = append(tasks, task)
		} else if !errors.Is(err, wire.ErrInvalid) {
			return nil, err
		}
	}
	slices.SortFunc(tasks, func(a, b skeptype.Task) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return tasks, err
}

// Status reports on a task. One whose files are damaged has failed, unless it still runs.
func Status(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Task, error) {
	task, err := readStatus(ctx, r, id)
	if !disk.IsDamage(err) {
		return task, err
	}
	open, openErr := r.IsOpen(ctx, id)
	task.TaskID = id
	task.Status = skeptype.Failed
	task.Error = err.Error()
	if open {
		task.Status = skeptype.Running
	}
	return task, openErr
}

func readStatus(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Task, error) {
	spec, err := Find(r.Home, id)
	if err != nil {
		return skeptype.Task{}, err
	}
	if spec.IsAgent() {
		output, err := agentOutput(ctx, r, spec)
		return output.Task, err
	}
	task, err := commandStatus(r.Home, spec)
	if err != nil || task.Status != skeptype.Pending {
		return task, err
	}
	progress, _ := runs.ProgressFile(r.Home, id).Read()
	if progress.Waiting != "" {
		task.Note = "it waits for " + progress.Wait().String()
	}
	status, err := r.Status(ctx, id)
	if status == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		task.Status, task.Error = skeptype.Stopped, runs.Terminated
	}
	return task, err
}

const maxCommandChars = 2000

func newReport(spec Spec) skeptype.Task {
	return skeptype.Task{
		TaskID: spec.ID, Owner: spec.Owner, Name: spec.Name, Command: text.Clip(spec.Line, maxCommandChars),
		Cwd: spec.Dir, Service: spec.Service, Status: skeptype.Pending, CreatedAt: spec.Created,
	}
}

// commandStatus goes by the keeper's files, which are true whether an engine runs or not.
func commandStatus(h home.Home, spec Spec) (skeptype.Task, error) {
	task, command := newReport(spec), commands.Find(spec.command(h))
	started, running := command.Started()
	exit, ended, err := command.Exit()
	switch {
	case ended:
		applyExit(&task, exit)
	case running:
		task.Status, task.StartedAt = skeptype.Running, &started.Started
	}
	stdout, outErr := command.Tail(keeper.Stdout, 0)
	stderr, errErr := command.Tail(keeper.Stderr, 0)
	task.StdoutBytes, task.StderrBytes = stdout.Total, stderr.Total
	return task, errors.Join(err, outErr, errErr)
}

func applyExit(task *skeptype.Task, exit keeper.Exit) {
	task.Status = skeptype.Failed
	task.Error = exit.Reason
	task.CompletedAt = &exit.Ended
	if !exit.Started.IsZero() {
		task.StartedAt = &exit.Started
	}
	switch exit.Cause {
	case keeper.Exited:
		task.ExitCode = &exit.Code
		task.Error = fmt.Sprintf("exit code %d", exit.Code)
		task.Note = exit.Reason
		if exit.Code == 0 {
			task.Status, task.Error = skeptype.Completed, ""
		}
	case keeper.TimedOut, keeper.Stopped:
		task.Status, task.ExitCode = skeptype.Stopped, &exit.Code
	case keeper.Prevented:
		task.Status = skeptype.Stopped
	case keeper.NotStarted:
		task.Error = "it could not start: " + exit.Reason
	case keeper.Lost:
		task.Error = "interrupted: it was lost with the process that watched it, as in a reboot. " +
			"It may have partly run, and was not run again"
	}
}

func agentOutput(ctx context.Context, r runs.Client, spec Spec) (skeptype.TaskOutput, error) {
	agent, err := subagent.Status(ctx, r, spec.ID)
	task := skeptype.TaskOutput{Task: newReport(spec), Stdout: agent.Output}
	task.AgentID = spec.ID
	task.StartedAt = &spec.Created
	task.Error = agent.Error
	task.Note = agent.ResumeHint
	task.StdoutBytes = int64(len(agent.Output))
	task.Status = agent.Status
	switch agent.Status {
	case skeptype.Completed, skeptype.Failed:
	case skeptype.TimedOut, skeptype.Aborted:
		task.Status = skeptype.Stopped
	default:
		task.Status = skeptype.Running
		return task, err
	}
	task.CompletedAt = new(spec.Created.Add(time.Duration(agent.DurationMS) * time.Millisecond))
	return task, err
}

// Await returns once a task's state is one that is wanted.
func Await(ctx context.Context, r runs.Client, id skeptype.ID, wanted func(skeptype.Status) bool) error {
	return proc.Poll(ctx, func() (bool, error) {
		task, err := Status(ctx, r, id)
		return wanted(task.Status), err
	})
}

// Running reports on the commands of this host that run as tasks, oldest first. It needs no engine.
func Running(h home.Home) (tasks []skeptype.Task) {
	started, _ := keeper.Running(h)
	slices.SortFunc(started, func(a, b keeper.Started) int { return a.Started.Compare(b.Started) })
	for _, command := range started {
		if spec, err := Find(h, command.Owner); err == nil && !spec.IsAgent() && command.Process.Alive() {
			report, _ := commandStatus(h, spec)
			tasks = append(tasks, report)
		}
	}
	return tasks
}
