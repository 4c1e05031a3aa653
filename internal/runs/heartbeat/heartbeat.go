// Package heartbeat keeps an activity's attempt alive, and passes details from one attempt to the next.
package heartbeat

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/wire"
)

// firstHeartbeat is late because most activities end sooner, and a heartbeat costs a write.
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

// Start beats for the whole of an attempt. The SDK holds back a beat that comes within its throttle, sends it
// later, and cancels the activity if that fails. So beats come a little less often, with a context that never ends.
func Start(ctx context.Context, throttle time.Duration) (_ context.Context, stop func()) {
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

// SetDetails gives the attempt's later beats their details.
func SetDetails[D any](ctx context.Context, details func() D) {
	h := ctx.Value(heartbeatKey{}).(*heartbeat)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.record = func() { activity.RecordHeartbeat(context.WithoutCancel(ctx), details()) }
}

// LeaveForRetry beats at once, with details for the attempt that will follow this one's failure.
func LeaveForRetry[D any](ctx context.Context, details D) {
	SetDetails(ctx, func() D { return details })
	ctx.Value(heartbeatKey{}).(*heartbeat).beat()
}

// LastDetails is what the attempt before this one left, or else the zero value. This attempt's beats pass it on.
func LastDetails[D any](ctx context.Context) D {
	var details D
	if activity.HasHeartbeatDetails(ctx) {
		_ = activity.GetHeartbeatDetails(ctx, &details)
	}
	SetDetails(ctx, func() D { return details })
	return details
}
