package runs

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/skeptype"
)

// Revive fails the attempts that began before this engine did. They died with the last one, and
// would otherwise hold up their workflows until a heartbeat timeout.
func (c Client) Revive(ctx context.Context, id skeptype.ID, born time.Time) error {
	description, err := c.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	if err != nil {
		return IgnoreNotFound(err)
	}
	run := description.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	died := temporal.NewApplicationErrorWithOptions("the engine restarted", "EngineRestarted",
		temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond})
	for _, pending := range description.GetPendingActivities() {
		if pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED &&
			pending.GetLastStartedTime().AsTime().Before(born) {
			err = errors.Join(err, IgnoreNotFound(c.Temporal.CompleteActivityByID(ctx, c.Home.Namespace(), string(id),
				run, pending.GetActivityId(), nil, died)))
		}
	}
	return err
}
