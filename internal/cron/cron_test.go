package cron

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/sys/disk"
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
		"failure or change":     {When: daily, NotifyOn: "changes"},
		"is not valid":          {When: daily, Verify: "make 'test"},
		"schema":                {When: daily, Schema: []byte(" ")},
		"holds a key":           {When: daily, Verify: "curl -H sk-a-long-secret-key"},
		"give one":              {When: daily, Pipeline: Pipeline{Hash: "stored"}},
	} {
		c.ID, c.Prompt = "c", "go"
		_, err := Draft(c, session.Caller{Env: []string{"SKEP_API_KEY=sk-a-long-secret-key"}})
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
	assert.Equal(t, lateness, Cron{Missed: skeptype.MissedSkip}.schedule("", timetable{}).Policies.CatchupWindow.AsDuration())
	assert.Equal(t, enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL,
		Cron{Missed: skeptype.MissedAll}.schedule("", timetable{}).Policies.OverlapPolicy)
}

func TestAFiresApprovalLapsesFiveMinutesBeforeTheNextFire(t *testing.T) {
	seen, fire := asScheduled(t), time.Now().Add(-time.Hour)
	assert.Equal(t, 5*time.Minute, seen.nextOfSchedule()[0].Sub(seen.approvalDeadline(fire)))
	seen.Paused = true
	assert.Zero(t, seen.approvalDeadline(fire), "a paused cron has no next fire")
}

func TestAFireIsToldOfTheLastThatHasAResult(t *testing.T) {
	crons, c := stored(t)
	day := func(n int) time.Time { return time.Date(2031, 1, n, 8, 0, 0, 0, time.UTC) }
	for n, ended := range map[int]result{1: answered("first"), 2: failedWith("red"), 3: {Status: skeptype.Running}, 5: answered("later")} {
		require.NoError(t, disk.WriteJSON(crons.fireFile("c", day(n)), fireRecord{Time: day(n), result: ended}))
	}
	last, err := crons.fireBefore(wire.Occurrence{Cron: "c", Time: day(4)})
	require.NoError(t, err)
	assert.Contains(t, c.briefing(day(4), last, time.UTC).String(),
		"The last fire was on Thursday 2031-01-02 08:00 UTC, and its status is failed.\n<error>\nred\n</error>")
	assert.Subset(t, c.variables(last), []string{"SKEP_LAST_FIRE=2031-01-02T08:00:00Z", "SKEP_LAST_STATUS=failed"})
}

func TestAFirstFireThatIsNearlyAYearAwayIsDoubted(t *testing.T) {
	now := time.Date(2031, 3, 5, 10, 0, 0, 0, time.UTC)
	doubted := func(from *time.Time, next ...time.Time) []string {
		return doubts(skeptype.Cron{RRule: "a rule", ValidFrom: from, Next: next, NotifyOn: skeptype.NotifyAlways}, true, now)
	}
	justPassed := now.AddDate(1, 0, 0).Add(-time.Hour)
	assert.Contains(t, doubted(nil, justPassed)[0], "Its only fire is not until 2032-03-05 09:00 UTC, 366 days from now")
	assert.Contains(t, doubted(nil, justPassed, justPassed.AddDate(1, 0, 0))[0], "Its first fire")
	assert.Empty(t, doubted(nil, now.AddDate(0, 6, 0)))
	assert.Empty(t, doubted(new(now.AddDate(0, 11, 20)), justPassed), "its start was chosen")
}

func TestTheLastCompletedFireIsKnownThroughAnyNumberOfFailures(t *testing.T) {
	crons, c := stored(t)
	first := time.Date(2031, 1, 1, 8, 0, 0, 0, time.UTC)
	for day, ended := range []result{answered("green"), failedWith("red"), {Status: skeptype.TimedOut}} {
		occurrence := wire.Occurrence{Cron: "c", Time: first.AddDate(0, 0, day)}
		_, err := crons.BeginFire(t.Context(), occurrence, "c.fire", "run")
		require.NoError(t, err)
		require.NoError(t, crons.changeFire(occurrence, func(record *fireRecord) { record.result = ended }))
	}
	last, err := crons.lastFire("c")
	require.NoError(t, err)
	assert.Contains(t, c.variables(last), "SKEP_LAST_COMPLETED=2031-01-01T08:00:00Z")
	assert.Contains(t, c.variables(nil), "SKEP_LAST_COMPLETED=")
}

func TestAFireWhoseRecordAndSessionHaveGoneIsNotRunAgain(t *testing.T) {
	crons, _ := stored(t)
	hour := func(n int) time.Time { return time.Date(2031, 1, 1, n, 0, 0, 0, time.UTC) }
	for n := 2; n < 2+keptRuns; n++ {
		require.NoError(t, disk.WriteJSONUnsynced(crons.fireFile("c", hour(n)), fireRecord{Time: hour(n), Started: hour(n)}))
	}
	backfilled := fireRecord{Time: hour(0), Started: hour(200)}
	require.NoError(t, disk.WriteJSON(crons.fireFile("c", hour(0)), backfilled))
	require.NoError(t, crons.forgetOldestFires(t.Context(), "c"))
	assert.FileExists(t, crons.fireFile("c", hour(0)), "it has only just run")
	assert.NoFileExists(t, crons.fireFile("c", hour(2)))

	for n, runs := range map[int]bool{1: true, 2: false} {
		fire, err := crons.BeginFire(t.Context(), wire.Occurrence{Cron: "c", Time: hour(n)}, "c.fire", "run")
		require.NoError(t, err)
		assert.Equal(t, runs, fire.Skipped == "", fire)
	}
}
