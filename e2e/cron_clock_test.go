//go:build slow

package e2e

// These tests are slow because they wait for the real clock to reach a cron's time.

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// afterSetUp is a time to fire at that leaves ample room for commands like some that have just been timed.
func afterSetUp(sample time.Duration) time.Time {
	return time.Now().Add(20*time.Second + 5*sample).Truncate(time.Second)
}

func TestWhatBecomesOfMissedFires(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.mayRepeat(6) // fires in the same minute begin in the same words
	policies := []string{"once", "skip", "all"}
	began := time.Now()
	for _, policy := range policies {
		w.cron("create", "long "+policy, "--id", "long-"+policy, "--missed", policy, "--rrule", "FREQ=HOURLY")
	}
	due := afterSetUp(time.Since(began))
	for _, policy := range policies {
		w.cron("create", policy, "--id", policy, "--missed", policy, "--rrule", "FREQ=HOURLY", "--from",
			due.Format(time.RFC3339))
	}
	w.killEngine()
	require.True(t, time.Now().Before(due), "the machine is too slow for this test")
	for _, policy := range policies {
		w.backdate("long-"+policy, 3*time.Hour+30*time.Minute)
	}
	w.passing(due.Add(11 * time.Second))

	assert.True(t, w.untilRuns("once", 1).Runs[0].ScheduledAt.Equal(due))
	w.untilRuns("all", 1)
	w.untilRuns("long-all", 3)
	assert.EqualValues(t, 2, w.untilRuns("long-once", 1).Skipped)
	assert.EqualValues(t, 1, w.history("skip").Skipped)
	assert.Empty(t, append(w.history("skip").Runs, w.history("long-skip").Runs...))
	assert.Len(t, w.model.Requests(), 1+1+3+1)
}

func TestAPausedOrDeletedCronDoesNotFire(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	began := time.Now()
	w.cron("create", "witness", "--id", "witness", "--at", "+1h")
	due := afterSetUp(time.Since(began))
	for _, id := range []string{"paused", "deleted", "resumed"} {
		w.cron("create", id, "--id", id, "--rrule", "FREQ=DAILY", "--from", due.Format(time.RFC3339),
			"--paused="+fmt.Sprint(id == "resumed"))
	}
	assert.Equal(t, skeptype.CronPaused, w.cron("pause", "paused").Status)
	w.ok("cron", "delete", "deleted")
	w.cron("resume", "resumed")
	require.True(t, time.Now().Before(due.Add(-time.Second)), "the machine is too slow for this test")

	w.cron("edit", "witness", "--at", due.Add(2*time.Second).Format(time.RFC3339))
	w.untilRuns("witness", 1)
	w.untilRuns("resumed", 1)
	w.cron("resume", "paused")
	assert.Empty(t, w.history("paused").Runs)
	assert.Len(t, w.model.Requests(), 2)
	assert.Len(t, parse[[]client.Cron](t, w.ok("cron", "list", "--json")), 3, "the finished one stays")
	assert.Equal(t, 2, w.skep("cron", "show", "deleted").code)
}

func TestAnActiveCronKeepsTheEngineUp(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.cron("create", "go", "--at", "+8s")
	w.ok("engine", "stop")
	w.ok("engine", "run", "--idle-exit", "1s", "--quiet")
	assert.Len(t, w.model.Requests(), 1)
}
