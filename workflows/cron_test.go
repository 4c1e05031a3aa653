package workflows

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestAFireThatAnotherRunHasTakenStartsNothing(t *testing.T) {
	r := newRig(t, callsThenAnswers())
	returns(r, wire.BeginFire, wire.Fire{})
	assert.Zero(t, r.run(wire.KindCronRun, wire.CronRunInput{Cron: "c"}))
	assert.Empty(t, r.requests)
}

func TestAFireThatTimesOutStopsItsSession(t *testing.T) {
	r := newAskingRig(t, 0)
	returns(r, wire.BeginFire, wire.Fire{Session: "c-1", Delivery: prompt(wire.FireMessage)})
	returns(r, wire.TimeFire, wire.None{})
	var ended wire.FireEnd
	on(r, wire.EndFire, func(_ context.Context, end wire.FireEnd) (wire.Outcome, error) {
		ended = end
		return wire.Outcome{Status: skeptype.TimedOut}, nil
	})
	r.OnActivity(wire.TimeFire.Name, mock.Anything, mock.Anything).After(time.Hour).Return(wire.None{}, nil)
	assert.Equal(t, skeptype.TimedOut, r.run(wire.KindCronRun, wire.CronRunInput{Cron: "c"}).Outcome.Status)
	assert.True(t, ended.TimedOut)
}
