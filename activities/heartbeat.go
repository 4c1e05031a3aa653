package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/wire"
)

const (
	tick = 200 * time.Millisecond
	// A longer gap between ticks means that the process was frozen, or the machine asleep.
	frozenGap = time.Second
	// Most activities end sooner, and a heartbeat costs a write.
	firstHeartbeat = 3 * time.Second
	heartbeatEvery = time.Second
)

var errOutOfTime = fault(wire.FaultTimeout, "out of working time")

// attend heartbeats for an activity, and counts its working time from worked on. If a limit is set and reached,
// the context ends with errOutOfTime. Calling leave stops all that, and gives the time.
func attend[D any](parent context.Context, worked, limit time.Duration, details func(worked time.Duration) D) (ctx context.Context, leave func() time.Duration) {
	ctx, cancel := context.WithCancelCause(parent)
	total := make(chan time.Duration, 1)
	go func() {
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		beat := time.Now().Add(firstHeartbeat)
		for last := time.Now(); ctx.Err() == nil; last = time.Now() {
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
			if gap := time.Since(last); gap < frozenGap {
				worked += gap
			}
			if limit > 0 && worked >= limit {
				cancel(errOutOfTime)
			}
			if ctx.Err() == nil && time.Now().After(beat) && !activity.GetInfo(ctx).IsLocalActivity {
				beat = time.Now().Add(heartbeatEvery)
				activity.RecordHeartbeat(ctx, details(worked))
			}
		}
		total <- worked
	}()
	return ctx, func() time.Duration {
		cancel(nil)
		return <-total
	}
}

// heartbeat is attend for an activity that only waits.
func heartbeat(ctx context.Context) (context.Context, func() time.Duration) {
	return attend(ctx, 0, 0, func(time.Duration) wire.None { return wire.None{} })
}

// lastHeartbeat is what the attempt before this one left, or else the zero value.
func lastHeartbeat[D any](ctx context.Context) (details D) {
	if activity.HasHeartbeatDetails(ctx) {
		_ = activity.GetHeartbeatDetails(ctx, &details)
	}
	return details
}
