package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
)

// Stop ends id and all that is under it, and waits for that to wind down. It first puts the stop on record, where
// every activity looks before it starts anything: Temporal takes long to tell each agent of a busy swarm.
func (l Ledger) Stop(ctx context.Context, id wire.ID) error {
	if _, err := l.StopOpen(ctx, id); err != nil {
		return err
	}
	status, err := l.RunStatus(ctx, id)
	if err != nil || status != enums.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		return err
	}
	orphans, err := l.List(ctx, fmt.Sprintf("%s AND ParentWorkflowId = '%s'", QueryOpen, id))
	if err != nil {
		return err
	}
	_, err = l.StopOpen(ctx, IDs(orphans)...)
	return err
}

// StopOpen records and cancels each of ids that is open, waits for all of them, and lists them.
func (l Ledger) StopOpen(ctx context.Context, ids ...wire.ID) (stopped []wire.ID, err error) {
	var stops []store.Stop
	for i := 0; i < len(ids); i++ {
		stop, open, stopErr := l.beginStop(ctx, ids[i])
		if open {
			stops = append(stops, stop)
		}
		alone, listErr := l.resumedAlone(ctx, ids[i])
		ids, err = append(ids, alone...), cmp.Or(err, stopErr, listErr)
		if ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	for _, stop := range stops {
		if err := l.awaitCancelled(ctx, stop); err != nil {
			return nil, err
		}
		stopped = append(stopped, stop.ID)
		_ = l.Orders().RemoveStop(stop) // FinishStops does otherwise
	}
	return stopped, nil
}

func (l Ledger) beginStop(ctx context.Context, id wire.ID) (stop store.Stop, open bool, err error) {
	description, err := l.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	info := description.GetWorkflowExecutionInfo()
	if !isOpen(info.GetStatus()) {
		return stop, false, IgnoreNotFound(err)
	}
	stop = store.Stop{ID: id, Run: info.GetExecution().GetRunId()}
	_ = l.Orders().AddStop(stop) // without the record the stop is only slower
	return stop, true, l.cancel(ctx, id, info.GetFirstRunId())
}

// cancel reaches the latest run that continues the first one, and no later launch.
func (l Ledger) cancel(ctx context.Context, id wire.ID, firstRun string) error {
	_, err := l.Temporal.WorkflowService().RequestCancelWorkflowExecution(ctx, &workflowservice.RequestCancelWorkflowExecutionRequest{
		Namespace:           l.Home.Namespace(),
		WorkflowExecution:   &common.WorkflowExecution{WorkflowId: string(id)},
		FirstExecutionRunId: firstRun,
		Identity:            "skep",
	})
	return IgnoreNotFound(err)
}

// resumedAlone lists the agents of a swarm that run for its session, and not for the swarm.
func (l Ledger) resumedAlone(ctx context.Context, id wire.ID) ([]wire.ID, error) {
	if isSwarm, _ := l.Store(id).Plan(id).Exists(); !isSwarm {
		return nil, nil
	}
	runs, err := l.List(ctx, fmt.Sprintf("%s AND %s = '%s' AND WorkflowType = '%s' AND ParentWorkflowId != '%[3]s'",
		QueryOpen, wire.AttrSwarm.GetName(), id, wire.KindAgent))
	return IDs(runs), err
}

// StopLastRun records a stop of the run that id is last known to have had. It needs no engine, so an engine
// that is started only to stop the work does none of it meanwhile.
func (l Ledger) StopLastRun(id wire.ID) {
	if record, _, _ := l.Store(id).Record(id).Read(); record.LastRun() != "" {
		_ = l.Orders().AddStop(store.Stop{ID: id, Run: record.LastRun()})
	}
}

// Interrupt ends a session's turn, with the children that the turn waits for.
func (l Ledger) Interrupt(ctx context.Context, session wire.ID) error {
	at, _ := l.Checkpoint(ctx, session) // without it, the signal ends whichever turn there is
	if at.Turn != nil {
		_ = l.Orders().AddStop(store.Stop{ID: session, Turn: at.Turn.ID()})
	}
	return IgnoreNotFound(l.Temporal.SignalWorkflow(ctx, string(session), "", wire.SignalInterrupt, at.Turn.ID()))
}

// FinishStops does what a client that was killed has left undone: it cancels the runs on record, and forgets those that have ended.
func (l Ledger) FinishStops(ctx context.Context) error {
	stops, err := l.Orders().Stops("")
	for _, stop := range stops {
		err = errors.Join(err, l.finishStop(ctx, stop))
	}
	return err
}

func (l Ledger) finishStop(ctx context.Context, stop store.Stop) error {
	first, open, err := l.stillOpen(ctx, stop)
	switch {
	case err != nil:
		return err
	case !open:
		return l.Orders().RemoveStop(stop)
	case stop.Turn != "" || stop.Acknowledged:
		return nil
	}
	return l.cancel(ctx, stop.ID, first)
}

// stillOpen reports whether the run that a stop names, or one that continues it, is open.
func (l Ledger) stillOpen(ctx context.Context, stop store.Stop) (firstRun string, open bool, err error) {
	latest, err := l.Temporal.DescribeWorkflowExecution(ctx, string(stop.ID), "")
	info := latest.GetWorkflowExecutionInfo()
	if !isOpen(info.GetStatus()) || stop.Turn != "" {
		return "", isOpen(info.GetStatus()), IgnoreNotFound(err)
	}
	named, err := l.originOf(ctx, stop.ID, stop.Run)
	return named.firstRun, named.firstRun == info.GetFirstRunId(), err
}

// awaitCancelled terminates what is left on a pool with no worker, where nothing would ever hear of the cancellation.
func (l Ledger) awaitCancelled(ctx context.Context, stop store.Stop) error {
	const lookEvery = 3 * time.Second
	for {
		while, cancel := context.WithCancel(ctx)
		timer := time.AfterFunc(lookEvery, cancel)
		err := l.Await(while, stop.ID)
		expired := !timer.Stop()
		cancel()
		if err == nil || !expired || ctx.Err() != nil {
			return err
		}
		if _, open, err := l.stillOpen(ctx, stop); !open { // what runs now is a resume
			return err
		}
		l.terminateUnserved(ctx, stop.ID)
	}
}

func (l Ledger) terminateUnserved(ctx context.Context, id wire.ID) {
	session, _ := l.SessionID(id)
	pooled, _ := l.List(ctx, fmt.Sprintf("%s AND %s", QueryPooled, QuerySession(session)))
	for _, run := range pooled {
		agent := run.GetExecution().GetWorkflowId()
		if served, err := l.Served(ctx, run.GetTaskQueue()); err == nil && !served && (id == session || wire.Within(wire.ID(agent), id)) {
			_ = l.Temporal.TerminateWorkflow(ctx, agent, run.GetExecution().GetRunId(), "stopped while its pool had no worker")
		}
	}
}
