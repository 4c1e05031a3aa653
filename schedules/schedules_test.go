package schedules_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/server/service/worker/scheduler"
	"google.golang.org/protobuf/proto"

	"github.com/skep/skep/schedules"
	"github.com/skep/skep/schedules/recur"
)

func randomDefinition(random *rand.Rand) recur.Definition {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	maybe := func(name string, values ...string) string { return pick("", "", ";"+name+"="+pick(values...)) }
	return recur.Definition{
		Rule: "FREQ=" + pick("YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY") +
			maybe("INTERVAL", "2", "7", "45") +
			maybe("BYDAY", "MO,FR", "SU", "-1SU", "2TU,SA") + maybe("BYMONTH", "3,10,11", "2") +
			maybe("BYMONTHDAY", "1,15", "-1") +
			maybe("BYHOUR", "1,2,3", "9", "0,23") + maybe("BYMINUTE", "0,30", "15") + maybe("BYSETPOS", "1", "-1") +
			maybe("COUNT", "5", "500"),
		From: fmt.Sprintf("2031-%02d-%02d %02d:%02d:%02d", 1+random.IntN(12), 1+random.IntN(28), random.IntN(24),
			random.IntN(60), random.IntN(60)),
		Until: pick("", "2033-05-05", "2045-01-01"),
		Zone: pick("UTC", "Europe/Berlin", "America/New_York", "America/Havana", "Australia/Lord_Howe",
			"Asia/Kathmandu", "America/Nuuk"),
	}
}

// The spec is read by the server's own code, from the start, from random times and across clock changes.
func TestTemporalFiresAtExactlyTheOccurrences(t *testing.T) {
	random, unlimited := rand.New(rand.NewPCG(4, 2)), func() int { return 0 }
	created, compared := time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC), 0
	for range 120 {
		definition := randomDefinition(random)
		series, err := recur.New(definition)
		if err != nil {
			continue
		}
		spec, horizon := schedules.Spec(series, created)
		require.Less(t, proto.Size(spec), 512<<10)
		compiled, err := scheduler.NewSpecBuilder(unlimited, unlimited).NewCompiledSpec(spec)
		require.NoError(t, err, "%+v", definition)

		_, change := created.AddDate(1, random.IntN(120), 0).In(series.Zone).ZoneBounds()
		for _, at := range []time.Time{
			created, created.AddDate(0, 0, random.IntN(25_000)), change.Add(-time.Hour), created.AddDate(69, 11, 29),
		} {
			for _, want := range append(series.Next(at.Add(time.Second), 20), time.Time{}) {
				if want.IsZero() && len(series.Next(at.Add(time.Second), 1)) > 0 ||
					!horizon.IsZero() && !at.Before(horizon) {
					break
				}
				got, err := compiled.GetNextTime("", at)
				require.NoError(t, err)
				require.True(t, want.Equal(got.Next), "%+v after %v: want %v, got %v", definition, at,
					want.UTC(), got.Next)
				at, compared = want, compared+1
			}
		}
	}
	assert.Greater(t, compared, 2000)
}

func TestOnlyAnUnrulySeriesNeedsRefilling(t *testing.T) {
	now := time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)
	horizon := func(rule string) time.Time {
		series, err := recur.New(recur.Definition{Rule: rule, Zone: "America/New_York", Created: now})
		require.NoError(t, err)
		_, horizon := schedules.Spec(series, now)
		return horizon
	}
	for _, rule := range []string{
		"FREQ=MINUTELY;INTERVAL=7", "FREQ=DAILY;INTERVAL=45", "FREQ=MINUTELY;INTERVAL=20;BYHOUR=9,10,11,12,13,14,15,16",
	} {
		assert.Zero(t, horizon(rule), rule)
	}
	assert.Greater(t, horizon("FREQ=SECONDLY;INTERVAL=61;BYDAY=MO,TU,WE,TH,FR").Sub(now), 16*time.Hour)
}
