package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Output reports on a task, with all that is kept of its output. If it has ended, the output is whole.
func Output(ctx context.Context, r runs.Client, id skeptype.ID) (output skeptype.TaskOutput, err error) {
	spec, err := Find(r.Home, id)
	if err != nil {
		return output, err
	}
	if spec.IsAgent() {
		return agentOutput(ctx, r, spec)
	}
	output.Task, err = Status(ctx, r, id)
	command := commands.Find(spec.command(r.Home))
	stdout, outErr := command.Output(keeper.Stdout)
	stderr, errErr := command.Output(keeper.Stderr)
	output.Stdout = stdout.String()
	output.Stderr = stderr.String()
	output.StdoutBytes = stdout.Total
	output.StderrBytes = stderr.Total
	output.DroppedBytes = stdout.Dropped() + stderr.Dropped()
	output.Truncated = output.DroppedBytes > 0
	return output, errors.Join(err, outErr, errErr)
}

const (
	snapshotBytes = 1 << 10
	snapshotLines = 10
)

// Snapshot is a command's state and last lines, fit for Temporal's history.
func Snapshot(h home.Home, id skeptype.ID) (wire.TaskSnapshot, error) {
	spec, err := Find(h, id)
	if err != nil {
		return wire.TaskSnapshot{}, err
	}
	caller, _ := session.LoadCaller(h, id)
	lastLines := func(stream keeper.Stream) string {
		// Far more is read, so that colour codes take none of the room, and no cut leaves a piece of a key.
		output, _ := commands.Find(spec.command(h)).Tail(stream, 16*snapshotBytes)
		seen := caller.Redact(keeper.ForModel(strings.ToValidUTF8(string(output.Tail), "\uFFFD")))
		return text.Printable(text.LastLines(text.Tail(seen, snapshotBytes), snapshotLines))
	}
	task, err := commandStatus(h, spec)
	return wire.TaskSnapshot{
		Status: task.Status, ExitCode: task.ExitCode, StdoutBytes: task.StdoutBytes, StderrBytes: task.StderrBytes,
		Stdout: lastLines(keeper.Stdout), Stderr: lastLines(keeper.Stderr),
	}, err
}

// Follow copies a task's output, byte for byte, until the task ends. Where the cap dropped some, a line says so.
func Follow(
	ctx context.Context, conn runs.Connection, id skeptype.ID, stdout, stderr io.Writer,
) (skeptype.Task, error) {
	spec, err := Find(conn.Home, id)
	if err != nil {
		return skeptype.Task{}, err
	}
	var report skeptype.Task
	out := follower{stream: keeper.Stdout, to: stdout}
	errs := follower{stream: keeper.Stderr, to: stderr}
	err = proc.Poll(ctx, func() (ended bool, err error) {
		report, err = runs.Get(ctx, conn, func(r runs.Client) (skeptype.Task, error) { return Status(ctx, r, id) })
		if err != nil {
			return false, err
		}
		view := commands.Find(spec.command(conn.Home))
		return report.Status.Ended(), errors.Join(out.catchUp(view), errs.catchUp(view))
	})
	if err != nil || !spec.IsAgent() {
		return report, err
	}
	output, err := runs.Get(ctx, conn, func(r runs.Client) (skeptype.TaskOutput, error) { return Output(ctx, r, id) })
	if err == nil {
		_, err = io.WriteString(stdout, output.Stdout)
	}
	return report, err
}

type follower struct {
	stream   keeper.Stream
	to       io.Writer
	position int64
}

func (f *follower) catchUp(command commands.View) error {
	if size, err := command.Tail(f.stream, 0); err != nil || size.Total == f.position {
		return err
	}
	output, err := command.Output(f.stream)
	for err == nil && f.position < output.Total {
		kept, dropped := output.From(f.position)
		fmt.Fprint(f.to, keeper.DroppedNote(dropped))
		f.position += dropped + int64(len(kept))
		_, err = f.to.Write(kept)
	}
	return err
}
