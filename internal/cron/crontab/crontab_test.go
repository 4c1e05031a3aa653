package crontab

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
)

func TestEverydayLinesBecomeTheirRules(t *testing.T) {
	for line, want := range map[string]string{
		"0 2 * * *":            "FREQ=DAILY;BYHOUR=2;BYMINUTE=0;BYSECOND=0",
		" 30\t09  * * MON-fri": "FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=9;BYMINUTE=30;BYSECOND=0",
		"*/25 * * * *":         "FREQ=HOURLY;BYMINUTE=0,25,50;BYSECOND=0", // It starts anew at each hour.
		"* * * * *":            "FREQ=MINUTELY;BYSECOND=0",
		"0 0 * * 5-7":          "FREQ=DAILY;BYDAY=SU,FR,SA;BYHOUR=0;BYMINUTE=0;BYSECOND=0",
		"0 0 * * sat-sun":      "FREQ=DAILY;BYDAY=SU,SA;BYHOUR=0;BYMINUTE=0;BYSECOND=0",
		"0 0 1-31 * 1":         "FREQ=DAILY;BYHOUR=0;BYMINUTE=0;BYSECOND=0", // Every day matches one of the two.
		"@monthly":             "FREQ=DAILY;BYMONTHDAY=1;BYHOUR=0;BYMINUTE=0;BYSECOND=0",
	} {
		got, err := Rule(line)
		require.NoError(t, err, line)
		assert.Equal(t, want, got, line)
	}
}

func TestALineThatNoRuleEqualsIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"0 0 13 * 5":       "fires on either: make two crons",
		"0 0 */2 * 1":      "crons disagree",
		"5/10 * * * *":     `"5/10" is no minute`,
		"0 24 * * *":       `"24" is no hour`,
		"0 22-2 * * *":     "a rising range",
		"*/0 * * * *":      "is no minute",
		"0 0 L * *":        "is no day of the month",
		"0 0 * * 1,":       "is no day of the week",
		"0 0 2 * * *":      "with no seconds, zone or command",
		"0 2 * * * backup": "with no seconds, zone or command",
		"@reboot":          "is not the five fields",
	} {
		_, err := Rule(line)
		require.ErrorIs(t, err, wire.ErrInvalid, line)
		assert.ErrorContains(t, err, want, line)
	}
}

// drawField is a star, or a list of values, ranges and steps.
func drawField(t *rapid.T, first, last int) string {
	if rapid.Bool().Draw(t, "all") {
		return "*"
	}
	piece := rapid.Custom(func(t *rapid.T) string {
		from := rapid.IntRange(first, last).Draw(t, "from")
		to, step := rapid.IntRange(from, last).Draw(t, "to"), rapid.IntRange(2, last).Draw(t, "step")
		return rapid.SampledFrom([]string{
			fmt.Sprint(from), fmt.Sprintf("%d-%d", from, to), fmt.Sprintf("%d-%d/%d", from, to, step), fmt.Sprint("*/", step),
		}).Draw(t, "form")
	})
	return strings.Join(rapid.SliceOfN(piece, 1, 3).Draw(t, "pieces"), ",")
}

func TestARuleFiresWhenAnotherCronWould(t *testing.T) {
	start := time.Date(2031, 12, 30, 22, 47, 13, 0, time.UTC)
	property.Check(t, func(t *rapid.T) {
		fields := []string{drawField(t, 0, 59), drawField(t, 0, 23), drawField(t, 1, 28), drawField(t, 1, 12), "*"}
		if fields[2] == "*" {
			fields[4] = drawField(t, 0, 6)
		}
		line := strings.Join(fields, " ")
		rule, err := Rule(line)
		require.NoError(t, err)
		series, err := recur.New(recur.Definition{Rule: rule, Zone: "UTC", Created: start})
		require.NoError(t, err)
		oracle, err := cron.ParseStandard(line)
		require.NoError(t, err)
		got, want := series.Next(start, 50), start
		require.Len(t, got, 50)
		for _, next := range got {
			want = oracle.Next(want)
			require.Equal(t, want, next.UTC(), "%s as %s", line, rule)
		}
	})
}
