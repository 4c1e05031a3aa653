package workflows

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestAHeldTaskRunsOnlyOnceItIsSignalled(t *testing.T) {
	r := newRig(t, nil)
	var signalled atomic.Bool
	on(r, wire.RunTask, func(context.Context, wire.None) (wire.Outcome, error) {
		assert.True(t, signalled.Load())
		return wire.Outcome{Status: skeptype.Completed}, nil
	})
	r.RegisterDelayedCallback(func() {
		signalled.Store(true)
		r.SignalWorkflow(wire.SignalStart, nil)
	}, time.Hour)
	assert.Equal(t, skeptype.Completed, r.run(wire.KindTask, wire.TaskInput{Held: true}).Outcome.Status)
}

func TestATaskWhoseActivityFailsHasItsCommandEnded(t *testing.T) {
	r := newRig(t, nil)
	on(r, wire.RunTask, func(context.Context, wire.None) (wire.Outcome, error) {
		return wire.Outcome{}, fault(wire.FaultStopped, "s")
	})
	returns(r, wire.StopTask, wire.Outcome{Status: skeptype.Stopped})
	assert.Equal(t, skeptype.Stopped, r.run(wire.KindTask, wire.TaskInput{}).Outcome.Status)
}
