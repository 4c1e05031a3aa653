// Package inspect answers questions about any id, by asking the subject that owns what it names.
package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Status reports on a session, pipeline, swarm, agent or task as it is now. most bounds a swarm's list of agents.
func Status(ctx context.Context, conn runs.Connection, id skeptype.ID, most int) (skeptype.Report, error) {
	kind, err := session.KindOf(conn.Home, id)
	if err := cmp.Or(session.CheckNotRemoved(conn.Home, id), err); err != nil {
		return skeptype.Report{}, err
	}
	return runs.Get(ctx, conn, func(r runs.Client) (skeptype.Report, error) { return statusOf(ctx, r, id, kind, most) })
}

func statusOf(ctx context.Context, r runs.Client, id skeptype.ID, kind wire.Kind, most int) (skeptype.Report, error) {
	switch kind {
	case wire.KindSwarm:
		report, err := swarm.Overview(ctx, r, id, most)
		return skeptype.Report{Swarm: &report}, err
	case wire.KindPipeline:
		report, err := pipeline.Status(ctx, r, id)
		return skeptype.Report{Pipeline: &report}, err
	case wire.KindAgent:
		report, err := subagent.Status(ctx, r, id)
		return skeptype.Report{Agent: &report}, err
	case wire.KindTask:
		report, err := task.Status(ctx, r, id)
		return skeptype.Report{Task: &report}, err
	}
	report, err := session.Status(ctx, r, id)
	if err == nil {
		err = session.AddLastTurn(ctx, r, &report)
	}
	return skeptype.Report{Session: &report}, err
}

// Resolve is session.Resolve for work that is to be used, which must not be half removed.
func Resolve(h home.Home, id skeptype.ID) (skeptype.ID, wire.Kind, error) {
	resolved, kind, err := session.Resolve(h, id)
	return resolved, kind, cmp.Or(session.CheckNotRemoved(h, id), err)
}

// Tasks reports on the background tasks that id, or anything under it, started, oldest first. An empty id means all.
func Tasks(ctx context.Context, conn runs.Connection, id skeptype.ID) ([]skeptype.Task, error) {
	var roots []skeptype.ID
	var err error
	if id == "" {
		roots, err = store.Roots(conn.Home)
	} else {
		id, _, err = session.Resolve(conn.Home, id)
		roots = []skeptype.ID{wire.Root(id)}
	}
	if err != nil {
		return nil, err
	}
	all := []skeptype.Task{}
	for _, root := range roots {
		tasks, err := runs.Get(ctx, conn, func(r runs.Client) ([]skeptype.Task, error) {
			return task.List(ctx, r, root)
		})
		if err != nil {
			return nil, err
		}
		all = append(all, tasks...)
	}
	all = slices.DeleteFunc(all, func(t skeptype.Task) bool { return id != "" && !wire.Within(t.TaskID, id) })
	slices.SortFunc(all, func(a, b skeptype.Task) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return all, nil
}
