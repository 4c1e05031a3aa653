package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/skeptype"
)

func (w *world) schedule(id string) temporal.ScheduleHandle {
	return w.operator().Temporal.ScheduleClient().GetHandle(w.ctx, id)
}

// refresh does now what the engine does to a cron every minute, and to its Schedule every week.
func (w *world) refresh(id string) {
	path := filepath.Join(w.home.Crons(), id, "cron.json")
	record, _, err := disk.ReadJSON[cron.Cron](path)
	require.NoError(w, err)
	record.ScheduleValidUntil = time.Now().Add(-time.Hour)
	require.NoError(w, disk.WriteJSON(path, record))
	require.NoError(w, cron.Crons{Client: w.operator()}.Maintain(w.ctx))
}

func (w *world) editSchedule(id string, spec temporal.ScheduleSpec) {
	require.NoError(w, w.schedule(id).Update(w.ctx, temporal.ScheduleUpdateOptions{
		DoUpdate: func(in temporal.ScheduleUpdateInput) (*temporal.ScheduleUpdate, error) {
			in.Description.Schedule.Spec = &spec
			return &temporal.ScheduleUpdate{Schedule: &in.Description.Schedule}, nil
		},
	}))
	w.until("the edit shows", func() bool { return w.history(id).ScheduleEdited })
}

var inJune2098 = temporal.ScheduleSpec{CronExpressions: []string{"0 0 1 6 * 2098"}}

func TestWhatAnOperatorDoesToAScheduleOutlastsEditsAndRefreshes(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.cronByHand("c", "go", "--tz", "UTC")
	afterwards := func(prompt string) client.Cron {
		w.cron("edit", "c", prompt)
		w.refresh("c")
		return w.history("c").Cron
	}
	require.NoError(t, w.schedule("c").Pause(w.ctx, temporal.SchedulePauseOptions{Note: "a freeze"}))
	paused := afterwards("one")
	assert.Equal(t, "PAUSED: a freeze", string(paused.Status)+": "+paused.Note)
	w.cron("resume", "c")
	w.cron("pause", "c")
	require.NoError(t, w.schedule("c").Unpause(w.ctx, temporal.ScheduleUnpauseOptions{}))
	assert.Equal(t, skeptype.CronActive, afterwards("two").Status)

	w.editSchedule("c", inJune2098)
	edited := afterwards("three")
	assert.Equal(t, "2098-06-01", edited.Next[0].Format(time.DateOnly))
	assert.Contains(t, edited.Warnings[0], "edited in Temporal")
	w.fire("c")
	assert.True(t, fired(w.lastRequest(), "three"))
	retimed := w.cron("edit", "c", "--from", "2099-02-02")
	assert.Equal(t, "2099-02-02", retimed.Next[0].Format(time.DateOnly))
	assert.Equal(t, []string{"This has taken the place of an edit that was made to its Schedule in Temporal."}, retimed.Warnings)

	require.NoError(t, w.schedule("c").Delete(w.ctx))
	assert.Equal(t, skeptype.CronUnscheduled, afterwards("four").Status)
	assert.Contains(t, w.skep("cron", "trigger", "c").stderr, `"skep cron restore c" brings it back`)
	assert.Equal(t, skeptype.CronActive, w.cron("restore", "c").Status)
	w.fire("c")
	assert.True(t, fired(w.lastRequest(), "four"))
}

func TestABackfillRunsEachTimeOnceAndSaysWhichItStandsFor(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.maySpendElsewhere(3) // The audit cannot read what has been pruned.
	w.cron("create", "go", "--id", "c", "--crontab", "0 2 * * *", "--from", "2020-01-01", "--tz", "UTC", "--keep-runs", "1", "--paused")
	w.fire("c")
	now := time.Now().UTC()
	backfill := func(days int) {
		require.NoError(t, w.schedule("c").Backfill(w.ctx, temporal.ScheduleBackfillOptions{Backfill: []temporal.ScheduleBackfill{{
			Start: now.AddDate(0, 0, -5), End: now.AddDate(0, 0, days-5), Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL,
		}}}))
	}
	backfill(2)
	w.until("two have run, and the first is pruned", func() bool { runs := w.history("c").Runs; return len(runs) == 3 && runs[2].Removed })
	backfill(3)
	w.until("a third has run", func() bool { runs := w.history("c").Runs; return len(runs) == 4 && runs[2].Removed })
	last := w.history("c").Runs[1]
	assert.False(t, last.Removed, "it has run last")
	assert.Equal(t, 1+3, w.model.Count())
	assert.Contains(t, w.lastRequest().Prompt(), "This fire was due on "+last.ScheduledAt.Format("Monday 2006-01-02")+" 02:00 UTC.")
	repeated := w.runs("WorkflowId = 'c.fire-"+w.history("c").Runs[3].ScheduledAt.Format(time.RFC3339)+"'", 1)[0].history.GetEvents()
	assert.Contains(t, repeated[len(repeated)-1].String(), "has had its fire")
}

func TestABackfillOfTheFutureUsesUpNoFire(t *testing.T) {
	w := newWorld(t, nil)
	next := w.cronByHand("c", "go").Next[0]
	require.NoError(t, w.schedule("c").Backfill(w.ctx, temporal.ScheduleBackfillOptions{
		Backfill: []temporal.ScheduleBackfill{{Start: next.Add(-time.Hour), End: next.Add(time.Hour)}},
	}))
	assert.Contains(t, w.runs("WorkflowType = 'CronRun' AND ExecutionStatus = 'Completed'", 1)[0].history.String(), "has not come yet")
	assert.Empty(t, w.history("c").Runs)
}

func TestAFireThatIsTerminatedIsSentAsAFailure(t *testing.T) {
	w := newWorld(t, steps(sh("echo $$ > pid; sleep 9999")))
	h := w.hook()
	w.cronByHand("c", "go", "--permission", "yolo", "--notify", h.url, "--notify-on", "failure")
	w.ok("cron", "trigger", "c")
	command := w.processIn("pid")
	w.terminate(w.runs("WorkflowType = 'CronRun'", 1)[0].id)
	require.NoError(t, command.Wait(w.ctx))
	w.refresh("c")
	sent := receive(w, h.posts)
	assert.Equal(t, "aborted: terminated in Temporal", string(sent.Status)+": "+sent.Error)
	assert.Len(t, w.history("c").Runs[0].Notifications, 1)
}

func TestAScheduleWhoseInputIsSpoiledStillFiresItsCron(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	w.cronByHand("c", "go")
	require.NoError(t, w.schedule("c").Update(w.ctx, temporal.ScheduleUpdateOptions{
		DoUpdate: func(in temporal.ScheduleUpdateInput) (*temporal.ScheduleUpdate, error) {
			in.Description.Schedule.Action.(*temporal.ScheduleWorkflowAction).Args = []any{args{"prompt": "new"}}
			return &temporal.ScheduleUpdate{Schedule: &in.Description.Schedule}, nil
		},
	}))
	w.until("the edit shows", func() bool { return w.history("c").ScheduleEdited })
	w.fire("c")
	assert.True(t, fired(w.lastRequest(), "go"))
}

func TestALongListOfCronsShowsWhatAnOperatorHasDone(t *testing.T) {
	w := newWorld(t, nil)
	skep := w.client()
	for i := range 33 {
		_, err := skep.CreateCron(w.ctx, client.CronRequest{
			Settings: w.settings(), ID: client.CronID(fmt.Sprint("c", i)), Prompt: "go", RRule: "FREQ=DAILY", From: "2099-01-01",
		})
		require.NoError(t, err)
	}
	require.NoError(t, w.schedule("c0").Pause(w.ctx, temporal.SchedulePauseOptions{}))
	require.NoError(t, w.schedule("c1").Delete(w.ctx))
	w.editSchedule("c2", inJune2098)
	w.until("the list has all three", func() bool {
		all, err := skep.Crons(w.ctx)
		require.NoError(t, err)
		require.Len(t, all, 33)
		require.Equal(t, skeptype.CronActive, all[3].Status)
		return all[0].Status == skeptype.CronPaused && all[1].Status == skeptype.CronUnscheduled && all[2].ScheduleEdited
	})
}
