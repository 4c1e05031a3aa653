package task

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/feed"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Notice tells the model of a task whose run has closed. If that was by a Terminate, its command is ended first.
func Notice(ctx context.Context, r runs.Client, runner commands.Runner, id skeptype.ID) (wire.Message, error) {
	err := endCommand(ctx, r.Home, runner, id)
	// A command on another host is left to that host's reaper.
	_, isRemote := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case errors.Is(err, wire.ErrInvalid):
		return notice(id, fmt.Sprintf("Task %s has ended, and the person has deleted its output.", id)), nil
	case !isRemote && disk.IgnoreDamage(err) != nil:
		return wire.Message{}, err
	}
	report, err := Status(ctx, r, id)
	if err != nil {
		return wire.Message{}, err
	}
	feed.Of(r.Home, id).Publish(skeptype.Event{
		Type: skeptype.EventTaskEnded, ID: id, Status: report.Status, Text: report.Name,
	})
	return notice(id, describeEnd(report)+describeFailure(r.Home, report)), nil
}

func notice(id skeptype.ID, words string) wire.Message {
	return wire.Message{
		Role: skeptype.RoleUser, Origin: skeptype.OriginTask, Task: id,
		Text: wire.InlineText("[Task Notification]\n" + words),
	}
}

func describeEnd(report skeptype.Task) string {
	code := "none"
	if report.ExitCode != nil {
		code = strconv.Itoa(*report.ExitCode)
	}
	words := fmt.Sprintf("name: %s\ntask_id: %s\nstatus: %s\nexit code: %s\n", report.Name, report.TaskID,
		report.Status, code)
	if report.Error != "" && report.Error != "exit code "+code {
		words += "reason: " + text.OneLine(report.Error, 500) + "\n"
	}
	if report.Note != "" && report.AgentID == "" {
		words += "note: " + report.Note + ", so leave out any & or nohup\n"
	}
	return words + fmt.Sprintf("output: %d bytes (stdout %d, stderr %d); task_output reads it",
		report.StdoutBytes+report.StderrBytes, report.StdoutBytes, report.StderrBytes)
}

// describeFailure has the last lines of a command that failed or timed out, which the model would else have to ask for.
func describeFailure(h home.Home, report skeptype.Task) (words string) {
	spec, err := Find(h, report.TaskID)
	if err != nil || spec.IsAgent() {
		return ""
	}
	exit, _, _ := commands.Find(spec.command(h)).Exit()
	if report.Status != skeptype.Failed && exit.Cause != keeper.TimedOut {
		return ""
	}
	snapshot, _ := Snapshot(h, report.TaskID)
	for _, stream := range [][2]string{{"stdout", snapshot.Stdout}, {"stderr", snapshot.Stderr}} {
		if lines := strings.TrimRight(stream[1], "\n"); lines != "" {
			words += fmt.Sprintf("\nthe last of %s:\n%s", stream[0], lines)
		}
	}
	if blame := spec.Sandbox.Blame(words); blame != "" {
		words += "\n[Note: " + blame + ".]"
	}
	return words
}

const maxNamedTasks = 5

// ShowWait shows that a conversation has answered, and waits only for its tasks.
func ShowWait(run runs.Run, ids []skeptype.ID) {
	var names []string
	for _, id := range ids[:min(len(ids), maxNamedTasks)] {
		spec, _ := Find(run.Home, id)
		names = append(names, fmt.Sprintf("%s (%s)", id, spec.Name))
	}
	if len(ids) > maxNamedTasks {
		names = append(names, "…")
	}
	what := text.Plural(len(ids), "task") + ": " + strings.Join(names, ", ")
	run.ShowWait(skeptype.Wait{Cause: skeptype.WaitTasks, Text: what})
}
