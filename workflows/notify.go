package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// The tries last about a day. They are counted, and not timed, so that downtime uses up none.
var deliveryRetries = &temporal.RetryPolicy{
	InitialInterval: time.Second, BackoffCoefficient: 2, MaximumInterval: 10 * time.Minute, MaximumAttempts: 150,
}

// runNotify delivers one notification. It has no parent, so that a channel which is down holds up
// neither a session nor a cron's next fire.
func runNotify(ctx workflow.Context, in wire.NotifyInput) (wire.Ending, error) {
	outcome := wire.Outcome{Status: skeptype.Completed}
	err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Minute, RetryPolicy: deliveryRetries, Summary: text.Code(string(in.Channel)),
	}), wire.Deliver.Name, wire.None{}).Get(ctx, nil)
	if err != nil {
		outcome.Status = skeptype.Failed
		_, outcome.Error = faultOf(err)
	}
	if _, err := executeLocal(ctx, wire.EndDelivery, "record the outcome", outcome); err != nil {
		return wire.Ending{}, err
	}
	return closeRun(ctx, wire.Ending{Outcome: outcome}, "")
}
