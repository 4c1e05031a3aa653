package runs

import (
	"context"
	"errors"
	"maps"
	"slices"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Delete deletes the history of id and of all under it. It waits until that is gone, so that the id can be used again
// at once.
func (c Client) Delete(ctx context.Context, id, session skeptype.ID) error {
	found, err := c.runsWithin(ctx, id, session)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(slices.Collect(maps.Values(found)), deletedAtOnce) {
		if err := c.deleteRuns(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// Forget has the history of id's last run deleted, if there is one. It does not wait for that.
func (c Client) Forget(ctx context.Context, id skeptype.ID) error {
	_, err := c.Temporal.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: c.Home.Namespace(), WorkflowExecution: &common.WorkflowExecution{WorkflowId: string(id)},
	})
	return IgnoreNotFound(err)
}

// deletedAtOnce keeps Temporal's queue of work short, so that a large removal holds up nothing else.
const deletedAtOnce = 64

func (c Client) deleteRuns(ctx context.Context, batch []*common.WorkflowExecution) error {
	for _, run := range batch {
		_, err := c.Temporal.WorkflowService().DeleteWorkflowExecution(ctx,
			&workflowservice.DeleteWorkflowExecutionRequest{Namespace: c.Home.Namespace(), WorkflowExecution: run})
		if IgnoreNotFound(err) != nil {
			return err
		}
	}
	// Once the last is gone, the others seldom need a second look.
	for _, run := range slices.Backward(batch) {
		err := proc.Poll(ctx, func() (bool, error) {
			_, err := c.Temporal.DescribeWorkflowExecution(ctx, run.GetWorkflowId(), run.GetRunId())
			return err != nil, IgnoreNotFound(err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// runsWithin joins Temporal's list, which may lack the newest runs, and the store's, which lacks the oldest.
func (c Client) runsWithin(ctx context.Context, id, session skeptype.ID) (map[string]*common.WorkflowExecution, error) {
	listed, listErr := c.List(ctx, QuerySession(session))
	recorded, err := store.Of(c.Home, id).Owners()
	found := map[string]*common.WorkflowExecution{}
	add := func(owner skeptype.ID, run string) {
		if wire.Within(owner, id) {
			found[run] = &common.WorkflowExecution{WorkflowId: string(owner), RunId: run}
		}
	}
	for _, run := range listed {
		add(skeptype.ID(run.GetExecution().GetWorkflowId()), run.GetExecution().GetRunId())
	}
	for _, owner := range recorded {
		record, _, _ := RecordFile(c.Home, owner).Read()
		for _, run := range record.Runs {
			add(owner, run)
		}
	}
	return found, errors.Join(listErr, err)
}
