package activities

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/wire"
)

// Most activities end sooner, and a heartbeat costs a write.
const firstHeartbeat = 3 * time.Second

// heartbeat is one attempt's sign of life, with the details that the next attempt should find.
type heartbeat struct {
	mu     sync.Mutex
	record func()
}

type heartbeatKey struct{}

func (h *heartbeat) beat() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.record()
}

// startHeartbeat beats for the whole of an attempt. The SDK holds back a beat that comes within its throttle, sends it
// later, and cancels the activity if that fails. So beats come a little less often, with a context that never ends.
func startHeartbeat(ctx context.Context, throttle time.Duration) (_ context.Context, stop func()) {
	lasting := context.WithoutCancel(ctx)
	h := &heartbeat{record: func() { activity.RecordHeartbeat(lasting, wire.None{}) }}
	done := make(chan struct{})
	var beating sync.WaitGroup
	if !activity.GetInfo(ctx).IsLocalActivity {
		beating.Go(func() {
			for wait := firstHeartbeat; ; wait = throttle + throttle/10 {
				select {
				case <-time.After(wait):
					h.beat()
				case <-done:
					return
				}
			}
		})
	}
	return context.WithValue(ctx, heartbeatKey{}, h), func() { close(done); beating.Wait() }
}

// heartbeatWith gives the attempt's later beats their details.
func heartbeatWith[D any](ctx context.Context, details func() D) *heartbeat {
	h := ctx.Value(heartbeatKey{}).(*heartbeat)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.record = func() { activity.RecordHeartbeat(context.WithoutCancel(ctx), details()) }
	return h
}

// leaveForRetry beats at once, with details for the attempt that will follow this one's failure.
func leaveForRetry[D any](ctx context.Context, details D) {
	heartbeatWith(ctx, func() D { return details }).beat()
}

// lastHeartbeat is what the attempt before this one left, or else the zero value. This attempt's beats pass it on.
func lastHeartbeat[D any](ctx context.Context) D {
	var details D
	if activity.HasHeartbeatDetails(ctx) {
		_ = activity.GetHeartbeatDetails(ctx, &details)
	}
	heartbeatWith(ctx, func() D { return details })
	return details
}

// whileWanted is a context for work that has been paid for. An attempt's own also ends when a heartbeat comes late, as
// after a sleep. This one ends only once the workflow no longer waits for the activity, so the next attempt can find the result.
func (a *activities) whileWanted(attempt context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(attempt))
	info := activity.GetInfo(attempt)
	stop := context.AfterFunc(attempt, func() {
		for !temporal.IsCanceledError(context.Cause(attempt)) && ctx.Err() == nil {
			waits, err := a.ledger.AwaitsActivity(ctx, wire.ID(info.WorkflowExecution.ID), info.WorkflowExecution.RunID, info.ActivityID)
			if err == nil && !waits {
				break
			}
			time.Sleep(time.Second)
		}
		cancel(context.Canceled)
	})
	return ctx, func() { stop(); cancel(nil) }
}
