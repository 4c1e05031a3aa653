package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/skeptype"
)

func (w *world) cron(arguments ...string) client.Cron {
	w.Helper()
	return parse[client.Cron](w, w.ok(slices.Concat([]string{"cron"}, arguments, []string{"--json"})...))
}

func (w *world) history(id string) client.CronHistory {
	w.Helper()
	return parse[client.CronHistory](w, w.ok("cron", "show", id, "--json"))
}

// untilRuns waits for a cron's latest run to end, once it has had so many.
func (w *world) untilRuns(id string, count int) (history client.CronHistory) {
	w.Helper()
	w.until(fmt.Sprintf("%s has run %d times", id, count), func() bool {
		history = w.history(id)
		return len(history.Runs) >= count && history.Runs[0].Status != client.Running
	})
	return history
}

// passing waits for the clock, which is the event that crons go by.
func (w *world) passing(moment time.Time) {
	w.until(moment.String()+" has passed", func() bool { return time.Now().After(moment) })
}

func fired(r *request, prompt string) bool {
	return strings.HasPrefix(r.Prompt(), prompt+"\n\n[A schedule")
}

func TestACronsBuildReachesTheTeamAfterItsSessionHasEnded(t *testing.T) {
	create := args{"prompt": "build", "schedule_type": "once", "scheduled_at": "+3s"}
	notifying := func(channels any) args {
		return args{"prompt": "build", "schedule_type": "once", "scheduled_at": "+3s", "notify": channels}
	}
	w := newWorld(t, func(r *request) reply {
		if fired(r, "build") {
			return steps(use("cron_create", create), use("bash", background(gate("go")+"; echo built > out")))(r)
		}
		return steps(use("cron_create", notifying("http://127.0.0.1/mine")),
			use("cron_create", notifying([]string{"team", "mail"})))(r)
	})
	h := w.hook()
	address, letters := w.mailbox()
	w.env = append(w.env, "SMTP_PASSWORD=sesame", "TZ=Asia/Tokyo")
	w.configure(fmt.Sprintf("[channels.team]\nurl = %q\nsecret = 's'\n[channels.mail]\nurl = "+
		"'smtp://me@%s'\nsecret_env = 'SMTP_PASSWORD'\nto = ['team@example.com']", h.url, address))
	created := parse[client.Cron](t, w.yolo())
	assert.Equal(t, "Asia/Tokyo", created.Timezone)
	assert.Contains(t, created.Warnings[0], "skep engine install")
	assert.Contains(t, w.asked("go")[1].Last(),
		"Error: you can notify only the channels that the person has configured: mail, team")
	assert.Contains(t, string(w.asked("go")[0].Body), `"enum":["mail","team"]`)

	w.untilRequests(6)
	assert.NotContains(t, w.lastRequest().ToolNames(), "cron_create")
	assert.Contains(t, w.lastRequest().Results()[0], "Error: a session that a cron started cannot create crons")
	w.untilWaiting(w.history(string(created.ID)).Runs[0].SessionID)
	assert.Equal(t, client.Running, w.history(string(created.ID)).Runs[0].Status, "it is not over until its task is")
	w.killEngine()
	w.write("go", "")
	history := w.untilRuns(string(created.ID), 1)
	assert.Equal(t, skeptype.CronFinished, history.Status)
	assert.Len(t, history.Runs, 1)
	assert.Contains(t, history.Runs[0].Output, "status: completed")
	assert.Equal(t, "built\n", w.read("out"))

	sent := receive(w, h.posts)
	assert.Equal(t, []string{string(created.ID), history.Runs[0].Output}, []string{string(sent.Cron), sent.Output})
	assert.Regexp(t, "^v1,.{44}$", sent.header.Get("Webhook-Signature"))
	assert.Regexp(t, `(?s)Subject: skep: build \(completed\).*exit code: 0`, receive(w, letters))
}

// A rule may fire only once a minute, so a record that is older than it really is stands in for long downtime.
func (w *world) backdate(id string, by time.Duration) {
	path := filepath.Join(w.home.Crons(), id, "cron.json")
	record, _, err := disk.ReadJSON[cron.Cron](path)
	require.NoError(w, err)
	record.When.Created, record.Changed, record.ScheduleValidUntil = record.When.Created.Add(-by),
		record.Changed.Add(-by), time.Time{}
	require.NoError(w, disk.WriteJSON(path, record))
}

func TestAKillJustAfterFiringRepeatsNothing(t *testing.T) {
	w := newWorld(t, steps(sh("echo ran >> log")))
	w.mayCut(1)
	w.cron("create", "go", "--id", "c", "--at", "+0s", "--permission", "yolo")
	w.until("it has fired", func() bool { names, _ := disk.List(w.home.Store()); return len(names) > 0 })
	w.killEngine()
	w.untilRuns("c", 1)
	// The run is recorded as ended a moment before its workflow closes, and until then an offer is skipped as an
	// overlap.
	const closedFires = "WorkflowType = 'CronRun' AND ExecutionStatus = 'Completed'"
	w.runs(closedFires, 1)
	w.killEngine()
	// As if the kill had come before the Schedule was known to be made.
	w.backdate("c", 0)
	w.until("the occurrence has been offered again", func() bool {
		w.history("c")
		return len(w.runs(closedFires, 1)) > 1
	})
	assert.Len(t, w.history("c").Runs, 1)
	assert.Equal(t, "ran\n", w.read("log"))
}

func TestAFireTimesOutAndOneThatOverlapsIsSkipped(t *testing.T) {
	w := newWorld(t, steps(use("bash", background("echo $$ > pid; sleep 9999"))))
	h := w.hook()
	w.cron("create", "go", "--id", "c", "--rrule", "FREQ=YEARLY", "--timeout", "8s", "--permission", "yolo",
		"--notify", h.url)
	w.ok("cron", "trigger", "c")
	command := w.processIn("pid")
	assert.Contains(t, w.skep("cron", "trigger", "c").stderr, "skipped")
	history := w.untilRuns("c", 1)
	assert.Equal(t, []client.Status{client.TimedOut, client.TimedOut}, []client.Status{
		history.Runs[0].Status, receive(w, h.posts).Status,
	})
	assert.False(t, command.Alive())
	assert.Regexp(t, "skipped +1 fire", w.ok("cron", "show", "c"))
	assert.NotContains(t, w.ok("cron", "show", "c", "--json"), hookToken)
}

func TestFridayAtFourInParis(t *testing.T) {
	w := newWorld(t, nil)
	w.env = append(w.env, "TZ=UTC")
	w.cron("create", "go", "--id", "c", "--rrule", "FREQ=DAILY")
	edited := w.cron("edit", "c", "--rrule", "FREQ=WEEKLY;BYDAY=FR;BYHOUR=16", "--tz", "Europe/Paris", "--from",
		"2081-01-01")
	assert.Equal(t, []string{"go", "2081-01-03T16:00:00+01:00"}, []string{
		edited.Prompt, edited.Next[0].Format(time.RFC3339),
	})
	for month, want := range map[time.Month]string{
		time.June: "2081-06-06T14:00:00Z", time.December: "2081-12-05T15:00:00Z",
	} {
		start := time.Date(2081, month, 1, 0, 0, 0, 0, time.UTC)
		matching, err := w.operator().Temporal.WorkflowService().ListScheduleMatchingTimes(w.ctx,
			&workflowservice.ListScheduleMatchingTimesRequest{
				Namespace: "default", ScheduleId: "c", StartTime: timestamppb.New(start),
				EndTime: timestamppb.New(start.AddDate(0, 0, 7)),
			})
		require.NoError(t, err)
		require.Len(t, matching.GetStartTime(), 1)
		assert.Equal(t, want, matching.GetStartTime()[0].AsTime().Format(time.RFC3339))
	}
}

func TestAPreviewNeedsNoEngine(t *testing.T) {
	w := newWorld(t, nil)
	assert.JSONEq(t, `["2031-03-30T03:30:00+02:00","2031-03-31T02:30:00+02:00"]`,
		w.ok("cron", "next", "--rrule", "rrule:freq=daily;byhour=2;byminute=30;", "--from", "2031-03-30",
			"--tz", "Europe/Berlin", "-n", "2", "--json"))
	assert.NoFileExists(t, w.home.Engine("state.json"))
}

func TestABadCronIsRefusedWithNoEngine(t *testing.T) {
	w := newWorld(t, nil)
	got := w.skep("cron", "create", "go", "--rrule=0 9 * * *")
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "write an RRULE")
	assert.NoFileExists(t, w.home.Engine("state.json"))
}

func TestInstallWritesAndEnablesAService(t *testing.T) {
	w := newWorld(t, nil)
	for _, manager := range []string{"systemctl", "launchctl"} {
		w.write("bin/"+manager, "#!/bin/sh\necho \"$@\" >> asked\n")
		require.NoError(t, os.Chmod(filepath.Join(w.dir, "bin", manager), 0o700))
	}
	w.env = append(w.env, "PATH="+filepath.Join(w.dir, "bin")+":"+os.Getenv("PATH"))
	installed := parse[struct{ File string }](t, w.ok("engine", "install", "--json"))
	content, err := os.ReadFile(installed.File)
	require.NoError(t, err)
	assert.Regexp(t, "KillMode=process|AbandonProcessGroup", string(content))
	assert.Regexp(t, "--user enable --now skep-|bootstrap", w.read("asked"))
	assert.Empty(t, w.cron("create", "go", "--at", "+1h", "--permission", "yolo").Warnings)
	w.ok("engine", "uninstall")
	assert.NoFileExists(t, installed.File)
}
