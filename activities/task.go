package activities

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// runTask starts a task's command, or finds it again, and waits for it.
func (a *activities) runTask(ctx context.Context, id wire.ID, _ wire.None) (wire.Outcome, error) {
	spec, err := a.ledger.TaskSpec(id)
	if err != nil {
		return wire.Outcome{}, err
	}
	heartbeatWith(ctx, func() wire.TaskSnapshot {
		glance, _ := a.ledger.Peek(id)
		return glance
	})
	release, err := a.takeShare(ctx, id, a.openFiles.tasks)
	if err != nil {
		return wire.Outcome{}, err
	}
	defer release()
	if err := a.checkStop(ctx, id, ""); err != nil {
		return wire.Outcome{}, err
	}
	s, err := a.scope(id)
	if err != nil {
		return wire.Outcome{}, err
	}
	command := s.setting(wire.TypeCoder, spec.Workspace).Command(a.ledger.Home, permission.RunCommand{Line: spec.Command, Dir: spec.Dir, Unsandboxed: spec.Outside})
	command.Timeout, command.OutputCap, command.SeparateStderr = spec.Timeout, int64(s.caller.Config.Tasks.OutputBytes), true
	if _, err := a.on.Commands.Run(ctx, a.ledger.Command(spec), command); err != nil {
		return wire.Outcome{}, err
	}
	return a.taskOutcome(ctx, id)
}

func (a *activities) stopTask(ctx context.Context, id wire.ID, _ wire.None) (wire.Outcome, error) {
	if err := a.endCommand(ctx, id); err != nil {
		return wire.Outcome{}, err
	}
	return a.taskOutcome(ctx, id)
}

func (a *activities) endCommand(ctx context.Context, id wire.ID) error {
	spec, err := a.ledger.TaskSpec(id)
	if err == nil && !spec.IsAgent() {
		_, err = a.on.Commands.Stop(ctx, a.ledger.Command(spec), "stopped with its owner, or by an operator")
	}
	return err
}

func (a *activities) writeOff(_ context.Context, _ wire.ID, lost wire.RemoteCommand) (wire.None, error) {
	return wire.None{}, commands.MarkLost(keeper.Command{Home: a.ledger.Home, Owner: lost.Owner, Key: lost.Key})
}

func (a *activities) taskOutcome(ctx context.Context, id wire.ID) (wire.Outcome, error) {
	task, err := a.ledger.Task(ctx, id)
	if err == nil && !wire.Ended(task.Status) { // its files are damaged
		task.Status = wire.Failed
	}
	return wire.Outcome{Status: task.Status, Error: task.Error}, err
}

// wordNotice tells of a task whose run has closed. If that was by a Terminate, its command is ended first.
func (a *activities) wordNotice(ctx context.Context, _ wire.ID, id wire.ID) (wire.Message, error) {
	notice := func(lines ...string) wire.Message {
		return wire.Message{Role: wire.RoleUser, Task: id, Text: wire.InlineText("[Task Notification]\n" + strings.Join(lines, "\n"))}
	}
	if err := a.endCommand(ctx, id); errors.Is(err, wire.ErrInvalid) {
		return notice(fmt.Sprintf("Task %s has ended, and the person has deleted its output.", id)), nil
	} else if failure, _ := errors.AsType[*temporal.ApplicationError](err); err != nil && failure == nil && !disk.IsDamage(err) {
		return wire.Message{}, err // a command on another host is left to that host's reaper
	}
	task, err := a.ledger.Task(ctx, id)
	if err != nil {
		return wire.Message{}, err
	}
	a.publish(skeptype.Event{Type: skeptype.EventTaskEnded, ID: id, Status: task.Status, Text: task.Name})
	code := "none"
	if task.ExitCode != nil {
		code = strconv.Itoa(*task.ExitCode)
	}
	lines := []string{"name: " + task.Name, "task_id: " + string(id), "status: " + string(task.Status), "exit code: " + code}
	if task.Error != "" && task.Error != "exit code "+code {
		lines = append(lines, "reason: "+text.OneLine(task.Error, 500))
	}
	return notice(append(lines, fmt.Sprintf("output: %d bytes (stdout %d, stderr %d); task_output reads it",
		task.StdoutBytes+task.StderrBytes, task.StdoutBytes, task.StderrBytes))...), nil
}

const maxNamedTasks = 5

// noteWait shows that a conversation has answered, and waits only for its tasks.
func (a *activities) noteWait(_ context.Context, id wire.ID, tasks []wire.ID) (wire.None, error) {
	var names []string
	for _, task := range tasks[:min(len(tasks), maxNamedTasks)] {
		spec, _ := a.ledger.TaskSpec(task)
		names = append(names, fmt.Sprintf("%s (%s)", task, spec.Name))
	}
	if len(tasks) > maxNamedTasks {
		names = append(names, "…")
	}
	a.showWait(id, text.Plural(len(tasks), "task")+": "+strings.Join(names, ", "), wire.WaitTasks)
	return wire.None{}, nil
}
