// Package runs reads and ends workflow runs in Temporal, and keeps what every kind of run has in common:
// its record, its progress and the stops that cover it. It knows nothing of sessions, swarms or tasks.
package runs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	sdk "go.temporal.io/sdk/client"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Client reaches the runs of one home.
type Client struct {
	Home     home.Home
	Temporal sdk.Client
}

// Status is Temporal's status of id's last run. It is unspecified if there is no run.
func (c Client) Status(ctx context.Context, id skeptype.ID) (enums.WorkflowExecutionStatus, error) {
	description, err := c.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	return description.GetWorkflowExecutionInfo().GetStatus(), IgnoreNotFound(err)
}

// ClosedAt is when id's last run closed. It is zero if that run is open, or if there is none.
func (c Client) ClosedAt(ctx context.Context, id skeptype.ID) (time.Time, error) {
	description, err := c.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	if info := description.GetWorkflowExecutionInfo(); info.GetCloseTime() != nil && !isOpen(info.GetStatus()) {
		return info.GetCloseTime().AsTime(), nil
	}
	return time.Time{}, IgnoreNotFound(err)
}

// IsOpen reports whether id has an open run.
func (c Client) IsOpen(ctx context.Context, id skeptype.ID) (bool, error) {
	status, err := c.Status(ctx, id)
	return isOpen(status), err
}

// Closed picks the ids that have no open run.
func (c Client) Closed(ctx context.Context, ids []skeptype.ID) (closed []skeptype.ID, _ error) {
	for _, id := range ids {
		if open, err := c.IsOpen(ctx, id); err != nil {
			return nil, err
		} else if !open {
			closed = append(closed, id)
		}
	}
	return closed, nil
}

func isOpen(status enums.WorkflowExecutionStatus) bool {
	return status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING || status == enums.WORKFLOW_EXECUTION_STATUS_PAUSED ||
		status == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
}

// AwaitsActivity reports whether a run still waits for an activity, in whichever attempt.
func (c Client) AwaitsActivity(ctx context.Context, id skeptype.ID, run, activity string) (bool, error) {
	description, err := c.Temporal.DescribeWorkflowExecution(ctx, string(id), run)
	for _, pending := range description.GetPendingActivities() {
		if pending.GetActivityId() == activity && pending.GetState() != enums.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED {
			return isOpen(description.GetWorkflowExecutionInfo().GetStatus()), nil
		}
	}
	return false, IgnoreNotFound(err)
}

// Await returns when id's open run, if any, has closed and not been continued.
func (c Client) Await(ctx context.Context, id skeptype.ID) error {
	for {
		events := c.Temporal.GetWorkflowHistory(ctx, string(id), "", true, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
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
func QuerySession(session skeptype.ID) string {
	return fmt.Sprintf("%s = '%s'", wire.AttrSession.GetName(), session)
}

// List runs a visibility query. The answer may be a moment behind.
func (c Client) List(ctx context.Context, query string) ([]*workflow.WorkflowExecutionInfo, error) {
	var infos []*workflow.WorkflowExecutionInfo
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query}
	for {
		page, err := c.Temporal.ListWorkflow(ctx, request)
		infos = append(infos, page.GetExecutions()...)
		request.NextPageToken = page.GetNextPageToken()
		if err != nil || len(request.NextPageToken) == 0 {
			return infos, err
		}
	}
}

// IDs picks the ids out of a list of runs.
func IDs(infos []*workflow.WorkflowExecutionInfo) []skeptype.ID {
	ids := make([]skeptype.ID, len(infos))
	for i, run := range infos {
		ids[i] = skeptype.ID(run.GetExecution().GetWorkflowId())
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
