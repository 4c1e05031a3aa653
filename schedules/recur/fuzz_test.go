package recur_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
)

func FuzzRule(f *testing.F) {
	for _, rule := range []string{
		"FREQ=DAILY;BYHOUR=2;BYMINUTE=30", "RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR;WKST=SU",
		"FREQ=MONTHLY;BYDAY=-1FR;COUNT=3", "FREQ=MINUTELY;INTERVAL=7",
		"FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", "FREQ=YEARLY;BYWEEKNO=53;BYSETPOS=-1",
		"DTSTART;TZID=Europe/Paris:20270101T090000\nRRULE:FREQ=HOURLY;UNTIL=20270102", "FREQ=", "",
	} {
		f.Add(rule)
	}
	created := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, rule string) {
		series, err := recur.New(recur.Definition{Rule: rule, Zone: "America/New_York", Created: created})
		if err != nil {
			require.ErrorIs(t, err, wire.ErrInvalid)
			return
		}
		last := created.Add(-time.Second)
		for _, next := range series.Next(created, 20) {
			require.True(t, next.After(last), "%v follows %v", next, last)
			last = next
		}
	})
}
