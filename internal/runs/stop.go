package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Stop ends id and all that is under it, and waits for that to wind down. It first puts the stop on record, where
// every activity looks before it starts anything: Temporal takes long to tell each agent of a busy swarm.
func (c Client) Stop(ctx context.Context, id skeptype.ID) error {
	if _, err := c.StopOpen(ctx, id); err != nil {
		return err
	}
	status, err := c.Status(ctx, id)
	if err != nil || status != enums.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		return err
	}
	orphans, err := c.List(ctx, fmt.Sprintf("%s AND ParentWorkflowId = '%s'", QueryOpen, id))
	if err != nil {
		return err
	}
	_, err = c.StopOpen(ctx, IDs(orphans)...)
	return err
}

// StopOpen records and cancels each of ids that is open, waits for all of them, and lists them.
func (c Client) StopOpen(ctx context.Context, ids ...skeptype.ID) (stopped []skeptype.ID, err error) {
	var stops []StopRecord
	for i := 0; i < len(ids); i++ {
		stop, open, stopErr := c.beginStop(ctx, ids[i])
		if open {
			stops = append(stops, stop)
		}
		alone, listErr := c.resumedAlone(ctx, ids[i])
		ids, err = append(ids, alone...), cmp.Or(err, stopErr, listErr)
		if ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	for _, stop := range stops {
		if err := c.awaitCancelled(ctx, stop); err != nil {
			return nil, err
		}
		stopped = append(stopped, stop.ID)
		_ = RemoveStop(c.Home, stop) // If this fails, FinishStops removes it.
	}
	return stopped, nil
}

func (c Client) beginStop(ctx context.Context, id skeptype.ID) (stop StopRecord, open bool, err error) {
	description, err := c.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	info := description.GetWorkflowExecutionInfo()
	if !isOpen(info.GetStatus()) {
		return stop, false, IgnoreNotFound(err)
	}
	stop = StopRecord{ID: id, Run: info.GetExecution().GetRunId()}
	_ = AddStop(c.Home, stop) // Without the record, the stop is only slower.
	return stop, true, c.cancel(ctx, id, info.GetFirstRunId())
}

// cancel cancels the latest run that continues the first one. It never reaches a later launch.
func (c Client) cancel(ctx context.Context, id skeptype.ID, firstRun string) error {
	_, err := c.Temporal.WorkflowService().RequestCancelWorkflowExecution(ctx,
		&workflowservice.RequestCancelWorkflowExecutionRequest{
			Namespace:           c.Home.Namespace(),
			WorkflowExecution:   &common.WorkflowExecution{WorkflowId: string(id)},
			FirstExecutionRunId: firstRun,
			Identity:            "skep",
		})
	return IgnoreNotFound(err)
}

// resumedAlone lists the agents of a swarm or a pipeline that run for its session, and not for their swarm.
func (c Client) resumedAlone(ctx context.Context, id skeptype.ID) ([]skeptype.ID, error) {
	if isPipeline, _ := store.PipelinePlan(c.Home, id).Exists(); isPipeline {
		root := wire.Root(id)
		runs, err := c.List(ctx, fmt.Sprintf("%s AND WorkflowType = '%s' AND ParentWorkflowId IN ('%s', '%s')",
			QueryOpen, wire.KindAgent, root, wire.HostSessionID(root)))
		return slices.DeleteFunc(IDs(runs), func(agent skeptype.ID) bool { return !wire.Within(agent, id) }), err
	}
	if isSwarm, _ := store.SwarmPlan(c.Home, id).Exists(); !isSwarm {
		return nil, nil
	}
	runs, err := c.List(ctx, fmt.Sprintf("%s AND %s = '%s' AND WorkflowType = '%s' AND ParentWorkflowId != '%[3]s'",
		QueryOpen, wire.AttrSwarm.GetName(), id, wire.KindAgent))
	return IDs(runs), err
}

// StopLastRun records a stop of the run that id is last known to have had. It needs no engine, so an engine
// that is started only to stop the work does none of it meanwhile.
func StopLastRun(h home.Home, id skeptype.ID) {
	if record, _, _ := RecordFile(h, id).Read(); record.LastRun() != "" {
		_ = AddStop(h, StopRecord{ID: id, Run: record.LastRun()})
	}
}

// FinishStops does what a client that was killed has left undone: it cancels the runs on record, and forgets those that
// have ended.
func (c Client) FinishStops(ctx context.Context) error {
	stops, err := StopRecords(c.Home, "")
	for _, stop := range stops {
		err = errors.Join(err, c.finishStop(ctx, stop))
	}
	return err
}

func (c Client) finishStop(ctx context.Context, stop StopRecord) error {
	first, open, err := c.stillOpen(ctx, stop)
	switch {
	case err != nil:
		return err
	case !open:
		return RemoveStop(c.Home, stop)
	case stop.Turn != "" || stop.Acknowledged:
		return nil
	}
	return c.cancel(ctx, stop.ID, first)
}

// stillOpen reports whether the run that a stop names, or one that continues it, is open.
func (c Client) stillOpen(ctx context.Context, stop StopRecord) (firstRun string, open bool, err error) {
	latest, err := c.Temporal.DescribeWorkflowExecution(ctx, string(stop.ID), "")
	info := latest.GetWorkflowExecutionInfo()
	if !isOpen(info.GetStatus()) || stop.Turn != "" {
		return "", isOpen(info.GetStatus()), IgnoreNotFound(err)
	}
	named, err := c.originOf(ctx, stop.ID, stop.Run)
	return named.firstRun, named.firstRun == info.GetFirstRunId(), err
}

// awaitCancelled waits for a stopped run to close. It terminates the agents on a pool with no worker, since nothing
// would ever tell them of the cancellation.
func (c Client) awaitCancelled(ctx context.Context, stop StopRecord) error {
	const lookEvery = 3 * time.Second
	for {
		while, cancel := context.WithCancel(ctx)
		timer := time.AfterFunc(lookEvery, cancel)
		err := c.Await(while, stop.ID)
		expired := !timer.Stop()
		cancel()
		if err == nil || !expired || ctx.Err() != nil {
			return err
		}
		if _, open, err := c.stillOpen(ctx, stop); !open { // What runs now is a resume, which the stop does not cover.
			return err
		}
		c.terminateUnserved(ctx, stop.ID)
	}
}

// terminateUnserved ends the agents under id that wait on a pool which has no worker.
func (c Client) terminateUnserved(ctx context.Context, id skeptype.ID) {
	root, hostSession := wire.Root(id), wire.HostSessionID(wire.Root(id))
	pooled, _ := c.List(ctx, fmt.Sprintf("%s AND (%s OR %s)", QueryPooled, QuerySession(root),
		QuerySession(hostSession)))
	for _, run := range pooled {
		agent := run.GetExecution().GetWorkflowId()
		if id != hostSession && !wire.Within(skeptype.ID(agent), id) {
			continue
		}
		if served, err := c.Served(ctx, run.GetTaskQueue()); err == nil && !served {
			const reason = "stopped while its pool had no worker"
			_ = c.Temporal.TerminateWorkflow(ctx, agent, run.GetExecution().GetRunId(), reason)
		}
	}
}

// EndOrphanedCommands ends the commands whose run has closed without ending them. The engine would do that soon,
// but a stop promises it on return. An empty root means every session.
func (c Client) EndOrphanedCommands(ctx context.Context, root skeptype.ID) error {
	err := keeper.StopAll(ctx, c.Home, "its owner has ended", keeper.Grace, func(owner skeptype.ID) bool {
		if root != "" && wire.Root(owner) != root {
			return false
		}
		open, err := c.IsOpen(ctx, owner)
		return !open && err == nil
	})
	return disk.IgnoreDamage(err)
}
