// Package runs answers what has become of a piece of work, from Temporal's history and the store.
// Clients and activities both ask it, so a person and a model are told the same.
package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
)

// Ledger reads one home.
type Ledger struct {
	Home     home.Home
	Temporal client.Client
}

// Store is the store of the session that id belongs to.
func (l Ledger) Store(id wire.ID) store.Store { return store.Of(l.Home, id) }

// Orders is the home's stops and removals that have not ended.
func (l Ledger) Orders() store.Orders { return store.OrdersOf(l.Home) }

func errUnknown(id wire.ID) error {
	return wire.Invalidf(`nothing has the id %q: "skep ls" lists the sessions, and "skep status ID" what is in one`, id)
}

// SessionID names the session that id would belong to, even one whose own file is damaged.
func (l Ledger) SessionID(id wire.ID) (wire.ID, error) {
	if !wire.WellFormed(id) {
		return "", errUnknown(id)
	}
	root := wire.Root(id)
	session, found, err := l.Store(id).Session().Read()
	switch {
	case found && session.ID != "":
		return session.ID, nil
	case err != nil && !disk.IsDamage(err):
		return "", err
	case err == nil && !found:
		if ran, err := l.Store(id).Policy().Exists(); !ran { // otherwise the file has been lost
			return "", cmp.Or(err, errUnknown(id))
		}
	}
	if isSwarm, err := l.Store(id).Plan(root).Exists(); isSwarm || err != nil {
		return wire.HostSessionID(root), err
	}
	return root, nil
}

// Kind says what id names, whether its files are damaged or not. An id that names nothing is wire.ErrInvalid.
func (l Ledger) Kind(id wire.ID) (wire.Kind, error) {
	session, err := l.SessionID(id)
	if err != nil {
		return "", err
	}
	if session == id {
		return wire.KindSession, nil
	}
	if found, err := l.Store(id).Plan(id).Exists(); found || err != nil || id == wire.Root(id) {
		return wire.KindSwarm, err
	}
	if _, found, err := l.Spec(id); found || disk.IsDamage(err) {
		return wire.KindAgent, nil
	} else if err != nil {
		return "", err
	}
	if found, err := l.Store(id).Task(id).Exists(); found || err != nil {
		return wire.KindTask, err
	}
	return "", errUnknown(id)
}

// CheckWhole refuses what a removal has begun to delete.
func (l Ledger) CheckWhole(id wire.ID) error {
	removals, err := l.Orders().Removals()
	for _, removal := range removals {
		if wire.Within(id, removal.ID) {
			return wire.Invalidf(`%s is being removed, or its removal was interrupted: "skep rm %[1]s" finishes that`, removal.ID)
		}
	}
	return err
}

// Spec finds how an agent was made, alone or in a swarm. The entry's item is that of its first swarm.
func (l Ledger) Spec(id wire.ID) (entry store.Entry, found bool, err error) {
	swarm, index, member := wire.Member(id)
	if !member {
		entry.Agent.AgentSpec, found, err = l.Store(id).Spec(id).Read()
		return entry, found, err
	}
	entries, err := l.Store(id).EntriesFrom(swarm, index)
	if err != nil || len(entries) == 0 || entries[0].Agent.ID != id {
		return entry, false, err
	}
	return entries[0], true, nil
}

// RunStatus is Temporal's word on id's last run; unspecified if it has none.
func (l Ledger) RunStatus(ctx context.Context, id wire.ID) (enums.WorkflowExecutionStatus, error) {
	description, err := l.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	return description.GetWorkflowExecutionInfo().GetStatus(), IgnoreNotFound(err)
}

// ClosedAt is when id's last run closed; zero if it is open, or there is none.
func (l Ledger) ClosedAt(ctx context.Context, id wire.ID) (time.Time, error) {
	description, err := l.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	if info := description.GetWorkflowExecutionInfo(); info.GetCloseTime() != nil && !isOpen(info.GetStatus()) {
		return info.GetCloseTime().AsTime(), nil
	}
	return time.Time{}, IgnoreNotFound(err)
}

// IsOpen reports whether id has an open run.
func (l Ledger) IsOpen(ctx context.Context, id wire.ID) (bool, error) {
	status, err := l.RunStatus(ctx, id)
	return isOpen(status), err
}

func isOpen(status enums.WorkflowExecutionStatus) bool {
	return status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING || status == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
}

// AwaitsActivity reports whether a run still waits for an activity, in whichever attempt.
func (l Ledger) AwaitsActivity(ctx context.Context, id wire.ID, run, activity string) (bool, error) {
	description, err := l.Temporal.DescribeWorkflowExecution(ctx, string(id), run)
	for _, pending := range description.GetPendingActivities() {
		if pending.GetActivityId() == activity && pending.GetState() != enums.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED {
			return isOpen(description.GetWorkflowExecutionInfo().GetStatus()), nil
		}
	}
	return false, IgnoreNotFound(err)
}

// Await returns when id's open run, if any, has closed and not been continued.
func (l Ledger) Await(ctx context.Context, id wire.ID) error {
	for {
		events := l.Temporal.GetWorkflowHistory(ctx, string(id), "", true, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
		if !events.HasNext() {
			continue
		}
		closing, err := events.Next()
		if closing.GetEventType() != enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW {
			return IgnoreNotFound(err)
		}
	}
}

// QueryOpen selects the open runs.
const QueryOpen = "ExecutionStatus = 'Running'"

// QuerySession selects a session's runs, and those of all that it started.
func QuerySession(session wire.ID) string {
	return fmt.Sprintf("%s = '%s'", wire.AttrSession.GetName(), session)
}

// List runs a visibility query. The answer may be a moment behind.
func (l Ledger) List(ctx context.Context, query string) ([]*workflow.WorkflowExecutionInfo, error) {
	var runs []*workflow.WorkflowExecutionInfo
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query}
	for {
		page, err := l.Temporal.ListWorkflow(ctx, request)
		runs = append(runs, page.GetExecutions()...)
		request.NextPageToken = page.GetNextPageToken()
		if err != nil || len(request.NextPageToken) == 0 {
			return runs, err
		}
	}
}

// IDs picks the ids out of a list of runs.
func IDs(runs []*workflow.WorkflowExecutionInfo) []wire.ID {
	ids := make([]wire.ID, len(runs))
	for i, run := range runs {
		ids[i] = wire.ID(run.GetExecution().GetWorkflowId())
	}
	return ids
}

// IgnoreNotFound treats Temporal's "not found" as success.
func IgnoreNotFound(err error) error {
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return nil
	}
	return err
}
