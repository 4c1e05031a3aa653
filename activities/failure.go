package activities

import (
	"context"
	"errors"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const maxReasonChars = 2000

var errOutOfTime = fault(wire.FaultTimeout, "out of working time")

// fault is an error that Temporal does not retry. It is no fault of the engine's, and is logged with the turn that it ends.
func fault(kind wire.Fault, reason string) error {
	return temporal.NewApplicationErrorWithOptions(text.Clip(reason, maxReasonChars), string(kind),
		temporal.ApplicationErrorOptions{NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign})
}

// expected is an error that Temporal handles as it would the cause, and does not log.
func expected(cause error) error {
	options := temporal.ApplicationErrorOptions{Cause: cause, Category: temporal.ApplicationErrorCategoryBenign}
	return temporal.NewApplicationErrorWithOptions(cause.Error(), "", options)
}

// triesUnderStop outlasts a passing error, and takes seconds.
const triesUnderStop = 8

// judgeError decides what becomes of an attempt's error. What no retry can cure ends the work. Anything else
// is shown for as long as it is retried.
func (a *activities) judgeError(ctx context.Context, id wire.ID, err error) error {
	info := activity.GetInfo(ctx)
	final := func() error {
		return temporal.NewNonRetryableApplicationError(text.Clip(err.Error(), maxReasonChars), string(wire.FaultRequest), nil)
	}
	_, judged := errors.AsType[*temporal.ApplicationError](err)
	_, runHasGone := errors.AsType[*serviceerror.NotFound](context.Cause(ctx))
	switch {
	case err == nil:
		if info.Attempt > 1 {
			a.endWait(id, wire.WaitError, wire.WaitConfig)
		}
		return nil
	case judged:
		return err
	case runHasGone, temporal.IsCanceledError(context.Cause(ctx)):
		return expected(context.Canceled)
	case ctx.Err() != nil:
		return err
	case disk.IsDamage(err), info.Attempt >= triesUnderStop && a.isStopped(ctx, id):
		return final()
	}
	a.showError(id, err)
	return err
}

// haltIfHomeHasGone never returns once the home has been moved or deleted. The databases are still open, and
// whatever this process told them now would be wrong at the new place. It is about to exit.
func (a *activities) haltIfHomeHasGone() {
	if !a.on.InPlace() {
		select {}
	}
}
