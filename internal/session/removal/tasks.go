package removal

import (
	"context"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/inspect"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/skeptype"
)

// CleanTasks forgets the tasks that have ended, with their output. A background agent keeps its conversation.
func CleanTasks(ctx context.Context, conn runs.Connection) (removed []skeptype.ID, err error) {
	tasks, err := inspect.Tasks(ctx, conn, "")
	if err != nil {
		return nil, err
	}
	for _, task := range tasks {
		// One whose cleaning was interrupted may have lost the record of its end.
		if !task.Status.Ended() && session.CheckNotRemoved(conn.Home, task.TaskID) == nil {
			continue
		}
		if err := cleanTask(ctx, conn, task); err != nil {
			return removed, err
		}
		removed = append(removed, task.TaskID)
	}
	return removed, nil
}

func cleanTask(ctx context.Context, conn runs.Connection, task skeptype.Task) error {
	if task.AgentID != "" {
		return store.TaskSpec(conn.Home, task.TaskID).Remove()
	}
	owner, err := session.IDOf(conn.Home, task.TaskID)
	if err != nil {
		return err
	}
	// While its run is open, the keeper's files are what keeps the command from running again.
	if err := conn.Do(ctx, func(r runs.Client) error { return r.Await(ctx, task.TaskID) }); err != nil {
		return err
	}
	return carryOut(ctx, conn, session.Removal{ID: task.TaskID, Session: owner})
}
