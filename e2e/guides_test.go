package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/standin"
)

// guide follows a page as its reader does, one sh block after another.
type guide struct {
	*world
	blocks [][]string // Each that is left has its commands at 1, and any sample of their output at 2.
	place  string     // This file keeps the shell's directory from one block to the next.
}

var blockAndSample = regexp.MustCompile("(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?")

func (w *world) follow(page string) *guide {
	require.Contains(w, pagesWithTheirOwnTest, page)
	content, err := os.ReadFile("../docs/" + page)
	require.NoError(w, err)
	g := &guide{w, blockAndSample.FindAllStringSubmatch(string(content), -1), filepath.Join(w.TempDir(), "place")}
	require.NoError(w, os.WriteFile(g.place, []byte(w.dir), 0o600))
	w.Cleanup(func() { assert.True(w, w.Failed() || len(g.blocks) == 0, "blocks that were not run: %q", g.blocks) })
	return g
}

// next runs the next block. That must have the command, exit with the code, and print what the page's sample shows.
func (g *guide) next(command string, code int) outcome {
	g.Helper()
	require.NotEmpty(g, g.blocks, "the page has no block left for %s", command)
	script, sample := g.blocks[0][1], g.blocks[0][2]
	g.blocks = g.blocks[1:]
	require.Contains(g, script, command)
	g.noteUsage() // The block may remove a session.
	shell := exec.CommandContext(g.ctx, "bash", "-euo", "pipefail", "-c",
		`cd "$(cat "$0")"; trap 'pwd > "$0"' EXIT`+"\n"+script, g.place)
	got := g.with("PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH")).launch(shell, "").wait()
	require.Equal(g, code, got.code, "%s%s%s", script, got.stderr, got.stdout)
	for line := range strings.Lines(sample) {
		assert.Regexp(g, patternOf(line), got.stderr+got.stdout, "the sample of %s", command)
	}
	return got
}

var figure = regexp.MustCompile(`\d+(\\\.\d+)?[kZ]?`)

// patternOf lets a sample's figures, zones and spacing differ, since they depend on the run.
func patternOf(line string) string {
	words := strings.Fields(figure.ReplaceAllLiteralString(regexp.QuoteMeta(line), `\d[\d.kZ+:]*`))
	return strings.ReplaceAll(strings.Join(words, `\s+`), "…", ".*")
}

var scriptName = regexp.MustCompile(`\w+\.sh`)

// tutor answers from what it has read, so that a tool which fails shows in the answer.
func tutor(r *request) reply {
	file := scriptName.FindString(r.Prompt())
	switch last := r.Last(); {
	case strings.Contains(r.Prompt(), "skep-doctor"):
		return steps(use("glob", args{"pattern": "skep-doctor-*"}))(r)
	case r.Step() == 0:
		return use("read_file", args{"path": file})
	case strings.Contains(last, "Make greet.sh say"):
		return use("edit_file", args{"path": file, "old_string": "Hello", "new_string": "Good morning"})
	case standin.ReadsAsFailure(last):
		return say("%s", last)
	case r.IsLead() && r.Step() == 1:
		return say("It prints Hello, and then its first argument.")
	case r.IsLead():
		return say("greet.sh now says Good morning.")
	case strings.HasPrefix(r.Prompt(), "Explain"):
		return say("%s prints one line.", file)
	case strings.Contains(last, "$1 + 2"):
		return say("No: it adds 2, and should multiply by 2.")
	}
	return say("Yes.")
}

func TestTheManualsTutorial(t *testing.T) {
	// The kill comes while the third agent waits for its first reply.
	const third = "Does greet.sh do what its name says? Answer in one line."
	var held atomic.Bool
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == third && !held.Swap(true) {
			<-r.Done()
		}
		return tutor(r)
	})
	w.maySpendElsewhere(2) // the doctor
	g := w.follow("tutorial.md")
	g.next("git init", 0)
	g.next("skep doctor", 0)
	assert.Contains(t, g.next("What does greet.sh do?", 0).stdout, "It prints Hello")

	const greet = "skep-tutorial/greet.sh"
	before := w.read(greet)
	g.next("--permission auto", 0)
	assert.Equal(t, "echo \"Good morning, $1\"\n", w.read(greet))
	assert.Contains(t, g.next("skep diff", 0).stdout, "-"+before+"+"+w.read(greet))
	g.next("skep undo", 0)
	assert.Equal(t, before, w.read(greet))
	assert.NotContains(t, w.ok("log", "tour"), "Good morning")

	g.next("skep swarm --id review", 0)
	w.until("the third agent waits for the model", held.Load)
	g.next("skep status", 0)
	assert.Equal(t, 2, status[client.Swarm](w, "review").Summary.Completed)
	killed := w.engine().Process
	w.mayCut(1)
	g.next("kill -9", 0)
	require.NoError(t, killed.Wait(w.ctx))
	assert.Contains(t, g.next("skep wait", 0).stdout, "should multiply by 2")
	assert.Equal(t, 4, status[client.Swarm](w, "review").Summary.Completed)
	assert.Len(t, w.asked(third), 3, "its two steps, and the call that was cut")

	g.next("--budget-tokens 1000 ", 1)
	assert.Zero(t, status[client.Swarm](w, "explain").Summary.Completed)
	g.next("skep resume", 0)
	assert.Equal(t, 4, status[client.Swarm](w, "explain").Summary.Completed)
	assert.Zero(t, w.model.Bill().Of(standin.Answered).Repeats())

	cookies, err := cookiejar.New(nil)
	require.NoError(t, err)
	page, err := (&http.Client{Jar: cookies}).Get(strings.TrimSpace(g.next("skep ui", 0).stdout))
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	assert.Equal(t, http.StatusOK, page.StatusCode)
	assert.Contains(t, page.Request.URL.Path, "/workflows/review")

	assert.Regexp(t, `review +swarm +idle +completed`, g.next("skep rm", 0).stdout)
	_, running := engine.Find(w.home)
	assert.False(t, running)
	assert.False(t, w.exists("skep-tutorial"))
	assert.JSONEq(t, "[]", w.ok("ls", "--json"))
}

var (
	goFile    = regexp.MustCompile(`\w+\.go`)
	suspicion = regexp.MustCompile(`// (low|high): (.*)`)
)

// auditor finds what a file's comment says. The voters agree on all but queue.go, where only the first is convinced.
func auditor() func(*request) reply {
	var votesOnQueue atomic.Int32
	return func(r *request) reply {
		prompt, file := r.Prompt(), goFile.FindString(r.Prompt())
		switch {
		case strings.HasPrefix(prompt, "Write a report"):
			report := "# Confirmed faults\n"
			for _, found := range regexp.MustCompile(`"file":"(.*?)".*"title":"(.*?)"`).FindAllStringSubmatch(prompt, -1) {
				report += "\n- " + found[1] + ": " + found[2]
			}
			return say("%s", report)
		case strings.HasPrefix(prompt, "Somebody claims"):
			return say(`{"real":%t,"reason":"I read the code."}`, file != "queue.go" || votesOnQueue.Add(1) == 1)
		case r.Step() == 0:
			return use("read_file", args{"path": file})
		}
		if found := suspicion.FindStringSubmatch(r.Last()); found != nil {
			return say(`{"findings":[{"file":%q,"severity":%q,"title":%q}]}`, file, found[1], found[2])
		}
		return say(`{"findings":[]}`)
	}
}

func TestTheManualsAudit(t *testing.T) {
	w := newWorld(t, auditor())
	w.mayRepeat(3 * 2) // The three voters on each of three findings are asked in the same words.
	for name, comment := range map[string]string{
		"cache.go": "high: The map is written with no lock.",
		"flags.go": "low: An error names the wrong flag.",
		"main.go":  "All is well.",
		"queue.go": "high: The last job is dropped.",
		"store.go": "high: The error of Close is ignored.",
	} {
		w.write(name, "package main\n\n// "+comment+"\n")
	}
	w.repository()
	g := w.follow("audit.md")
	g.next("--dry-run", 0)
	assert.Zero(t, w.model.Count())

	g.next("--limit 2", 0)
	assert.Equal(t, 2*2+3+1, w.model.Count(), "two files, one serious finding and a report")
	assert.Equal(t, 2, strings.Count(g.next("skep status audit.find", 0).stdout, "\n"))
	g.next("skep resume", 0)
	assert.Equal(t, 5*2+3*3+2, w.model.Count(), "only the report is made again")

	g.next("report.md", 0)
	assert.Equal(t, "# Confirmed faults\n\n- cache.go: The map is written with no lock.\n"+
		"- store.go: The error of Close is ignored.\n", w.read("report.md"))
	split := g.next("splits", 0).stdout
	assert.Equal(t, []string{"queue.go"}, goFile.FindAllString(split, -1))
	assert.Equal(t, "?? audit.yaml\n?? report.md", w.git("status", "--porcelain"))
	assert.False(t, slices.ContainsFunc(w.model.Requests(), func(r *request) bool {
		return slices.Contains(r.ToolNames(), "edit_file")
	}), "no agent was offered a way to edit")
}

var failedTest = regexp.MustCompile(`FAIL (\w+)`)

// nightWatch runs the tests, and lists those that failed.
func nightWatch(r *request) reply {
	if r.Step() == 0 {
		return sh("make test")
	}
	var names []string
	for _, found := range failedTest.FindAllStringSubmatch(r.Results()[0], -1) {
		names = append(names, `"`+found[1]+`"`)
	}
	return say(`{"failing":[%s]}`, strings.Join(names, ","))
}

func TestTheManualsNightlyCheck(t *testing.T) {
	w := newWorld(t, nightWatch)
	w.mayRepeat(2) // After two fires with one result in one minute, the next fires begin in the same words.
	h := w.hook()
	// The cron's own time must not come during the test.
	zone := "UTC"
	if hour := time.Now().UTC().Hour(); hour == 1 || hour == 2 {
		zone = "Asia/Tokyo"
	}
	w.env = append(w.env, "WEBHOOK_URL="+h.url, "TZ="+zone)
	w.write("Makefile", "test:\n\t@! grep FAIL results\n")
	w.write("results", "ok\n")
	w.repository()
	told := func(status client.Status, data string) {
		t.Helper()
		message := receive(w, h.posts)
		assert.Equal(t, status, message.Status)
		assert.JSONEq(t, data, string(message.Data))
	}
	g := w.follow("nightly.md")
	g.next("skep cron create", 0)
	g.next("skep cron trigger", 0)
	told(client.Completed, `{"failing":[]}`)
	w.untilFired("nightly", 1)
	g.next("skep cron trigger", 0)
	assert.True(t, w.untilFired("nightly", 2).Quiet)
	g.next("skep cron show", 0)

	// These are the nights of the page's table.
	w.write("results", "FAIL TestLogin\n")
	w.fire("nightly")
	told(client.Failed, `{"failing":["TestLogin"]}`)
	assert.True(t, w.fire("nightly").Quiet)
	w.write("results", "FAIL TestLogin\nFAIL TestLogout\n")
	w.fire("nightly")
	told(client.Failed, `{"failing":["TestLogin","TestLogout"]}`)
	w.write("results", "ok\n")
	recovered := w.fire("nightly")
	told(client.Completed, `{"failing":[]}`)
	assert.Empty(t, h.posts)
	assert.Contains(t, w.ok("log", string(recovered.SessionID)), "make test")

	g.next("skep cron delete", 0)
	assert.JSONEq(t, "[]", w.ok("cron", "list", "--json"))
}
