package recur_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
)

func times(t *testing.T, d recur.Definition, n int) (written []string) {
	t.Helper()
	series, err := recur.New(d)
	require.NoError(t, err)
	for _, next := range series.Next(d.Created, n) {
		written = append(written, next.Format("2006-01-02T15:04:05-07:00"))
	}
	return written
}

// The expected times were computed with python-dateutil.
func TestSharedCases(t *testing.T) {
	var cases []struct {
		Name, RRule, Start, TZ string
		Expect                 []string
	}
	encoded, err := os.ReadFile("testdata/rrule-cases.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &cases))
	require.Len(t, cases, 49)
	for _, c := range cases {
		assert.Equal(t, c.Expect, times(t, recur.Definition{Rule: c.RRule, From: c.Start, Zone: c.TZ}, 12), c.Name)
	}
}

func TestWhereTheLibrariesGoWrong(t *testing.T) {
	for _, c := range []struct{ rule, from, zone, want string }{
		{"FREQ=MONTHLY;BYDAY=MO,1FR", "2031-01-01", "UTC", "2031-01-03 2031-01-06 2031-01-13"},
		{"FREQ=WEEKLY;BYDAY=MO,WE,FR;BYSETPOS=1", "2031-01-01", "UTC", "2031-01-06 2031-01-13"},
		{"FREQ=YEARLY;BYWEEKNO=53;BYDAY=SA", "2037-01-01", "UTC", "2038-01-02 2044-01-02"},
		{"FREQ=YEARLY;BYWEEKNO=-1;BYDAY=MO", "2031-01-01", "UTC", "2031-12-22 2032-12-27"},
		{"FREQ=MONTHLY;BYDAY=10MO,-6MO,1TU", "2031-01-01", "UTC", "2031-01-07 2031-02-04"},
		{"FREQ=DAILY;BYHOUR=9,9", "2031-01-01", "UTC", "2031-01-01T09 2031-01-02T09"},
		{"FREQ=DAILY;UNTIL=20310102", "2031-01-01 09:00", "Asia/Tokyo", "2031-01-01T09 2031-01-02T09 end"},
		{"FREQ=DAILY;INTERVAL=9000000000000000000", "2031-01-01", "UTC", "2031-01-01 end"},
		{"FREQ=HOURLY;INTERVAL=9000000000000000000", "2031-01-01", "UTC", "2031-01-01 end"},
		{"FREQ=MINUTELY;BYSECOND=0,60", "2031-01-01", "UTC", "2031-01-01T00:00:00 2031-01-01T00:01:00"},
		{"FREQ=YEARLY", "2099-06-01", "UTC", "2099-06-01 2100-06-01 end"},
		{"FREQ=DAILY", "2031-03-30 02:30", "Europe/Berlin", "2031-03-30T03:30 2031-03-31T02:30"},
		{
			"FREQ=HOURLY", "2031-10-26 02:00", "Europe/Berlin",
			"2031-10-26T02:00:00+02 2031-10-26T02:00:00+01 2031-10-26T03",
		},
		{"FREQ=HOURLY;BYDAY=SU", "2031-10-26 02:00", "Europe/Berlin", "2031-10-26T02:00:00+02 2031-10-26T03:00:00+01"},
		{
			"FREQ=DAILY;BYHOUR=0,23;BYMINUTE=15,30", "2031-03-29 12:00", "America/Nuuk",
			"2031-03-30T00:15 2031-03-30T00:30 2031-03-30T23:15",
		},
		{"FREQ=WEEKLY;BYDAY=FR;BYHOUR=16", "2031-06-01", "Europe/Paris", "2031-06-06T16:00:00+02"},
	} {
		want := strings.Fields(c.want)
		got := append(times(t, recur.Definition{Rule: c.rule, From: c.from, Zone: c.zone}, len(want)), "end")
		for i, prefix := range want {
			require.True(t, strings.HasPrefix(got[i], prefix), "%s: want %v, got %v", c.rule, want, got)
		}
	}
}

func TestWithNoStartTheAnchorIsTheMomentOfCreation(t *testing.T) {
	created := time.Date(2031, 1, 1, 9, 33, 57, 5, time.UTC)
	for rule, want := range map[string][]string{
		"FREQ=DAILY;BYHOUR=9;COUNT=2": {"2031-01-02T09:00:00+00:00", "2031-01-03T09:00:00+00:00"},
		"FREQ=HOURLY;COUNT=1":         {"2031-01-01T10:33:57+00:00"},
	} {
		assert.Equal(t, want, times(t, recur.Definition{Rule: rule, Zone: "UTC", Created: created}, 5), rule)
	}
}

func TestRulesAndTimesAsPeopleWriteThem(t *testing.T) {
	const clean = "FREQ=WEEKLY;BYDAY=MO,FR"
	for _, d := range []recur.Definition{
		{Rule: "rrule:freq=weekly;byday=mo,fr;", From: "2031-08-01T09:00"},
		{Rule: " RRULE: FREQ = WEEKLY; BYDAY=MO, FR \r\n", From: "2031-08-01 09:00"},
		{Rule: "DTSTART;TZID=Europe/Paris:20310801T090000\r\nRRULE:" + clean},
		{Rule: clean + ";DTSTART=20310801T090000"},
		{Rule: clean, From: "2031-08-01T07:00:00Z"},
	} {
		d.Zone, d.Until = "Europe/Paris", "2031-08-04"
		assert.Equal(t, []string{"2031-08-01T09:00:00+02:00", "2031-08-04T09:00:00+02:00"}, times(t, d, 5), "%+v", d)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	now := time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)
	refusal := func(d recur.Definition) error {
		series, err := recur.New(d)
		if err == nil {
			err = series.CheckFires(now)
		}
		if err == nil {
			err = series.CheckRate(now)
		}
		assert.ErrorIs(t, err, wire.ErrInvalid, "%+v", d)
		return err
	}
	for rule, want := range map[string]string{
		"0 9 * * 1-5": "crontab line", "@daily": "crontab line", "every day": "not NAME=VALUE", "BYHOUR=9": "no FREQ",
		"FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30;BYHOUR=23": "never fire",
		"FREQ=SECONDLY;BYSECOND=1;BYSETPOS=2":             "never fire",
		"FREQ=HOURLY;INTERVAL=2;BYHOUR=1":                 "never fire", "FREQ=MONTHLY;BYDAY=10MO": "never fire",
		"FREQ=DAILY;UNTIL=20300101": "in the past",
		"FREQ=DAILY;COUNT=0":        "1 or more", "FREQ=DAILY;INTERVAL=0": "1 or more",
		"FREQ=DAILY;COUNT=2;UNTIL=20400101": "not both",
		"FREQ=DAILY;FREQ=WEEKLY":            "comes twice", "FREQ=WEEKLY;BYDAY=2MO": "numbered BYDAY",
		"FREQ=YEARLY;BYEASTER=400": "RFC 5545",
		"FREQ=DAILY;BYHOUR=24":     "between 0 and 23", "FREQ=SECONDLY;INTERVAL=59": "once a minute",
		"FREQ=DAILY;BYSECOND=0,30":                           "once a minute",
		"DTSTART;TZID=Asia/Tokyo:20310101T000000 FREQ=DAILY": "name one zone",
		"DTSTART:20320101T000000 FREQ=DAILY":                 "give one",
	} {
		assert.ErrorContains(t, refusal(recur.Definition{Rule: rule, From: "2031-01-01", Zone: "UTC"}), want, rule)
	}
	assert.ErrorContains(t, refusal(recur.Definition{At: "2030-01-01 09:00", Zone: "UTC"}), "in the past")
	assert.ErrorContains(t, refusal(recur.Definition{At: "01/02/2032", Zone: "UTC"}), "not a time")
	assert.ErrorContains(t, refusal(recur.Definition{At: "2032-01-01", Zone: "Paris"}), "unknown time zone")
}
