package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// TaskSpec finds how a task was made. An id that names no task is wire.ErrInvalid.
func (l Ledger) TaskSpec(id wire.ID) (spec store.Task, err error) {
	found := false
	if wire.WellFormed(id) {
		spec, found, err = l.Store(id).Task(id).Read()
	}
	if err == nil && !found {
		err = ErrNoTask(id)
	}
	return spec, err
}

// ErrNoTask is the error for an id that names no task.
func ErrNoTask(id wire.ID) error {
	return wire.Invalidf("there is no task %q: use a task_id from the list of tasks, or from the call that started it", text.OneLine(string(id), 100))
}

// Command is the command of a task that is no agent.
func (l Ledger) Command(spec store.Task) keeper.Command {
	return keeper.Command{Home: l.Home, Owner: spec.ID, Key: spec.Key}
}

// Tasks reports on the tasks of the session that id belongs to, oldest first.
func (l Ledger) Tasks(ctx context.Context, id wire.ID) ([]skeptype.Task, error) {
	ids, err := l.Store(id).TaskIDs()
	tasks := []skeptype.Task{}
	for _, id := range ids {
		if task, err := l.Task(ctx, id); err == nil {
			tasks = append(tasks, task)
		} else if !errors.Is(err, wire.ErrInvalid) {
			return nil, err
		}
	}
	slices.SortFunc(tasks, func(a, b skeptype.Task) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return tasks, err
}

// Task reports on a task. One whose files are damaged has failed, unless it still runs.
func (l Ledger) Task(ctx context.Context, id wire.ID) (skeptype.Task, error) {
	task, err := l.readTask(ctx, id)
	if !disk.IsDamage(err) {
		return task, err
	}
	open, openErr := l.IsOpen(ctx, id)
	task.TaskID, task.Status, task.Error = id, wire.Failed, err.Error()
	if open {
		task.Status = wire.Running
	}
	return task, openErr
}

func (l Ledger) readTask(ctx context.Context, id wire.ID) (skeptype.Task, error) {
	spec, err := l.TaskSpec(id)
	if err != nil {
		return skeptype.Task{}, err
	}
	if spec.IsAgent() {
		output, err := l.agentTask(ctx, spec)
		return output.Task, err
	}
	task, err := l.commandTask(spec)
	if err != nil || task.Status != wire.Pending {
		return task, err
	}
	progress, _ := l.Store(id).Progress(id).Read()
	if progress.Waiting != "" {
		task.Note = "it waits for " + waitingFor(progress)
	}
	status, err := l.RunStatus(ctx, id)
	if status == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		task.Status, task.Error = wire.Stopped, errTerminated
	}
	return task, err
}

const maxCommandChars = 2000

func blankTask(spec store.Task) skeptype.Task {
	return skeptype.Task{
		TaskID: spec.ID, Owner: spec.Owner, Name: spec.Name, Command: text.Clip(spec.Command, maxCommandChars),
		Cwd: spec.Dir, Status: wire.Pending, CreatedAt: spec.Created,
	}
}

// commandTask goes by the keeper's files, which are true whether an engine runs or not.
func (l Ledger) commandTask(spec store.Task) (skeptype.Task, error) {
	task, command := blankTask(spec), commands.Find(l.Command(spec))
	live, running := command.Started()
	exit, ended, err := command.Exit()
	switch {
	case ended:
		applyExit(&task, exit)
	case running:
		task.Status, task.StartedAt = wire.Running, &live.Started
	}
	stdout, outErr := command.Tail(keeper.Stdout, 0)
	stderr, errErr := command.Tail(keeper.Stderr, 0)
	task.StdoutBytes, task.StderrBytes = stdout.Total, stderr.Total
	return task, errors.Join(err, outErr, errErr)
}

func applyExit(task *skeptype.Task, exit keeper.Exit) {
	task.Status, task.Error, task.CompletedAt = wire.Failed, exit.Reason, &exit.Ended
	if !exit.Started.IsZero() {
		task.StartedAt = &exit.Started
	}
	switch exit.Cause {
	case keeper.Exited:
		task.ExitCode, task.Error, task.Note = &exit.Code, fmt.Sprintf("exit code %d", exit.Code), exit.Reason
		if exit.Code == 0 {
			task.Status, task.Error = wire.Completed, ""
		}
	case keeper.TimedOut, keeper.Stopped:
		task.Status, task.ExitCode = wire.Stopped, &exit.Code
	case keeper.Prevented:
		task.Status = wire.Stopped
	case keeper.NotStarted:
		task.Error = "it could not start: " + exit.Reason
	case keeper.Lost:
		task.Error = "interrupted: it was lost with the process that watched it, as in a reboot. It may have partly run, and was not run again"
	}
}

func (l Ledger) agentTask(ctx context.Context, spec store.Task) (skeptype.TaskOutput, error) {
	agent, err := l.Agent(ctx, spec.ID)
	task := skeptype.TaskOutput{Task: blankTask(spec), Stdout: agent.Output}
	task.AgentID, task.StartedAt, task.Error, task.Note = spec.ID, &spec.Created, agent.Error, agent.ResumeHint
	task.StdoutBytes = int64(len(agent.Output))
	task.Status = agent.Status
	switch agent.Status {
	case wire.Completed, wire.Failed:
	case wire.TimedOut, wire.Aborted:
		task.Status = wire.Stopped
	default:
		task.Status = wire.Running
		return task, err
	}
	task.CompletedAt = new(spec.Created.Add(time.Duration(agent.DurationMS) * time.Millisecond))
	return task, err
}

// TaskOutput reports on a task, with all that is kept of its output. If it has ended, the output is whole.
func (l Ledger) TaskOutput(ctx context.Context, id wire.ID) (output skeptype.TaskOutput, err error) {
	spec, err := l.TaskSpec(id)
	if err != nil {
		return output, err
	}
	if spec.IsAgent() {
		return l.agentTask(ctx, spec)
	}
	output.Task, err = l.Task(ctx, id)
	command := commands.Find(l.Command(spec))
	stdout, outErr := command.Output(keeper.Stdout)
	stderr, errErr := command.Output(keeper.Stderr)
	output.Stdout, output.Stderr, output.StdoutBytes, output.StderrBytes = stdout.String(), stderr.String(), stdout.Total, stderr.Total
	output.DroppedBytes = stdout.Dropped() + stderr.Dropped()
	output.Truncated = output.DroppedBytes > 0
	return output, errors.Join(err, outErr, errErr)
}

// AwaitTask returns once a task's state is one that is wanted.
func (l Ledger) AwaitTask(ctx context.Context, id wire.ID, wanted func(wire.Status) bool) error {
	return proc.Poll(ctx, func() (bool, error) {
		task, err := l.Task(ctx, id)
		return wanted(task.Status), err
	})
}

// StopTask ends a task, or keeps it from starting. With force, a command gets no time to tidy up.
func (l Ledger) StopTask(ctx context.Context, id wire.ID, force bool) error {
	spec, err := l.TaskSpec(id)
	if err != nil && !disk.IsDamage(err) {
		return err
	}
	grace := keeper.Grace
	if force {
		grace = 0
	}
	// In a cluster, a command that is not on this host is ended by its workflow.
	if !spec.IsAgent() && (!l.Home.External() || l.Command(spec).Claimed()) {
		if _, err := l.Command(spec).Stop(ctx, "stopped on request", grace); err != nil && !disk.IsDamage(err) {
			return err
		}
	}
	return l.Stop(ctx, id)
}

const (
	glanceBytes = 1 << 10
	glanceLines = 10
)

// Peek is a command's state and last lines, fit for Temporal's history.
func (l Ledger) Peek(id wire.ID) (wire.TaskSnapshot, error) {
	spec, err := l.TaskSpec(id)
	if err != nil {
		return wire.TaskSnapshot{}, err
	}
	settings, _ := caller.Load(l.Home, id)
	lastLines := func(stream keeper.Stream) string {
		// Twice as much is read, so that no cut leaves a piece of a key unredacted.
		output, _ := commands.Find(l.Command(spec)).Tail(stream, 2*glanceBytes)
		lines := strings.SplitAfter(text.Tail(settings.Redact(string(output.Tail)), glanceBytes), "\n")
		return text.Printable(strings.Join(lines[max(len(lines)-glanceLines-1, 0):], ""))
	}
	task, err := l.commandTask(spec)
	return wire.TaskSnapshot{
		Status: task.Status, ExitCode: task.ExitCode, StdoutBytes: task.StdoutBytes, StderrBytes: task.StderrBytes,
		Stdout: lastLines(keeper.Stdout), Stderr: lastLines(keeper.Stderr),
	}, err
}
