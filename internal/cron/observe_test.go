package cron

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/schedule/v1"
	service "go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

func scheduleOf(t *testing.T, c Cron) *schedule.Schedule {
	series, err := recur.New(c.When)
	require.NoError(t, err)
	return c.schedule("queue", timetableOf(series, time.Now()))
}

// asScheduled is a daily cron whose Schedule is as skep wrote it.
func asScheduled(t *testing.T) observed {
	c := Cron{ID: "c", Prompt: "go", When: daily, IsStamped: true, ScheduleValidUntil: time.Now().Add(time.Hour)}
	c.When.Created = time.Now()
	info := &schedule.ScheduleInfo{}
	for _, next := range c.nextOfRule(time.Now(), 10) {
		info.FutureActionTimes = append(info.FutureActionTimes, timestamppb.New(next))
	}
	return observed{listed: listed{Cron: c}, found: &service.DescribeScheduleResponse{Schedule: scheduleOf(t, c), Info: info}}
}

var operatorsEdits = map[string]func(*schedule.Schedule){
	"an hour": func(s *schedule.Schedule) { s.Spec.StructuredCalendar[0].Hour[0].Start++ },
	"an interval": func(s *schedule.Schedule) {
		s.Spec.Interval = []*schedule.IntervalSpec{{Interval: durationpb.New(time.Hour)}}
	},
	"a jitter":  func(s *schedule.Schedule) { s.Spec.Jitter = durationpb.New(time.Minute) },
	"a zone":    func(s *schedule.Schedule) { s.Spec.TimezoneName = "Asia/Tokyo" },
	"an end":    func(s *schedule.Schedule) { s.Spec.EndTime = timestamppb.Now() },
	"a policy":  func(s *schedule.Schedule) { s.Policies.OverlapPolicy = enums.SCHEDULE_OVERLAP_POLICY_ALLOW_ALL },
	"the queue": func(s *schedule.Schedule) { s.Action.GetStartWorkflow().TaskQueue.Name = "other" },
	"the input": func(s *schedule.Schedule) { s.Action.GetStartWorkflow().Input = nil },
}

func TestAnOperatorsEditIsReportedAndOutlastsAllButNewTimes(t *testing.T) {
	for name, edit := range operatorsEdits {
		seen := asScheduled(t)
		require.False(t, seen.isEdited())
		edit(seen.found.GetSchedule())
		report, err := seen.report()
		require.NoError(t, err)
		require.True(t, report.ScheduleEdited, name)
		assert.Contains(t, report.Warnings[0], `"skep cron restore c" takes the edit back`)
		assert.Nil(t, seen.withChange(scheduleOf(t, seen.Cron)), "a refresh leaves %s alone", name)

		seen.Prompt, seen.ScheduleValidUntil, seen.KeepsTimes = "new", time.Time{}, true
		written := seen.withChange(scheduleOf(t, seen.Cron))
		assert.Equal(t, "new", inputOf(written).Prompt)
		assert.Equal(t, stampOf(seen.found.GetSchedule(), inputOf(written)), stampOf(written, inputOf(written)), name)

		seen.KeepsTimes = false
		seen.found.Schedule = seen.withChange(scheduleOf(t, seen.Cron))
		assert.False(t, seen.isEdited(), name)
	}
}

func TestAnOperatorsPauseIsNoEditAndKeepsItsReason(t *testing.T) {
	seen := asScheduled(t)
	seen.Paused, seen.found.Schedule.State = true, &schedule.ScheduleState{Paused: true, Notes: "a freeze"}
	assert.False(t, seen.isEdited())
	seen.When.Rule, seen.ScheduleValidUntil = "FREQ=WEEKLY", time.Time{}
	written := seen.withChange(scheduleOf(t, seen.Cron)).GetState()
	assert.True(t, written.GetPaused())
	assert.Equal(t, "a freeze", written.GetNotes())
}

func TestADeletedScheduleIsToldFromOneThatHasRunOut(t *testing.T) {
	seen := asScheduled(t)
	seen.found, seen.isMissing = nil, true
	report, err := seen.report()
	require.NoError(t, err)
	assert.Equal(t, skeptype.CronUnscheduled, report.Status)
	assert.Empty(t, report.Next)
	assert.Nil(t, seen.withChange(scheduleOf(t, seen.Cron)), "a refresh does not bring it back")

	seen.When = recur.Definition{At: "2020-01-01 09:00", Zone: "UTC"}
	report, err = seen.report()
	require.NoError(t, err)
	assert.Equal(t, skeptype.CronFinished, report.Status)
	assert.Empty(t, report.Warnings)
}

func TestAScheduleWithNoStampIsJudgedByItsTimes(t *testing.T) {
	seen := asScheduled(t)
	seen.IsStamped, seen.found.GetSchedule().GetAction().GetStartWorkflow().Input = false, nil
	assert.False(t, seen.isEdited())
	seen.found.GetInfo().GetFutureActionTimes()[3].Seconds += 60
	assert.True(t, seen.isEdited())
}

func TestTheStampOfAScheduleNeverChanges(t *testing.T) {
	written := Cron{ID: "c", Prompt: "go", When: daily}.schedule("queue", timetable{spec: &schedule.ScheduleSpec{
		StructuredCalendar: []*schedule.StructuredCalendarSpec{{Hour: []*schedule.Range{{Start: 8}}}},
		StartTime:          &timestamppb.Timestamp{Seconds: 1_900_000_000},
	}})
	assert.EqualValues(t, "84bd30990492a6bb70bf384f495d3184", inputOf(written).Stamp, "every stored Schedule would count as edited")
}

func TestAScheduleHoldsThePastMonthUnlessItsRuleIsTooIrregular(t *testing.T) {
	now := time.Date(2031, 3, 5, 0, 0, 0, 0, time.UTC)
	timesOf := func(rule string) timetable {
		series, err := recur.New(recur.Definition{Rule: rule, From: "2030-01-01", Until: "2031-06-01", Zone: "Europe/Paris"})
		require.NoError(t, err)
		return timetableOf(series, now)
	}
	assert.Equal(t, time.Date(2031, 2, 2, 8, 0, 0, 0, time.UTC), timesOf(daily.Rule).first.UTC())
	irregular := timesOf("FREQ=SECONDLY;INTERVAL=67;BYDAY=MO,TU,WE,TH,FR")
	assert.WithinRange(t, irregular.first, now, now.Add(67*time.Second))
	assert.Greater(t, irregular.horizon.Sub(now), 16*time.Hour)
}

func TestABackfillThatWouldPassOverTimesIsRefused(t *testing.T) {
	seen := asScheduled(t)
	ask := func(from, to int, overlap enums.ScheduleOverlapPolicy) error {
		return seen.checkBackfill(&schedule.BackfillRequest{
			StartTime: timestamppb.New(time.Now().AddDate(0, 0, from)), EndTime: timestamppb.New(time.Now().AddDate(0, 0, to)),
			OverlapPolicy: overlap,
		})
	}
	const all = enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL
	assert.ErrorContains(t, ask(-7, -1, all), "holds no past time")
	seen.When.From = "2020-01-01"
	seen.found.Schedule = scheduleOf(t, seen.Cron)
	assert.NoError(t, ask(-30, -1, all))
	assert.ErrorContains(t, ask(-40, -1, all), "holds no time before")
	assert.ErrorContains(t, ask(-7, 1, all), "only the past")
	assert.ErrorContains(t, ask(-7, -1, enums.SCHEDULE_OVERLAP_POLICY_UNSPECIFIED), "Choose Buffer All")
}
