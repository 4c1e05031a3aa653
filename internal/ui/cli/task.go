package cli

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
)

func (a *app) taskCommand() *cobra.Command {
	return commandGroup("task", "List, read and stop background tasks", a.taskListCommand(), a.taskOutputCommand(),
		a.taskStopCommand(), &cobra.Command{
			Use: "clean", Short: "Forget the tasks that have ended, with their output", Args: cobra.NoArgs,
			RunE: withClient(func(ctx context.Context, c *client.Client, _ []string) error {
				removed, err := c.CleanTasks(ctx)
				return errors.Join(a.printRemoved(removed), err)
			}),
		})
}

func (a *app) taskListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list [ID]", Aliases: []string{"ls"}, Short: "List all tasks, or those of a session, swarm or agent",
		Args: cobra.MaximumNArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			tasks, err := c.Tasks(ctx, client.ID(append(args, "")[0]))
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(a.console, tasks)
			case len(tasks) == 0:
				a.notef("There are no tasks.")
			default:
				a.printTasks(tasks)
			}
			return nil
		}),
	}
}

func (a *app) taskOutputCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use: "output ID", Short: "Print a task's output and errors, each to its own stream", Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			id := client.ID(args[0])
			stdout, stderr := a.raw()
			defer stdout.Close()
			defer stderr.Close()
			if follow && !a.json {
				task, err := c.FollowTask(ctx, id, stdout, stderr)
				if err == nil && task.Status != client.Completed {
					a.notef("%s %s: %s", id, task.Status, task.Error)
				}
				return err
			}
			if follow {
				if _, err := c.Wait(ctx, client.Receipt{ID: id}); err != nil {
					return err
				}
			}
			output, err := c.TaskOutput(ctx, id)
			if err == nil && a.json {
				return printJSON(a.console, output)
			}
			_, outErr := stdout.Write([]byte(output.Stdout))
			_, errErr := stderr.Write([]byte(output.Stderr))
			return errors.Join(err, outErr, errErr)
		}),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the task ends")
	return command
}

func (a *app) taskStopCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use: "stop ID", Short: "End a task with all its processes, or keep it from starting", Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			task, err := c.StopTask(ctx, client.ID(args[0]), force)
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(a.console, task)
			}
			a.notef("%s (%s): %s", task.TaskID, task.Name, task.Status)
			return nil
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "send SIGKILL at once, and not after five seconds")
	return command
}

func ranFor(task client.Task) time.Duration {
	switch {
	case task.StartedAt == nil:
		return 0
	case task.CompletedAt == nil:
		return time.Since(*task.StartedAt)
	}
	return task.CompletedAt.Sub(*task.StartedAt)
}

func nameOf(task client.Task) string {
	if task.Service {
		return task.Name + " (service)"
	}
	return task.Name
}

func exitCodeOf(task client.Task) string {
	if task.ExitCode == nil {
		return ""
	}
	return strconv.Itoa(*task.ExitCode)
}

func (a *app) printTasks(tasks []client.Task) {
	rows := [][]string{{"TASK", "STATUS", "EXIT", "TIME", "NAME"}}
	for _, task := range tasks {
		rows = append(rows, []string{
			string(task.TaskID), string(task.Status), exitCodeOf(task), formatDuration(ranFor(task).Milliseconds()),
			nameOf(task),
		})
	}
	a.table(rows)
}

func (a *app) printTask(task client.Task) {
	a.printFields("task", string(task.TaskID), "status", string(task.Status), "name", nameOf(task), "command",
		task.Command, "directory", task.Cwd,
		"time", formatDuration(ranFor(task).Milliseconds()), "exit code", exitCodeOf(task), "error", task.Error, "note",
		task.Note,
		"output", text.Plural(int(task.StdoutBytes+task.StderrBytes), "byte"))
}

// warnOfTasks needs no engine, and starts none.
func (a *app) warnOfTasks() {
	c, err := newClient("")
	if err != nil {
		return // The engine has been stopped all the same.
	}
	defer c.Close()
	for _, task := range c.RunningTasks() {
		a.notef(`Warning: task %s (%s) is still running, and goes on without the engine: `+
			`"skep task stop %[1]s" ends it.`,
			task.TaskID, task.Name)
	}
}
