//go:build slow

package e2e

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

// The shared rules are created from the command line, and then again to make up 200 crons.
func BenchmarkCrons(b *testing.B) {
	asked := make(chan time.Time, 1)
	w := newWorld(b, func(*request) reply { asked <- time.Now(); return say("done") })
	encoded, err := os.ReadFile("../schedules/recur/testdata/rrule-cases.json")
	require.NoError(b, err)
	cases, skep := parse[[]struct{ RRule, Start, TZ string }](b, string(encoded)), w.client()
	w.ok("engine", "start")
	var slowest time.Duration
	for i := range 199 {
		c, began := cases[i%len(cases)], time.Now()
		if i < len(cases) {
			w.cron("create", "later", "--rrule", c.RRule, "--from", c.Start, "--tz", c.TZ)
			slowest = max(slowest, time.Since(began))
			continue
		}
		_, err := skep.CreateCron(w.ctx, client.CronRequest{
			Settings: w.settings(), Prompt: fmt.Sprint(i), RRule: c.RRule, From: c.Start, Timezone: c.TZ,
		})
		require.NoError(b, err)
	}
	due := w.cron("create", "now", "--at", "+3s").ScheduledAt
	publish(b, map[string]float64{
		"slowest-create-s": slowest.Seconds(), "late-s": receive(w, asked).Sub(*due).Seconds(),
	})
}
