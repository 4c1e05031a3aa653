package runs

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

// OutliveAttempt makes a context for work that has been paid for.
// An attempt's own context also ends when a heartbeat comes late, as after a sleep.
// This one ends only once the workflow no longer waits for the activity, so the next attempt can find the result.
func (r Run) OutliveAttempt(attempt context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(attempt))
	info := activity.GetInfo(attempt)
	stop := context.AfterFunc(attempt, func() {
		for !temporal.IsCanceledError(context.Cause(attempt)) && ctx.Err() == nil {
			waits, err := r.AwaitsActivity(ctx, r.ID, r.RunID, info.ActivityID)
			if err == nil && !waits {
				break
			}
			time.Sleep(time.Second)
		}
		cancel(context.Canceled)
	})
	return ctx, func() { stop(); cancel(nil) }
}
