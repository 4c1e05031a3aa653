package workflows

import (
	"context"
	"fmt"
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

func TestAFireThatCannotRunIsRecordedAndPrunes(t *testing.T) {
	r := newRig(t, callsThenAnswers())
	returns(r, wire.BeginFire, wire.Fire{Session: "c-1", Failure: "its pipeline is refused", KeepRuns: 3})
	on(r, wire.EndFire, func(_ context.Context, end wire.FireEnd) (wire.Outcome, error) {
		return wire.Outcome{Status: skeptype.Failed, Error: end.Failure}, nil
	})
	kept := 0
	on(r, wire.PruneFires, func(_ context.Context, fire wire.Fire) (wire.None, error) {
		kept = fire.KeepRuns
		return wire.None{}, nil
	})
	assert.Equal(t, "its pipeline is refused", r.run(wire.KindCronRun, wire.CronRunInput{Cron: "c"}).Outcome.Error)
	assert.Empty(t, r.requests)
	assert.Equal(t, 3, kept)
}

// runCheckedTurn is a fire's session, whose command never passes. It returns how often that was run.
func runCheckedTurn(r *rig) (outcome wire.Outcome, checks int) {
	returns(r, wire.Admit, wire.Message{Role: skeptype.RoleUser, ID: wire.FireMessage, Check: wire.Check{Verify: "command"}})
	on(r, wire.CheckAnswer, func(context.Context, wire.Candidate) (wire.CheckResult, error) {
		checks++
		return wire.CheckResult{Problem: wire.InlineText("tests fail"), IsInWork: true}, nil
	})
	outcome = r.runSession().Outcome
	return outcome, checks
}

func TestAFireThatOnlyReportsRunsItsFailedCommandOnce(t *testing.T) {
	outcome, checks := runCheckedTurn(newRig(t, callsThenAnswers()))
	assert.Equal(t, skeptype.Failed, outcome.Status)
	assert.Equal(t, "tests fail", outcome.Error)
	assert.Equal(t, 1, checks)
}

func TestAFireThatMendsGetsThreeTries(t *testing.T) {
	replies := 0
	outcome, checks := runCheckedTurn(newRig(t, func(skeptype.ID, int) (wire.ModelReply, error) {
		if replies++; replies%2 == 0 {
			return answer("mended"), nil
		}
		return calling(fmt.Sprint("tool", replies)), nil
	}))
	assert.Equal(t, "after 3 tries: tests fail", outcome.Error)
	assert.Equal(t, 3, checks)
}
