//go:build slow

package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/skep/skep/client"
)

// threeMaps is threeStages with an agent for each item in the last stage too.
var threeMaps = strings.NewReplacer("    gather: true\n", "", "{{items}}", "{{item}}").Replace(threeStages)

func TestAPipelineIsKilledInEachStageAndContinuesAsNewAndReplays(t *testing.T) {
	const count = 640 // for a history that Temporal finds long
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "find item0" {
			hold(r, release)
		}
		return staged(r)
	})
	w.configure(neverStalls)
	w.mayCut(3 * 3 * 16)
	running := w.pipeline(count, threeMaps, "--out", "out.jsonl")
	for i, stage := range []string{"find", "confirm", "report"} {
		w.until(stage+" is under way", func() bool { return w.calls(stage) > (i+1)*count/4 })
		w.killEngine()
	}
	// A pipeline's own history grows only with what people ask of it, so here it is padded.
	w.mayLog("unhandled signals.*padding")
	operator := w.operator()
	for range 12 {
		require.NoError(t, operator.Temporal.SignalWorkflow(w.ctx, "p", "", "padding", strings.Repeat("x", 400<<10)))
	}
	w.ok("resume", "p", "--concurrency", "8", "--detach")
	close(release)

	ended := result[client.Pipeline](w, running, 0)
	assert.Equal(t, "find completed 640+0, confirm completed 640+0, report completed 640+0", outline(ended))
	for i, row := range strings.Split(strings.TrimSpace(w.read("out.jsonl")), "\n") {
		require.Equal(t, fmt.Sprint("report real", i), parse[client.Agent](t, row).Output)
	}
	for _, id := range []string{"p", "p.find", "p.confirm", "p.report"} {
		runs := w.runs("WorkflowId = '"+id+"'", 2)
		w.having(runs, "continued as new", ofType(enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW))
		if id == "p" || id == "p.confirm" {
			w.replay("long-pipeline", runs)
		}
	}
	for _, stage := range ended.Stages {
		assert.Empty(t, status[client.Swarm](w, stage.SwarmID).Superseded)
	}
}

// The scenario leaves pipelines that have failed, paused, been amended and been stopped, and one that is at work.
func TestEveryKindOfPipelineRunReplays(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "confirm fault2" {
			hold(r, nil)
		}
		return staged(r)
	})
	w.mayCut(2)
	start := func(source, stages string, flags ...string) outcome {
		w.write("p.yaml", "items: "+source+stages)
		return w.skep(append([]string{"pipeline", "p.yaml", "--id", "p", "--amend"}, flags...)...)
	}
	assert.Equal(t, 1, start("{command: 'false'}", threeStages).code)
	assert.Equal(t, 1, start("[item0, item1]", strings.Replace(threeStages, "gather: true", "gather: true\n    max_items: 1", 1)).code)
	assert.Zero(t, start("{command: echo item0}", threeStages).code)
	start("[item0, item2]", threeStages, "--detach")
	w.until("the new item is at work", func() bool { return w.calls("confirm") == 3 })
	w.ok("stop", "p")
	w.ok("resume", "p", "--detach")
	w.ok("resume", "p", "--detach", "--concurrency", "1")
	w.until("it is at work again", func() bool { return w.calls("confirm") == 4 })
	w.replay("pipeline", w.runs("WorkflowType != 'Agent'", 5*5))
}

var itemsInNotes = regexp.MustCompile(`"notes":"(\d+) faults`)

func TestTwoThousandResultsAreGatheredThroughASmallWindow(t *testing.T) {
	const window, agents, each = 6000, 100, 20
	w := newWorld(t, func(r *request) reply {
		if itemOf(r) == "find" {
			return staged(r)
		}
		count := strings.Count(r.Prompt(), `"title":`)
		for _, noted := range itemsInNotes.FindAllStringSubmatch(r.Prompt(), -1) {
			more, _ := strconv.Atoi(noted[1])
			count += more
		}
		return say("%d faults, of which the worst is this: %s", count, strings.Repeat("and so on ", 20))
	})
	w.mayRepeat(20) // Two shares of notes can be alike.
	w.env = append(w.env, fmt.Sprint("SKEP_CONTEXT_TOKENS=", window))
	ended := result[client.Pipeline](w, w.pipeline(agents, fmt.Sprintf(`
stages:
  - name: find
    template: find {{item}}
  - name: report
    select: '{title: "\(.output) in line \(range(%d))", detail: "It is not checked whether the file has been closed."}'
    gather: true
    template: report {{items}}`, each)), 0)

	assert.Regexp(t, "^2000 faults", ended.Output)
	assert.Equal(t, 2000, ended.Stages[1].Items)
	assert.Contains(t, w.ok("status", "p.report"), "round 2, part 1")
	for _, r := range w.model.Requests() {
		require.Less(t, len(r.Body)/4, window*85/100)
		require.False(t, summarising(r))
	}
}

func TestAnExpressionThatNeverEndsPausesItsPipeline(t *testing.T) {
	w := newWorld(t, staged)
	ended := result[client.Pipeline](w, w.pipeline(8, strings.Replace(threeStages, ".output", "until(false; .)", 1)), 1)
	assert.Equal(t, client.Paused, ended.Status)
	assert.Contains(t, ended.Error, "it ran for over 5s")
	assert.Contains(t, result[client.Pipeline](w, w.pipeline(8, threeStages, "--amend"), 0).Output, "real7")
	assert.Equal(t, 8+8+1, w.model.Count())
}

func TestAStopDoesNotWaitForALongPass(t *testing.T) {
	w := newWorld(t, staged)
	slow := strings.Replace(threeStages, "- name: find", "- name: find\n    select: last(range(3e6)) as $wait | .item", 1)
	w.write("p.yaml", "items: {command: seq 5000}"+slow)
	w.ok("pipeline", "p.yaml", "--id", "p", "--detach")
	w.until("the stages are being fed", func() bool { return strings.Contains(w.runs("WorkflowId = 'p'", 1)[0].history.String(), "FeedStages") })
	w.ok("stop", "p")
	assert.Regexp(t, "(?s)aborted.*stopped while it was selecting", w.ok("status", "p", "--json"))
	assert.Zero(t, w.model.Count())
}

func TestAPipelineRunsOnAPool(t *testing.T) {
	w := newWorld(t, staged)
	w.write("p.yaml", "items: [item0]"+threeStages)
	assert.Contains(t, w.withNoModel().skep("pipeline", "p.yaml", "--id", "p", "--pool", "far", "--detach").stderr, "pool far has no worker")
	w.start("worker", "--pool", "far")
	assert.Contains(t, w.ok("wait", "p"), "real0")
	assert.Len(t, w.runs("WorkflowType = 'Agent' AND TaskQueue = 'skep-pool-far'", 3), 3)
}

func TestTheMCPServerLendsPipelines(t *testing.T) {
	w := newWorld(t, staged)
	w.configure("[permissions]\ndeny = ['bash(curl *)', 'read_file(**/*.pem)']")
	for source, want := range map[string]string{"{command: curl x}": "bash(curl *) denies", "key.pem": "read_file(**/*.pem) denies"} {
		w.write("p.yaml", "items: "+source+threeMaps)
		assert.Contains(t, w.lent("pipeline", args{"path": "p.yaml"}), want)
	}
	w.write("p.yaml", "items: [item0]"+threeMaps)
	id := parse[client.Pipeline](t, w.lent("pipeline", args{"path": "p.yaml"})).PipelineID
	assert.Equal(t, "report real0", parse[client.Pipeline](t, w.lent("swarm_wait", args{"swarm_id": id})).Output)
	assert.Contains(t, w.lent("swarm_status", args{}), id)

	w.write("p.yaml", "items: [item0, item1]"+threeMaps)
	w.lent("pipeline", args{"path": "p.yaml", "pipeline_id": id})
	assert.Regexp(t, `"results":.*report real0.*report real1`, w.lent("swarm_wait", args{"swarm_id": id}))
	assert.Equal(t, 6, w.model.Count())
}

func TestTheCommandLineAndTheInterfaceShowEachStage(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "confirm fault1" {
			hold(r, release)
		}
		return staged(r)
	})
	w.write("p.yaml", "items: [item0, item1]"+threeStages)
	line := w.terminal(80, 24, "pipeline", "p.yaml", "--id", "p")
	line.until("find 2/2 → confirm 1/2 (1 running) → report 0/0")

	chat := w.terminal(80, 24, "attach", "p")
	chat.until("Pipeline: p.yaml", "1/2 · 1 running", "waits for items")
	chat.keys("Tab")
	chat.until("enter agents")
	chat.keys("Down", "Enter")
	chat.until("Swarm: confirm", "real0", "busy")
	close(release)
	chat.until("real1")
	line.until("3. report: 1 completed", "exit 0")
}

func TestChaosPipeline(t *testing.T) {
	count, kills := sized(12, 200), sized(4, 40)
	sky := &weather{dice: rand.New(rand.NewPCG(*chaosSeed, 1)), furthest: map[string]int{}}
	w := newWorld(t, func(r *request) reply {
		if stage := itemOf(r); r.Step() == 0 && (stage == "find" || stage == "confirm") {
			return sky.spoil(r, sh("echo "+jobOf(r)+" >> ran"))
		}
		return sky.spoil(r, staged(r))
	})
	w.mayCut(2 * 16 * kills)
	running := w.pipeline(count, threeStages, "--permission", "auto")
	for kill := 1; kill <= kills; kill++ {
		w.untilRequests(kill*4*count/(kills+1) + sky.roll(5))
		w.killEngine()
	}

	ended := result[client.Pipeline](w, running, 0)
	var commands, confirmed []string
	for i := range count {
		commands = append(commands, fmt.Sprint("find item", i), fmt.Sprint("confirm fault", i))
		confirmed = append(confirmed, fmt.Sprintf(`"real%d"`, i))
	}
	assert.Equal(t, "report [\n"+strings.Join(confirmed, ",\n")+"\n]", ended.Output)
	assert.ElementsMatch(t, commands, strings.Split(strings.TrimSpace(w.read("ran")), "\n"))
	assert.Empty(t, sky.repeated)
	t.Logf("seed %d: kills %v", *chaosSeed, map[string]int{"engine": kills})
}
