package cron

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// AwaitTimeout returns when a fire has used up its time. A workflow's timer would also count downtime,
// and waits that are no fault of the fire's.
func (cs Crons) AwaitTimeout(ctx context.Context, fire wire.Fire) error {
	tick := 500 * time.Millisecond
	if fire.Delivery.Launch != nil { // Its agents are costlier to look at.
		tick = min(max(fire.Timeout/100, tick), 10*time.Second)
	}
	var spent atomic.Int64
	spent.Store(int64(heartbeat.LastDetails[time.Duration](ctx)))
	heartbeat.SetDetails(ctx, func() time.Duration { return time.Duration(spent.Load()) })
	for time.Duration(spent.Load()) < fire.Timeout {
		if proc.Sleep(ctx, tick) != nil {
			return ctx.Err()
		}
		if !cs.isHeldUp(ctx, fire) {
			spent.Add(int64(tick))
		}
	}
	return nil
}

func (cs Crons) isHeldUp(ctx context.Context, fire wire.Fire) bool {
	if fire.Delivery.Launch != nil {
		report, _ := pipeline.Status(ctx, cs.Client, wire.Root(fire.Session))
		return report.WaitingFor != "" && !slices.ContainsFunc(report.Stages, func(s skeptype.Stage) bool { return s.Running > 0 })
	}
	return session.IsHeldUp(cs.Home, fire.Session)
}

// ApprovalDeadline is when an approval that a fire asks for now is denied, so that the fire can end before the next.
// Zero is never.
func (cs Crons) ApprovalDeadline(ctx context.Context, fire session.Record) time.Time {
	c, err := cs.Read(fire.Cron)
	if err != nil {
		return time.Time{}
	}
	seen, _ := cs.observe(ctx, listed{Cron: c}) // If Temporal does not answer, the record does.
	return seen.approvalDeadline(fire.Created)
}

func (o observed) approvalDeadline(fired time.Time) time.Time {
	const margin = 5 * time.Minute
	described, _ := o.report()
	if described.Status != skeptype.CronActive {
		return time.Time{}
	}
	return described.Next[0].Add(-min(margin, described.Next[0].Sub(fired)/4))
}
