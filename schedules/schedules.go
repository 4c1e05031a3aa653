// Package schedules turns a cron's occurrences into the spec of a Temporal Schedule. Temporal is always
// given UTC, so that its own handling of zones never matters. Programs that make crons want package client.
package schedules

import (
	"time"

	"go.temporal.io/api/schedule/v1"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skep/skep/schedules/recur"
)

const (
	// Past either of these, a spec covers only a stretch of its series.
	maxOccurrences = 1_000_000
	maxCalendars   = 1000
	// At one fire a minute at most, that is never less than 16 hours.
	minOccurrences = maxCalendars
)

// Spec yields exactly the series' occurrences from a time on. If it cannot hold them all, horizon is
// the last that it does, and it must be replaced before then.
func Spec(series *recur.Series, from time.Time) (spec *schedule.ScheduleSpec, horizon time.Time) {
	spec = &schedule.ScheduleSpec{}
	first := series.Next(from, 1)
	if len(first) == 0 {
		return spec, horizon
	}
	if every, phases, last := series.Period(); every > 0 {
		spec.StartTime = timestamppb.New(first[0])
		spec.EndTime = timestamppb.New(time.Unix(last, 0))
		for _, phase := range phases {
			spec.Interval = append(spec.Interval, &schedule.IntervalSpec{
				Interval: seconds(every), Phase: seconds(phase),
			})
		}
		return spec, horizon
	}
	var instants []int64
	for instant := range series.From(from) {
		if len(instants) == maxOccurrences {
			horizon = time.Unix(instants[len(instants)-1], 0)
			break
		}
		instants = append(instants, instant)
	}
	calendars := fold(instants, year)
	for len(calendars) > maxCalendars {
		instants = instants[:max(len(instants)*maxCalendars/len(calendars)/2, minOccurrences)]
		calendars = fold(instants, year)
		horizon = time.Unix(instants[len(instants)-1], 0)
	}
	for _, c := range calendars {
		spec.StructuredCalendar = append(spec.StructuredCalendar, c.spec())
	}
	return spec, horizon
}

func seconds(n int64) *durationpb.Duration { return durationpb.New(time.Duration(n) * time.Second) }
