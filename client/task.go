package client

import (
	"context"
	"io"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/inspect"
	"github.com/skep/skep/internal/session/removal"
	"github.com/skep/skep/internal/task"
)

// Tasks reports on the background tasks that id, or anything under it, started, oldest first. An empty id means all.
func (c *Client) Tasks(ctx context.Context, id ID) ([]Task, error) {
	return inspect.Tasks(ctx, c.conn, id)
}

// RunningTasks reports on the background commands that run on this machine, oldest first. It starts no engine.
func (c *Client) RunningTasks() []Task { return task.Running(c.home) }

// TaskOutput reports on a task, with what is kept of its output so far.
func (c *Client) TaskOutput(ctx context.Context, id ID) (TaskOutput, error) {
	return runs.Get(ctx, c.conn, func(r runs.Client) (TaskOutput, error) { return task.Output(ctx, r, id) })
}

// FollowTask copies a task's output, byte for byte, until the task ends. Where the cap dropped some, a line says so.
func (c *Client) FollowTask(ctx context.Context, id ID, stdout, stderr io.Writer) (Task, error) {
	return task.Follow(ctx, c.conn, id, stdout, stderr)
}

// StopTask ends a task with all its processes. It sends SIGTERM, and SIGKILL after five seconds, or with force at once.
func (c *Client) StopTask(ctx context.Context, id ID, force bool) (Task, error) {
	return runs.Get(ctx, c.conn, func(r runs.Client) (Task, error) {
		if err := task.Stop(ctx, r, id, force); err != nil {
			return Task{}, err
		}
		return task.Status(ctx, r, id)
	})
}

// CleanTasks forgets the tasks that have ended, with their output. A background agent keeps its conversation.
func (c *Client) CleanTasks(ctx context.Context) (removed []ID, err error) {
	return removal.CleanTasks(ctx, c.conn)
}
