package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
)

// checkStop fails if a stop on record covers this activity's run, or the turn that it works for.
// It comes before all that starts something new, and before no clean-up.
func (a *activities) checkStop(ctx context.Context, id wire.ID, turn wire.TurnID) error {
	by, err := a.ledger.StoppedBy(ctx, id, activity.GetInfo(ctx).WorkflowExecution.RunID, turn)
	if by != "" {
		return fault(wire.FaultStopped, string(by))
	}
	return err
}

// isStopped is false if that cannot be known.
func (a *activities) isStopped(ctx context.Context, id wire.ID) bool {
	by, _ := a.ledger.StoppedBy(ctx, id, activity.GetInfo(ctx).WorkflowExecution.RunID, "")
	return by != ""
}

func (a *activities) recordStop(ctx context.Context, id wire.ID, _ wire.None) (wire.None, error) {
	return wire.None{}, a.ledger.Orders().AddStop(store.Stop{ID: id, Run: activity.GetInfo(ctx).WorkflowExecution.RunID, Acknowledged: true})
}
