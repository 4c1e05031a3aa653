package runs

import (
	"context"
	"errors"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const maxReasonChars = 2000

// ErrOutOfTime ends an agent that has used up its working time.
var ErrOutOfTime = Fault(wire.FaultTimeout, "out of working time")

// Fault makes an error that Temporal neither retries nor logs. It is logged with the turn that it ends.
func Fault(kind wire.Fault, reason string) error {
	return temporal.NewApplicationErrorWithOptions(text.Clip(reason, maxReasonChars), string(kind),
		temporal.ApplicationErrorOptions{NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign})
}

// Expected makes an error that Temporal retries, and does not log.
func Expected(cause error) error {
	options := temporal.ApplicationErrorOptions{Cause: cause, Category: temporal.ApplicationErrorCategoryBenign}
	return temporal.NewApplicationErrorWithOptions(cause.Error(), "", options)
}

// triesUnderStop is how often an error is retried for work that is being stopped. That takes some seconds.
const triesUnderStop = 8

// ClassifyError decides what becomes of an activity's error. One that no retry can cure ends the work.
// Any other is shown for as long as it is retried.
func (r Run) ClassifyError(ctx context.Context, err error) error {
	final := func() error {
		return temporal.NewNonRetryableApplicationError(text.Clip(err.Error(), maxReasonChars),
			string(wire.FaultRequest), nil)
	}
	_, classified := errors.AsType[*temporal.ApplicationError](err)
	_, runHasGone := errors.AsType[*serviceerror.NotFound](context.Cause(ctx))
	switch {
	case err == nil:
		if r.Attempt > 1 {
			r.EndWait(skeptype.WaitError, skeptype.WaitConfig, skeptype.WaitOperator)
		}
		return nil
	case classified:
		return err
	case runHasGone, temporal.IsCanceledError(context.Cause(ctx)):
		return Expected(context.Canceled)
	case errors.Is(context.Cause(ctx), activity.ErrActivityPaused):
		r.ShowWait(skeptype.Wait{Cause: skeptype.WaitOperator, Text: "an operator to unpause its step in Temporal"})
		return Expected(err)
	case ctx.Err() != nil:
		return err
	case disk.IsDamage(err), r.Attempt >= triesUnderStop && r.isStopped(ctx):
		return final()
	}
	r.ShowError(err)
	return err
}

// LogIfFailed is for the error of a chore that must hold no work up.
func (r Run) LogIfFailed(ctx context.Context, chore string, err error) {
	if err != nil && ctx.Err() == nil {
		activity.GetLogger(ctx).Warn(chore+" failed", "error", err)
	}
}

// isStopped is false if that cannot be known.
func (r Run) isStopped(ctx context.Context) bool {
	by, _ := r.StoppedBy(ctx, r.ID, r.RunID, "")
	return by != ""
}
