package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

func TestAPilotThenTheWholeRunPaysOnce(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if strings.HasPrefix(r.Prompt(), "c") {
			hold(r, release)
		}
		return say("=SUM(%s)", r.Prompt())
	})
	w.write("in.csv", "\ufeffFile Name;Status\r\na;new\r\n;\r\nb;-1\r\nc;{{file name}}\r\n")
	command := []string{
		"swarm", "--id", "s", "--json", "--items", "in.csv", "--out", "out.csv", "--template",
		"{{file_name}} {{STATUS}}",
	}
	with := func(flags ...string) *process { return w.start(slices.Concat(command, flags)...) }
	assert.Contains(t, with("--dry-run").wait().stdout,
		`{"count":3,"prompts":["a new","b -1","c {{file name}}"],"projection":{"agents":3,"samples":0,`)
	assert.NoFileExists(t, w.home.Engine("state.json"))
	assert.Equal(t, 2, result[client.Swarm](w, with("--limit", "1"), 0).Remaining)

	first, second := with(), with()
	w.until("the results so far are in the file", func() bool { return strings.Count(w.read("out.csv"), "\n") == 3 })
	close(release)
	assert.Equal(t, 3, result[client.Swarm](w, first, 0).Summary.Completed)
	assert.Equal(t, 3, result[client.Swarm](w, second, 0).Summary.Completed)
	assert.Regexp(t,
		`^File Name,Status,index,item,agent_id,skep_status,output,error,tokens_used\n.*\nb,-1,1,"b, -1",s.1,completed,'=SUM\(b -1\),,\d+\n.*\n$`, w.read("out.csv"))

	result[client.Swarm](w, with("--out", "out.jsonl"), 0)
	assert.Contains(t, w.read("out.jsonl"), `{"File Name":"a","Status":"new","index":0,`)
	assert.Len(t, w.model.Requests(), 3)
	assert.Contains(t, with("--template", "other {{status}}").wait().stderr, `was "a new", and is now "other new"`)
	w.write("in.csv", "File Name;Status;More\na;new;1\nb;-1;2\nc;{{file name}};3\n")
	assert.Equal(t, 2, with().wait().code, "a check could read a cell that no prompt has")
}

func TestAnswersAreHeldToASchemaAndACommand(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "never" {
			return say(`{"n":"one"}`)
		}
		return steps(say("no JSON"), say(`{"n":1}`), use("write_file", args{"path": r.Prompt(), "content": ""}),
			say("```json\n{\"n\": 2}\n```"))(r)
	})
	w.write("schema.json", `{"type":"object","properties":{"n":{"type":"integer"}}}`)
	swarm := result[client.Swarm](w, w.startWith("$(touch m)\nnever", "swarm", "--json", "--items", "-", "--template",
		"{{item}}",
		"--permission", "auto", "--schema", "schema.json", "--verify", `echo ran >> log; ls "$SKEP_ITEM"`), 3)
	assert.JSONEq(t, `{"n":2}`, string(swarm.Agents[0].Data))
	told := w.asked("$(touch m)")
	assert.Contains(t, told[0].Messages[0].Content, `"integer"`)
	assert.Contains(t, told[1].Last(), "not JSON")
	assert.Contains(t, told[2].Last(), "No such file")
	assert.Regexp(t, "after 3 tries.*integer", swarm.Agents[1].Error)
	assert.Len(t, w.asked("never"), 3)
	assert.Equal(t, "ran\nran\n", w.read("log"))
	assert.False(t, w.exists("m"))
}

func TestWorktreesAreCommittedResumedAndMerged(t *testing.T) {
	var mended atomic.Bool
	w := newWorld(t, func(r *request) reply {
		switch item := r.Prompt()[:5]; {
		case item == "item5":
			return steps(sh("echo kept > ignored"))(r)
		case item == "item3":
			return say("nothing to do")
		case item == "item4" && r.Step() == 1 && !mended.Load():
			return fail(400, "no")
		case item == "item4":
			return steps(sh("echo early > new"), sh("echo late >> new"))(r)
		case item == "item2":
			return steps(sh("echo own > own && git add . && git commit --no-verify -qm own"))(r)
		default:
			return steps(use("write_file", args{"path": "README", "content": item}))(r)
		}
	})
	w.mayCut(6)
	w.repository()
	for _, hook := range []string{"pre-commit", "post-checkout", "post-merge"} {
		require.NoError(t, os.WriteFile(filepath.Join(w.dir, ".git/hooks", hook),
			[]byte("#!/bin/sh\ntouch "+w.dir+"/hooked"), 0o700))
	}
	w.write("untracked", "")
	w.write(".git/info/exclude", "ignored")
	running := w.swarm(6, "--worktree", "--permission", "auto")
	w.untilRequests(3)
	w.killEngine()
	swarm := result[client.Swarm](w, running, 3)
	assert.Contains(t, swarm.Warnings[0], "not committed")
	assert.Equal(t, []string{"1 file changed, 1 insertion(+), 1 deletion(-)", ""}, []string{
		swarm.Agents[0].Diffstat, swarm.Agents[3].Branch,
	})
	assert.Equal(t, "one\n", w.read("README"))
	assert.Equal(t, 5, strings.Count(w.git("worktree", "list"), "\n"))

	merge := result[client.Merge](w, w.start("merge", "s", "--json"), 3)
	assert.Equal(t, []string{"it conflicts in README", "its agent did not complete (failed)"}, []string{
		merge.Left[0].Reason, merge.Left[1].Reason,
	})
	mended.Store(true)
	w.ok("resume", "s")
	assert.Len(t, result[client.Merge](w, w.start("merge", "s", "--json"), 3).Merged, 2)
	assert.FileExists(t, filepath.Join(w.home.Worktrees("s"), "s.5", "ignored"))
	assert.Equal(t, "item0own\nearly\nlate\n", w.read("README")+w.read("own")+w.read("new"))

	assert.Contains(t, w.skep("rm", "s").stderr,
		"The files that git ignores went with the worktrees of s.5.\nRemoved s.")
	assert.Equal(t, "item1", w.git("show", swarm.Agents[1].Branch+":README"), "work that is not merged stays")
	assert.NotContains(t, w.git("worktree", "list"), "\n")
	assert.False(t, w.exists("hooked"))
}

func TestABudgetStopsWorkResumably(t *testing.T) {
	w := newWorld(t, steps(use("todo", args{"todos": []string{}}), say("done")))
	w.configure("[prices.scripted]\ninput = 2\noutput = 1e6")
	stopped := result[client.Swarm](w, w.swarm(20, "--concurrency", "2", "--budget-tokens", "10000"), 1)
	assert.Contains(t, stopped.Error, "a larger --budget-tokens")
	assert.Less(t, stopped.TokensUsed, 10000+2*len(w.lastRequest().Body)/4+10)

	w.killEngine()
	calls := len(w.model.Requests())
	assert.Equal(t, 1, w.skep("resume", "s").code)
	assert.Len(t, w.model.Requests(), calls)
	each := result[client.Swarm](w, w.start("resume", "s", "--json", "--budget-tokens", "1000000",
		"--agent-budget-tokens", "1"), 3)
	assert.Contains(t, each.Agents[19].Error, "a larger --agent-budget-tokens")
	whole := result[client.Swarm](w, w.start("resume", "s", "--json", "--agent-budget-tokens", "100000"), 0)
	assert.Len(t, w.model.Requests(), 40)
	assert.InDelta(t, float64(whole.Usage.OutputTokens)+2*float64(whole.Usage.InputTokens)/1e6, whole.Usage.Cost, 1e-6)
	assert.Equal(t, whole.Usage.InputTokens, status[client.Session](w, "s.session").Usage.InputTokens)
}

func TestTheLimiterNarrowsToWhatTheEndpointTakes(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply { hold(r, release); return say("done") })
	w.model.Behave(standin.Provider{MaxCalls: 3})
	running := w.swarm(16)
	w.untilRequests(4)
	w.until("the wait shows", func() bool {
		return strings.Contains(status[client.Swarm](w, "s").WaitingFor,
			"its turn under a rate limit (3 calls at once), since")
	})
	assert.LessOrEqual(t, len(w.model.Bill().Of(standin.Refused)), 13)
	close(release)
	assert.Equal(t, 16, result[client.Swarm](w, running, 0).Summary.Completed)
}
