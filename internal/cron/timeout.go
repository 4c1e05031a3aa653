package cron

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// AwaitTimeout returns when a fire has used up its time. A workflow's timer would also count downtime,
// and waits that are no fault of the fire's.
func AwaitTimeout(ctx context.Context, h home.Home, fire wire.Fire) error {
	const tick = 500 * time.Millisecond
	var spent atomic.Int64
	spent.Store(int64(heartbeat.LastDetails[time.Duration](ctx)))
	heartbeat.SetDetails(ctx, func() time.Duration { return time.Duration(spent.Load()) })
	for time.Duration(spent.Load()) < fire.Timeout {
		if proc.Sleep(ctx, tick) != nil {
			return ctx.Err()
		}
		approvals, _ := session.StoredApprovals(h, fire.Session)
		progress, _ := runs.ProgressFile(h, fire.Session).Read()
		if len(approvals) == 0 && !progress.IsHeldUp() {
			spent.Add(int64(tick))
		}
	}
	return nil
}

// ApprovalDeadline is when an approval that a fire asks for now is denied, so that the fire can end before the next.
// Zero is never.
func (cs Crons) ApprovalDeadline(fire session.Record) time.Time {
	const margin = 5 * time.Minute
	c, err := cs.Read(fire.Cron)
	if err != nil {
		return time.Time{}
	}
	described, _ := c.Report()
	if described.Status != skeptype.CronActive {
		return time.Time{}
	}
	return described.Next[0].Add(-min(margin, described.Next[0].Sub(fire.Created)/4))
}
