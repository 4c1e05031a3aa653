package cron

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

var daily = recur.Definition{Rule: "FREQ=DAILY;BYHOUR=9", Zone: "Europe/Paris"}

// stored is a daily cron in a home, with no Schedule.
func stored(t *testing.T) (Crons, Cron) {
	s := sessiontest.New(t)
	crons := Crons{s.Runs}
	c, err := Draft(Cron{ID: "c", Prompt: "go", When: daily, Dir: s.Scope.Session.Dir}, s.Scope.Caller)
	require.NoError(t, err)
	require.NoError(t, crons.write(c))
	return crons, c
}

func TestADraftKeepsTodaysDefaults(t *testing.T) {
	_, c := stored(t)
	assert.Equal(t, wire.Policy{Mode: skeptype.ModeManual, Model: "m"}, c.Policy)
	assert.Equal(t, skeptype.MissedOnce, c.Missed)
}

func TestABadDraftIsRefused(t *testing.T) {
	for want, c := range map[string]Cron{
		"write an RRULE":        {When: recur.Definition{Rule: "0 9 * * *"}},
		"in the past":           {When: recur.Definition{At: "2020-01-01 09:00"}},
		"once a minute":         {When: recur.Definition{Rule: "FREQ=SECONDLY"}},
		"use once, skip or all": {When: daily, Missed: "some"},
		"cannot be negative":    {When: daily, Timeout: -1},
	} {
		c.ID, c.Prompt = "c", "go"
		_, err := Draft(c, session.Caller{})
		require.ErrorIs(t, err, wire.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnEditChangesOnlyWhatItNames(t *testing.T) {
	old := recur.Definition{Rule: "FREQ=DAILY", From: "2031-01-01", Until: "2032-01-01", Zone: "Asia/Tokyo"}
	want := recur.Definition{At: "2031-06-01", From: "2031-01-01", Zone: "Asia/Tokyo"}
	assert.Equal(t, want, editWhen(old, recur.Definition{At: "2031-06-01", Until: "none"}))
}

func TestAnOccurrenceBelongsToTheFirstRunThatTakesIt(t *testing.T) {
	crons, _ := stored(t)
	occurrence := wire.Occurrence{Cron: "c", Time: time.Date(2031, 1, 2, 8, 0, 0, 0, time.UTC)}
	var sessions []skeptype.ID
	for _, run := range []string{"first", "first", "second"} {
		fire, err := crons.BeginFire(t.Context(), occurrence, "c.fire", run)
		require.NoError(t, err)
		sessions = append(sessions, fire.Session)
	}
	assert.Equal(t, []skeptype.ID{"c-20310102-080000", "c-20310102-080000", ""}, sessions)
}

func TestThePolicyForMissedFiresShapesTheSchedule(t *testing.T) {
	assert.Equal(t, lateness, Cron{Missed: skeptype.MissedSkip}.schedule("", nil).Policies.CatchupWindow.AsDuration())
	assert.Equal(t, enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL,
		Cron{Missed: skeptype.MissedAll}.schedule("", nil).Policies.OverlapPolicy)
}
