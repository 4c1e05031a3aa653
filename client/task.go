package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
)

// Tasks reports on the background tasks that id, or anything under it, started, oldest first. An empty id means all.
func (c *Client) Tasks(ctx context.Context, id ID) ([]Task, error) {
	roots, err := store.Roots(c.home)
	if id != "" {
		id, _, err = c.subject(id)
		roots = []ID{wire.Root(id)}
	}
	if err != nil {
		return nil, err
	}
	all := []Task{}
	for _, root := range roots {
		tasks, err := ask(ctx, c, func(l runs.Ledger) ([]Task, error) { return l.Tasks(ctx, root) })
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(tasks, func(task Task) bool { return id != "" && !wire.Within(task.TaskID, id) })...)
	}
	slices.SortFunc(all, func(a, b Task) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return all, nil
}

// TaskOutput reports on a task, with what is kept of its output so far.
func (c *Client) TaskOutput(ctx context.Context, id ID) (TaskOutput, error) {
	return ask(ctx, c, func(l runs.Ledger) (TaskOutput, error) { return l.TaskOutput(ctx, id) })
}

// FollowTask copies a task's output, byte for byte, until the task ends. Where the cap dropped some, a line says so.
func (c *Client) FollowTask(ctx context.Context, id ID, stdout, stderr io.Writer) (task Task, err error) {
	spec, err := c.stored().TaskSpec(id)
	if err != nil {
		return task, err
	}
	command := c.stored().Command(spec)
	out, errs := follower{stream: keeper.Stdout, to: stdout}, follower{stream: keeper.Stderr, to: stderr}
	err = proc.Poll(ctx, func() (bool, error) {
		task, err = ask(ctx, c, func(l runs.Ledger) (Task, error) { return l.Task(ctx, id) })
		if err != nil {
			return false, err
		}
		return wire.Ended(task.Status), errors.Join(out.catchUp(commands.Find(command)), errs.catchUp(commands.Find(command)))
	})
	if err == nil && spec.IsAgent() {
		var whole TaskOutput
		whole, err = c.TaskOutput(ctx, id)
		if err == nil {
			_, err = io.WriteString(stdout, whole.Stdout)
		}
	}
	return task, err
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

// StopTask ends a task with all its processes: by SIGTERM and, after five seconds or with force at once, SIGKILL.
func (c *Client) StopTask(ctx context.Context, id ID, force bool) (Task, error) {
	return ask(ctx, c, func(l runs.Ledger) (Task, error) {
		if err := l.StopTask(ctx, id, force); err != nil {
			return Task{}, err
		}
		return l.Task(ctx, id)
	})
}

// CleanTasks forgets the tasks that have ended, with their output. A background agent keeps its conversation.
func (c *Client) CleanTasks(ctx context.Context) (removed []ID, err error) {
	tasks, err := c.Tasks(ctx, "")
	for _, task := range tasks {
		// One that was being cleaned when that was interrupted may have lost the record of its end.
		if err == nil && (wire.Ended(task.Status) || c.stored().CheckWhole(task.TaskID) != nil) {
			err = c.cleanTask(ctx, task)
			if err == nil {
				removed = append(removed, task.TaskID)
			}
		}
	}
	return removed, err
}

func (c *Client) cleanTask(ctx context.Context, task Task) error {
	id, stored := task.TaskID, c.stored().Store(task.TaskID)
	if task.AgentID != "" {
		return stored.Task(id).Remove()
	}
	session, err := c.stored().SessionID(id)
	if err != nil {
		return err
	}
	// While its run is open, the keeper's files are what keeps the command from running again.
	if err := c.do(ctx, func(l runs.Ledger) error { return l.Await(ctx, id) }); err != nil {
		return err
	}
	return c.carryOut(ctx, store.Removal{ID: id, Session: session})
}
