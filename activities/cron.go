package activities

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/wire"
)

func (a *activities) beginFire(ctx context.Context, id wire.ID, occurrence wire.Occurrence) (wire.Fire, error) {
	return cron.Crons{Ledger: a.ledger}.BeginFire(ctx, occurrence, id, activity.GetInfo(ctx).WorkflowExecution.RunID)
}

// timeFire returns when a fire has used up its time. A timer would count downtime, and waits that are no fault of its own.
func (a *activities) timeFire(ctx context.Context, _ wire.ID, fire wire.Fire) (wire.None, error) {
	const look = 500 * time.Millisecond
	var spent atomic.Int64
	spent.Store(int64(lastHeartbeat[time.Duration](ctx)))
	heartbeatWith(ctx, func() time.Duration { return time.Duration(spent.Load()) })
	for time.Duration(spent.Load()) < fire.Timeout {
		select {
		case <-ctx.Done():
			return wire.None{}, ctx.Err()
		case <-time.After(look):
		}
		asking, _ := a.ledger.Inbox().List(fire.Session)
		if progress, _ := a.ledger.Store(fire.Session).Progress(fire.Session).Read(); len(asking) == 0 && (progress.Waiting == "" || progress.Cause == wire.WaitTasks) {
			spent.Add(int64(look))
		}
	}
	return wire.None{}, nil
}

func (a *activities) endFire(ctx context.Context, _ wire.ID, end wire.FireEnd) (wire.Outcome, error) {
	turn, err := a.ledger.Turn(end.Session, wire.FireMessage)
	if err != nil {
		return wire.Outcome{}, err
	}
	if end.TimedOut && turn.Status == wire.Aborted {
		turn.Status, turn.Error = wire.TimedOut, fmt.Sprintf("timed out after %v", end.Timeout)
	}
	if err := a.ledger.Notify(ctx, "fire", notify.Message{
		Type: notify.CronFired, Subject: end.Session, Status: turn.Status, Output: turn.Output, Error: turn.Error,
	}); err != nil {
		return wire.Outcome{}, err
	}
	return wire.Outcome{Status: turn.Status, Error: turn.Error}, cron.Crons{Ledger: a.ledger}.EndFire(end.Fire, turn)
}
