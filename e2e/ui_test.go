//go:build slow

package e2e

import (
	"cmp"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/skeptype"
)

func (w *world) uiLink(id ...string) string {
	return parse[struct{ URL string }](w, w.ok(append([]string{"ui", "--no-open", "--json"}, id...)...)).URL
}

func TestTheUILetsInOnlyItsOwnPages(t *testing.T) {
	w := newWorld(t, nil)
	link, err := url.Parse(w.uiLink())
	require.NoError(t, err)
	ask := func(method, target string, headers ...string) *http.Response {
		request, err := http.NewRequestWithContext(w.ctx, method, "http://"+link.Host+target, nil)
		require.NoError(t, err)
		for header := range slices.Chunk(headers, 2) {
			request.Header.Set(header[0], header[1])
		}
		request.Host = cmp.Or(request.Header.Get("Host"), link.Host)
		response, err := http.DefaultTransport.RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response
	}
	entered := ask("GET", link.RequestURI()) //nolint:bodyclose // ask has closed it
	assert.NotContains(t, entered.Header.Get("Location"), "token")
	cookie, list := entered.Cookies()[0].Name+"="+entered.Cookies()[0].Value, "/api/v1/namespaces/default/workflows"
	for want, requests := range map[int][][]string{
		200: {{list, "Cookie", cookie}, {"/", "Cookie", cookie}},
		401: {{"/"}, {list}, {"/?token=wrong"}, {list, "Cookie", cookie + "x"}},
		403: {
			{list, "Cookie", cookie, "Origin", "http://127.0.0.1:1"},
			{list, "Cookie", cookie, "Sec-Fetch-Site", "same-site"}, {list, "Cookie", cookie, "Host", "example.com"},
		},
	} {
		for _, request := range requests {
			//nolint:bodyclose // as above
			assert.Equal(t, want, ask("GET", request[0], request[1:]...).StatusCode, request)
		}
	}
}

func TestTheLinkOutlastsARestartUnlessItsPortIsTaken(t *testing.T) {
	w := newWorld(t, nil)
	first := w.uiLink()
	opens := func(link string) bool {
		jar, _ := cookiejar.New(nil)
		page, err := (&http.Client{Jar: jar}).Get(link)
		return err == nil && page.Body.Close() == nil && page.StatusCode == http.StatusOK
	}
	w.killEngine()
	w.ok("engine", "start")
	w.until("the old link opens, though nobody has asked for the UI", func() bool { return opens(first) })

	w.killEngine()
	old, _ := url.Parse(first)
	squatter, err := net.Listen("tcp", old.Host)
	require.NoError(t, err)
	defer squatter.Close()
	second, _ := url.Parse(w.uiLink())
	assert.True(t, opens(second.String()))
	assert.NotEqual(t, old.RawQuery, second.RawQuery, "whoever has the port may have been sent the token")
}

const (
	failuresLeft = "WorkflowType = 'Failure' AND SkepSwarm = 'review'"
	// Markdown would change its dashes, dots and quotes, and the UI its placeholder.
	longCommand = `touch "ran-$0" --no-create ./... && echo 'kubectl -n {namespace} get pods' *a* <b>` + " `date` " +
		`this-goes-on-and-on-and-on and-on-and-on-and-on and-on-and-on-and-on` + "\n  rm -rf ./build"
)

func TestAnOperatorReadsAndEndsASwarmInTheBrowser(t *testing.T) {
	var mended atomic.Bool
	w := newWorldAlone(t, func(r *request) reply {
		switch name := strings.TrimPrefix(r.Prompt(), "Review "); {
		case name == "auth" || mended.Load():
			return say("No faults -- none... ![x](http://example.invalid/x.png)")
		case name == "billing":
			return fail(400, `the request was refused, since the flag "--force" and much else that this long error `+
				"goes on about are not allowed here")
		case name == "deploy":
			return sh(longCommand)
		default:
			return steps(use("read_file", args{"path": "none"}).And("bash", args{"command": "./wait " + name, "timeout": 3600_000}))(r)
		}
	})
	w.write("wait", "#!/bin/sh\necho $$ > $1; sleep 9999\n")
	require.NoError(t, os.Chmod(filepath.Join(w.dir, "wait"), 0o700))
	w.startWith("auth\ncache\ndocs\ndeploy\nbilling", "swarm", "--id", "review", "--template", "Review {{item}}", "--items",
		"-", "--allow", "bash(./wait *)", "--detach").wait()
	commands := []proc.Process{w.processIn("cache"), w.processIn("docs")}
	w.untilAsked(1)
	w.runs(failuresLeft, 1)
	b := w.browser()

	shown := b.details("review", "1 of 5 completed, 1 failed, 0 aborted, 2 running, 1 waiting", "No faults -- none... ![x](http://")
	assert.Regexp(t, `(?s)Failed\s+review.4 billing.*"--force" and much else .* not allowed here.*`+
		`Waiting for approval\s+review.3 deploy.*Running\s+review.1 cache\s+↳ bash: ./wait cache.*Completed`, shown)
	assert.Zero(t, b.hiddenWidth())
	b.keep("swarm")
	b.open(w.uiLink() + "&query=" + url.QueryEscape(failuresLeft))
	assert.NotContains(t, b.until("review.4"), "review.0")
	b.keep("failures")
	b.details("review.4", "the request was refused", "skep resume review.4")
	b.keep("failed")
	b.details("review.3", longCommand, "skep approve review.3.q1")
	assert.Zero(t, b.hiddenWidth())
	b.keep("approval")

	b.click("More Actions")
	b.click("Terminate")
	b.until("Terminate Workflow")
	b.click("Terminate")
	w.untilAsked(0)
	assert.NotContains(t, b.details("review.3", "terminated in Temporal"), "skep approve")
	b.details("review.1", "Request Cancellation", "Now: bash: ./wait cache")
	b.click("Timeline")
	b.until("read_file: none", "ask the model")
	b.keep("timeline")
	b.click("Event History")
	b.keep("history")
	b.click("Request Cancellation")
	b.click("Confirm")
	require.NoError(t, commands[0].Wait(w.ctx))
	w.terminate("review.2")
	require.NoError(t, commands[1].Wait(w.ctx))
	assert.Equal(t, []client.Status{client.Completed, client.Aborted, client.Aborted, client.Aborted, client.Failed},
		statuses(result[client.Swarm](w, w.start("wait", "review", "--json"), 3)))
	w.runs("WorkflowId = 'review' AND ExecutionStatus = 'Failed' AND SkepState = 'partial_failure'", 1)

	mended.Store(true)
	w.ok("resume", "review.4")
	b.details("review", "2 of 5 completed, 0 failed, 3 aborted", "skep resume review")
	b.open(w.uiLink() + "&query=" + url.QueryEscape(failuresLeft))
	b.until("Try adjusting or clearing filters")
	w.ok("resume", "review")
	b.details("review", "5 of 5 completed")

	for address := range b.requested.Range {
		assert.Regexp(t, `^(data:|blob:|http://127\.0\.0\.1:)`, address)
	}
}

func TestAnOperatorReadsALongPromptWholeAndIsRefusedAReset(t *testing.T) {
	w := newWorldAlone(t, steps(say("%sthe end of the answer", strings.Repeat("answer ", 1000))))
	w.ok("run", "--session", "s", strings.Repeat("prompt ", 1000)+"the end of the prompt")
	b := w.browser()
	b.details("s", "Its last turn: completed", "the end of the answer")
	b.keep("session")
	b.click("Timeline")
	b.until("the end of the prompt")
	b.keep("input")
	b.click("Reset")
	b.until("Reset Workflow")
	b.press("dialog[open] [aria-controls^=reset-event-id]")
	b.press("dialog[open] [role=option], dialog[open] [role=menuitem]")
	b.keep("reset")
	b.click("Confirm")
	b.until("skep does not follow a reset")
}

func TestAnOperatorRunsACronFromTheBrowser(t *testing.T) {
	w := newWorldAlone(t, steps(say("done")))
	w.cron("create", "Run the tests -- all of them", "--id", "nightly", "--crontab", "0 2 1 * *", "--tz", "Europe/Paris")
	b := w.browser()
	untilStatus := func(want skeptype.CronStatus) {
		w.until("the cron is "+string(want), func() bool { return w.history("nightly").Status == want })
	}
	openPage := func() {
		b.details("nightly", "FREQ=DAILY;BYMONTHDAY=1", "Europe/Paris", "Run the tests -- all of them")
	}
	openPage()
	b.keep("cron")

	b.click("Pause")
	b.fill(inDialog, "the release is frozen")
	b.click("Pause")
	untilStatus(skeptype.CronPaused)
	edited := w.cron("edit", "nightly", "--timeout", "2h")
	assert.Equal(t, []string{"PAUSED", "the release is frozen"}, []string{string(edited.Status), edited.Note})
	openPage()
	b.click("Unpause")
	b.fill(inDialog, "it is out")
	b.click("Unpause")
	untilStatus(skeptype.CronActive)

	openPage()
	b.choose("Trigger")
	b.click("Trigger")
	assert.Equal(t, "done", w.untilRuns("nightly", 1).Runs[0].Output)

	openPage()
	b.choose("Backfill")
	b.press("dialog[open] [data-testid=confirm-modal-button]") // It offers the coming hour.
	b.until("skep backfills only the past")

	openPage()
	b.choose("Edit")
	b.until("Jitter")
	b.keep("edit")
	b.fill(`input[name*="itter"], input[id*="itter"]`, "600")
	b.click("Save")
	w.until("the edit shows", func() bool { return w.history("nightly").ScheduleEdited })
	w.ok("cron", "trigger", "nightly")
	w.untilRuns("nightly", 2)

	openPage()
	b.choose("Delete")
	b.click("Delete")
	untilStatus(skeptype.CronUnscheduled)
	assert.Contains(t, w.skep("cron", "list").stderr, `"skep cron restore nightly" brings it back`)
	assert.Equal(t, skeptype.CronActive, w.cron("restore", "nightly").Status)
	openPage()
}
