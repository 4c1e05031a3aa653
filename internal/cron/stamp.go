package cron

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/schedule/v1"

	"github.com/skep/skep/internal/wire"
)

// stampOf hashes what an edit of a Schedule can change, but for a pause. A Schedule carries the stamp that skep gave it,
// so any machine can tell that it has been edited since. Temporal fills in defaults, so only values are hashed, and
// not their encoding. Stamps are stored: what is hashed must never change.
func stampOf(s *schedule.Schedule, input wire.CronRunInput) wire.Hash {
	spec := s.GetSpec()
	parts := []string{
		string(input.Cron), input.Rule, input.At, input.From, input.Until, input.Zone, input.Prompt, input.Pipeline,
		s.GetAction().GetStartWorkflow().GetTaskQueue().GetName(), settingsOf(s),
		fmt.Sprint(spec.GetStartTime().GetSeconds(), spec.GetEndTime().GetSeconds()),
	}
	for _, interval := range spec.GetInterval() {
		parts = append(parts, fmt.Sprint(interval.GetInterval().GetSeconds(), interval.GetPhase().GetSeconds()))
	}
	for _, c := range spec.GetStructuredCalendar() {
		var fields strings.Builder
		for _, ranges := range [][]*schedule.Range{c.Year, c.Month, c.DayOfMonth, c.DayOfWeek, c.Hour, c.Minute, c.Second} {
			for _, r := range ranges {
				fmt.Fprintf(&fields, "%d-%d/%d,", r.GetStart(), max(r.GetStart(), r.GetEnd()), max(r.GetStep(), 1))
			}
			fields.WriteByte(';')
		}
		parts = append(parts, fields.String())
	}
	return wire.HashOf(parts...)
}

// settingsOf describes the parts of a Schedule that follow from the cron's policy for missed fires alone.
func settingsOf(s *schedule.Schedule) string {
	spec, policies, fire := s.GetSpec(), s.GetPolicies(), s.GetAction().GetStartWorkflow()
	return fmt.Sprintln(int(policies.GetOverlapPolicy()), policies.GetCatchupWindow().GetSeconds(), policies.GetPauseOnFailure(),
		s.GetState().GetLimitedActions(), spec.GetJitter().GetSeconds(), strings.TrimPrefix(spec.GetTimezoneName(), "UTC"),
		len(spec.GetExcludeStructuredCalendar()), fire.GetWorkflowType().GetName(), fire.GetWorkflowId(),
		fire.GetWorkflowExecutionTimeout().GetSeconds(), fire.GetWorkflowRunTimeout().GetSeconds())
}

// isEdited reports whether someone other than skep has changed the Schedule.
func (o observed) isEdited() bool {
	found := o.found.GetSchedule()
	if found == nil {
		return false
	}
	if input := inputOf(found); input.Stamp != "" || o.IsStamped {
		return input.Stamp != stampOf(found, input)
	}
	// A Schedule of formats 1 to 8 has no stamp, so it is judged by what it would do.
	next := o.nextOfSchedule()
	hasOtherTimes := len(next) > 0 && !slices.EqualFunc(next, o.nextOfRule(next[0].Add(-time.Second), len(next)), time.Time.Equal)
	return !o.isPending() && (hasOtherTimes || settingsOf(found) != settingsOf(o.schedule("", timetable{})))
}
