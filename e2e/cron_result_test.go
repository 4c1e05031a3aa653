package e2e

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// cronByHand makes a cron that only a trigger fires.
func (w *world) cronByHand(id string, arguments ...string) client.Cron {
	w.Helper()
	return w.cron(append([]string{"create", "--id", id, "--rrule", "FREQ=YEARLY", "--from", "2099-01-01"}, arguments...)...)
}

// fire triggers a cron, and waits until it could fire again.
func (w *world) fire(id string) skeptype.CronRun {
	w.Helper()
	before := len(w.history(id).Runs)
	w.ok("cron", "trigger", id)
	return w.untilFired(id, before+1)
}

func (w *world) untilFired(id string, count int) skeptype.CronRun {
	w.Helper()
	ended, operator := w.untilRuns(id, count).Runs[0], w.operator()
	w.until("the fire's workflow has closed", func() bool {
		open, err := operator.IsOpen(w.ctx, client.ID(id+".fire-"+ended.ScheduledAt.UTC().Format(time.RFC3339)))
		return err == nil && !open
	})
	w.passing(ended.ScheduledAt.Add(time.Second)) // A second has one fire at most.
	return ended
}

func TestACronSpeaksOnlyWhenItsAnswerOrStatusChanges(t *testing.T) {
	var next atomic.Pointer[reply]
	w := newWorld(t, func(*request) reply { return *next.Load() })
	w.mayRepeat(5) // Fires in the same minute may begin in the same words.
	h := w.hook()
	w.cronByHand("watch", "look", "--notify", h.url, "--notify-on", "change")
	fire := func(answer reply, isSent bool) (told string) {
		next.Store(&answer)
		ended := w.fire("watch")
		require.Equal(t, isSent, !ended.Quiet, ended)
		if isSent {
			assert.Equal(t, ended.SessionID, receive(w, h.posts).Session)
		}
		return w.lastRequest().Prompt()
	}
	assert.NotContains(t, fire(say("3 bugs"), true), "last fire")
	assert.Regexp(t, `(?s)The last fire was on .* its status is completed.\s+<answer>\s+3 bugs.*NOTHING NEW`,
		fire(say("Three, as before.\nNOTHING NEW"), false))
	w.killEngine()
	assert.Regexp(t, `(?s)anything new was on .*3 bugs`, fire(say("3 bugs"), false))
	fire(fail(400, "no such model"), true)
	assert.Regexp(t, `(?s)its status is failed.*no such model`, fire(fail(400, "no such model"), false))
	fire(say("3 bugs"), true)
	assert.Empty(t, h.posts)
	assert.Regexp(t, `watch +ACTIVE +2099\S+ +completed: 3 bugs`, w.ok("cron", "list"))
	assert.Equal(t, 3, strings.Count(w.ok("cron", "show", "watch"), ", not sent"))
}

func TestRedTestsFailAFireAndOnlyNewDataIsSent(t *testing.T) {
	var data atomic.Value
	w := newWorld(t, func(*request) reply { return say("%s", data.Load()) })
	w.mayRepeat(4) // Fires in the same minute may begin in the same words.
	h := w.hook()
	w.write("schema.json", `{"type":"object","required":["red"]}`)
	w.cronByHand("tests", "look", "--schema", "schema.json", "--verify", "echo ran >> checks; cat green", "--permission", "yolo",
		"--notify", h.url, "--notify-on", "change")
	w.write("schema.json", "The file is not read again.")

	data.Store(`{"red":["a"],"of":9}`)
	red := w.fire("tests")
	assert.Equal(t, client.Failed, red.Status)
	assert.Contains(t, red.Error, "green: No such file")
	assert.Equal(t, "ran\n", w.read("checks"), "a fire that changes nothing is not checked again")
	assert.JSONEq(t, `{"red":["a"],"of":9}`, string(receive(w, h.posts).Data))
	data.Store(`{"of": 9, "red": ["a"]}`)
	assert.True(t, w.fire("tests").Quiet)
	data.Store(`{"of": 9, "red": ["a","b"]}`)
	w.fire("tests")
	assert.Equal(t, client.Failed, receive(w, h.posts).Status)
	assert.Equal(t, 1, w.skep("resume", string(red.SessionID)).code, "its check still holds")

	w.write("green", "")
	data.Store("All is well.")
	assert.Contains(t, w.fire("tests").Error, "after 3 tries")
	receive(w, h.posts)
	w.cron("edit", "tests", "--schema", "none")
	assert.Equal(t, client.Completed, w.fire("tests").Status)
	assert.Equal(t, "All is well.", receive(w, h.posts).Output)
	assert.Empty(t, h.posts)

	data.Store(`{"red":[]}`)
	w.ok("resume", string(red.SessionID))
	assert.Regexp(t, string(red.SessionID)+` .* failed, since completed `, w.ok("cron", "show", "tests"))
}

func TestACronsPipelineListsItsItemsAfreshAndOutlivesAKill(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "find item3" {
			return fail(400, "too long")
		} else if jobOf(r) == "find item2" {
			return steps(sh("echo $$ > pid; "+gate("go")), staged(r))(r)
		}
		return staged(r)
	})
	w.mayRepeat(3 + 2 + 2)
	w.mayCut(3)
	h := w.hook()
	w.write("p.yaml", "items: {command: 'echo $SKEP_LAST_STATUS >> last; cat list'}"+threeStages)
	w.cronByHand("audit", "--pipeline", "p.yaml", "--permission", "yolo", "--notify", h.url, "--notify-on", "change")
	w.write("p.yaml", "The file is not read again.")
	assert.False(t, w.exists("last"))

	assert.Contains(t, w.fire("audit").Error, "list: No such file")
	assert.Equal(t, client.Failed, receive(w, h.posts).Status)
	w.write("list", "item0\n")
	first := w.fire("audit")
	assert.Contains(t, receive(w, h.posts).Output, "report [\n\"real0\"\n]")
	assert.True(t, w.fire("audit").Quiet)

	w.write("list", "item0\nitem2\n")
	w.ok("cron", "trigger", "audit")
	w.processIn("pid")
	w.killEngine()
	w.write("go", "")
	assert.Equal(t, client.Completed, w.untilFired("audit", 4).Status)
	assert.Contains(t, receive(w, h.posts).Output, "\"real0\",\n\"real2\"")
	assert.Empty(t, h.posts)
	assert.Equal(t, "\nfailed\ncompleted\ncompleted\n", w.read("last"))
	assert.Equal(t, "find completed 1+0, confirm completed 1+0, report completed 1+0", outline(status[client.Pipeline](w, first.SessionID)))

	w.write("list", "")
	assert.Equal(t, "There were no items.", w.fire("audit").Output)
	w.write("list", "item0\nitem3\n")
	assert.Regexp(t, `\.find\.1: .*too long.*\nTo go on: skep resume audit-`, w.fire("audit").Error)
}

func TestACronsPipelineTimesOutAndCanBeResumed(t *testing.T) {
	w := newWorld(t, steps(sh("echo $$ > pid; "+gate("go")), say("done")))
	w.write("p.yaml", "items: [a]\nstages: [{name: only, template: '{{item}}'}]")
	created := w.cronByHand("slow", "--pipeline", "p.yaml", "--permission", "yolo", "--timeout", "8s")
	assert.Contains(t, strings.Join(created.Warnings, "\n"), "every fire has the same")
	w.ok("cron", "trigger", "slow")
	command := w.processIn("pid")
	ended := w.untilFired("slow", 1)
	assert.Equal(t, client.TimedOut, ended.Status)
	assert.False(t, command.Alive())
	assert.Equal(t, client.Completed, result[client.Pipeline](w, w.start("resume", string(ended.SessionID), "--json"), 0).Status)
}

func TestAFireThatAPersonHasSteeredIsNotPruned(t *testing.T) {
	w := newWorld(t, steps(sh(gate("go")), say("done")))
	w.cronByHand("c", "go", "--keep-runs", "1", "--permission", "yolo")
	w.ok("cron", "trigger", "c")
	w.untilRequests(1)
	w.ok("run", "--session", string(w.history("c").Runs[0].SessionID), "--detach", "Also look at the docs")
	w.write("go", "")
	w.untilFired("c", 1)
	w.fire("c")
	assert.False(t, w.history("c").Runs[1].Removed)
}

func TestOlderFiresArePrunedButNoneThatCanBeResumed(t *testing.T) {
	var isDown atomic.Bool
	w := newWorld(t, func(*request) reply {
		if isDown.Load() {
			return fail(400, "no")
		}
		return say("done")
	})
	w.mayRepeat(4) // Fires in the same minute begin in the same words.
	w.cronByHand("c", "go", "--keep-runs", "1")
	w.cronByHand("c-2", "other") // Its sessions' ids begin as those of c do.
	other := w.fire("c-2")
	fire := func() client.ID {
		w.noteUsage() // The audit cannot read what has been pruned.
		return w.fire("c").SessionID
	}
	kept := func() (marks string) {
		for _, past := range w.history("c").Runs {
			marks = map[bool]string{true: ".", false: "K"}[past.Removed] + marks
		}
		return marks
	}
	first := fire()
	isDown.Store(true)
	failed := fire()
	isDown.Store(false)
	w.ok("run", "--session", string(fire()), "Tell me more")
	fire()
	fire()
	assert.Equal(t, ".KK.K", kept(), "a failed fire stays, and one that a person has gone on with")
	assert.Equal(t, 2, w.skep("status", string(first)).code)
	assert.Equal(t, "done", w.history("c").Runs[4].Output, "its result outlasts its session")

	assert.Equal(t, "done\n", w.ok("run", "--session", string(failed), "Put it right"))
	fire()
	assert.Equal(t, ".KK..K", kept())
	w.ok("status", string(other.SessionID))
}
