package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/skeptype"
)

// threeStages is a pipeline's file but for its items. The first word of each prompt is the name of its stage.
const threeStages = `
stages:
  - name: find
    template: find {{item}}
  - name: confirm
    select: .output
    template: confirm {{item}}
  - name: report
    select: .output
    gather: true
    template: report {{items}}
`

// staged answers threeStages: item0 is found as fault0, and that is confirmed as real0. The report is its own prompt.
func staged(r *request) reply {
	switch stage, item, _ := strings.Cut(jobOf(r), " "); stage {
	case "find":
		return say("%s", strings.Replace(item, "item", "fault", 1))
	case "confirm":
		return say("%s", strings.Replace(item, "fault", "real", 1))
	}
	return say("%s", r.Prompt())
}

// jobOf is a request's stage and item, without what a resume adds.
func jobOf(r *request) string { return strings.Join(strings.Fields(r.Prompt() + " -")[:2], " ") }

// pipeline writes p.yaml, with the items item0, item1 and so on, and starts it with the id p.
func (w *world) pipeline(count int, stages string, flags ...string) *process {
	w.write("p.yaml", "items: ["+strings.Join(items(count), ", ")+"]"+stages)
	return w.start(slices.Concat([]string{"pipeline", "p.yaml", "--id", "p", "--json"}, flags)...)
}

// calls counts the requests of a stage.
func (w *world) calls(stage string) (count int) {
	for _, r := range w.model.Requests() {
		if itemOf(r) == stage {
			count++
		}
	}
	return count
}

// outline has each stage's status, and how many of its agents completed and failed.
func outline(p client.Pipeline) string {
	var stages []string
	for _, s := range p.Stages {
		stages = append(stages, fmt.Sprintf("%s %s %d+%d", s.Name, s.Status, s.Summary.Completed, s.Summary.Failed))
	}
	return strings.Join(stages, ", ")
}

func TestItemsFlowOnWhileTheStageBeforeStillWorks(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "find item0" {
			hold(r, release)
		}
		return staged(r)
	})
	running := w.pipeline(3, threeStages)
	w.untilRequests(3 + 2)
	w.until("two items are confirmed", func() bool {
		return outline(status[client.Pipeline](w, "p")) == "find running 2+0, confirm running 2+0, report queued 0+0"
	})
	w.write("p.yaml", "The file is not read again.")
	following := w.start("log", "p", "--follow")
	close(release)

	ended := result[client.Pipeline](w, running, 0)
	const report = "report [\n\"real0\",\n\"real1\",\n\"real2\"\n]"
	assert.Equal(t, report, ended.Output, "the items are in the order of the input, and not of their arrival")
	assert.Equal(t, "find completed 3+0, confirm completed 3+0, report completed 1+0", outline(ended))
	assert.Equal(t, status[client.Session](w, "p.session").Usage, ended.Usage)
	assert.Equal(t, "fault0", status[client.Swarm](w, "p.confirm").Agents[2].Item)
	assert.Equal(t, 7, strings.Count(following.wait().stdout, "\n> ")-strings.Count(report, "\n"))
	assert.Equal(t, report+"\n", w.ok("wait", "p"))
	assert.Regexp(t, `p +pipeline +idle +completed`, w.ok("ls"))
	assert.Len(t, w.runs("ParentWorkflowId = 'p' AND WorkflowType = 'Swarm'", 3), 3)

	assert.Contains(t, w.skep("rm", "p.find").stderr, "a part of pipeline p")
	assert.Contains(t, w.skep("merge", "p").stderr, "p.find, p.confirm, p.report")
	assert.Contains(t, w.swarm(1, "--id", "p").wait().stderr, "the id p is taken")
	w.ok("rm", "p")
	assert.Equal(t, 2, w.skep("status", "p.find").code)
}

func TestAFailedItemIsNamedToTheGathererAndFlowsOnWhenResumed(t *testing.T) {
	var isMended atomic.Bool
	w := newWorld(t, func(r *request) reply {
		if slices.Contains([]string{"find item1", "confirm fault2"}, jobOf(r)) && !isMended.Load() {
			return fail(400, "no")
		}
		return staged(r)
	})
	ended := result[client.Pipeline](w, w.pipeline(4, threeStages, "--out", "out.csv"), 3)
	assert.Equal(t, "find partial_failure 3+1, confirm partial_failure 2+1, report completed 1+0", outline(ended))
	assert.Contains(t, ended.Output, `In stage find, 1 item failed: "item1". In stage confirm, 1 item failed: "fault2".`)
	assert.Contains(t, w.ok("status", "p", "--failed"), "p.find.1")

	again := result[client.Pipeline](w, w.start("resume", "p", "--json"), 3)
	assert.Equal(t, ended.Output, again.Output)
	assert.Equal(t, 1, w.calls("report"), "the same failures are not gathered again")

	isMended.Store(true)
	assert.Equal(t, "fault1\n", w.ok("resume", "p.find.1"))
	assert.Contains(t, w.read("out.csv"), "real1", "the command has waited for what follows")
	assert.Equal(t, "find completed 4+0, confirm partial_failure 3+1, report completed 1+0", outline(status[client.Pipeline](w, "p")))

	ended = result[client.Pipeline](w, w.start("resume", "p.confirm", "--json"), 0)
	assert.Equal(t, "report [\n\"real0\",\n\"real1\",\n\"real2\",\n\"real3\"\n]", ended.Output)
	assert.Len(t, w.model.Bill().Of(standin.Answered), 4+4+3)
}

func TestAFailureOfAStageThatHasEndedIsResumedWhileThePipelineRuns(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "find item1" && !strings.Contains(r.Last(), "resumed") {
			return fail(400, "no")
		} else if jobOf(r) == "confirm fault0" {
			hold(r, release)
		}
		return staged(r)
	})
	running := w.pipeline(2, threeStages)
	w.untilRequests(3)
	result[client.Swarm](w, w.start("wait", "p.find", "--json"), 3)
	w.ok("resume", "p", "--detach")
	w.until("the item has flowed on", func() bool { return w.calls("confirm") == 2 })
	close(release)
	assert.Equal(t, "report [\n\"real0\",\n\"real1\"\n]", result[client.Pipeline](w, running, 0).Output)
	assert.Equal(t, 1, w.calls("report"))
}

func TestAnAmendedPipelineRunsOnlyWhatHasChanged(t *testing.T) {
	w := newWorld(t, staged)
	calls := func() []int { return []int{w.calls("find"), w.calls("confirm"), w.calls("report")} }
	result[client.Pipeline](w, w.pipeline(3, threeStages), 0)
	result[client.Pipeline](w, w.pipeline(3, threeStages), 0)
	assert.Equal(t, []int{3, 3, 1}, calls())

	edited := strings.Replace(threeStages, "select: .output", `select: .output | sub("1"; "9")`, 1)
	refused := w.pipeline(3, edited).wait()
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stderr, "stage confirm differs in select")
	preview := result[skeptype.PipelinePreview](w, w.pipeline(3, edited, "--dry-run"), 0)
	assert.Equal(t, []int{0, 1, 2}, []int{preview.Stages[0].ToRun, preview.Stages[1].ToRun, preview.Stages[1].Kept})

	ended := result[client.Pipeline](w, w.pipeline(3, edited, "--amend"), 0)
	assert.Equal(t, "report [\n\"real0\",\n\"real9\",\n\"real2\"\n]", ended.Output)
	assert.Equal(t, "find completed 3+0, confirm completed 3+0, report completed 1+0", outline(ended))
	assert.Equal(t, []int{3, 4, 2}, calls())

	checked := strings.Replace(threeStages, "- name: find", "- name: search\n    verify: echo $SKEP_ITEM >> checked", 1)
	assert.Equal(t, 3, result[skeptype.PipelinePreview](w, w.pipeline(3, checked, "--dry-run"), 0).Stages[0].Rechecked)
	ended = result[client.Pipeline](w, w.pipeline(3, checked, "--amend"), 0)
	assert.Contains(t, ended.Output, "real1")
	assert.ElementsMatch(t, items(3), strings.Fields(w.read("checked")))
	assert.Equal(t, []int{3, 4, 2}, calls(), "a new name, a new check and the old prompts cost nothing")

	shorter, _, _ := strings.Cut(checked, "  - name: confirm")
	ended = result[client.Pipeline](w, w.pipeline(4, shorter, "--amend"), 0)
	assert.Equal(t, "search completed 4+0", outline(ended))
	assert.Equal(t, status[client.Session](w, "p.session").Usage, ended.Usage, "removed stages stay on the bill")
	assert.Equal(t, "## item0\n\nfault0\n\n## item1\n\nfault1\n\n## item2\n\nfault2\n\n## item3\n\nfault3\n", w.ok("wait", "p"))
}

func TestAmendingARunningPipelineStopsWhatIsObsolete(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "confirm fault0" {
			hold(r, nil)
		}
		return staged(r)
	})
	w.mayCut(1)
	first := w.pipeline(2, threeStages)
	w.untilRequests(4)
	amended := w.pipeline(2, strings.Replace(threeStages, "select: .output", `select: .output | sub("0"; "9")`, 1), "--amend")
	assert.Equal(t, "report [\n\"real9\",\n\"real1\"\n]", result[client.Pipeline](w, amended, 0).Output)
	result[client.Pipeline](w, first, 0)
	assert.Equal(t, 2+3+1, w.model.Count())
}

func TestANewCheckOfOneStageCutsNoCallOfTheNext(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if itemOf(r) == "confirm" {
			hold(r, release)
		}
		return staged(r)
	})
	running := w.pipeline(1, threeStages)
	w.untilRequests(2)
	checked := strings.Replace(threeStages, "- name: find", "- name: find\n    verify: echo $$ > pid; "+gate("go"), 1)
	w.pipeline(1, checked, "--amend", "--detach").wait()
	w.processIn("pid")
	w.write("go", "")
	w.ok("wait", "p.find")
	close(release)
	assert.Contains(t, result[client.Pipeline](w, running, 0).Output, "real0")
	assert.Equal(t, 3, w.model.Count())
}

func TestNeitherAttachingNorResumingAnAgentLiftsAHalt(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if jobOf(r) == "find item1" {
			hold(r, release)
		}
		return staged(r)
	})
	running := w.pipeline(2, threeStages)
	w.untilRequests(3)
	w.ok("wait", "p.confirm.0")
	w.ok("stop", "p.confirm")
	w.pipeline(2, threeStages, "--detach").wait()
	assert.Contains(t, w.skep("resume", "p.find.0").stderr, "pipeline p has been halted")
	close(release)
	assert.Equal(t, "stage confirm was stopped", result[client.Pipeline](w, running, 1).Error)
	assert.Equal(t, []int{1, 0}, []int{w.calls("confirm"), w.calls("report")})
}

func TestACommandForTheItemsThatHangsIsAmendedAway(t *testing.T) {
	w := newWorld(t, staged)
	w.write("p.yaml", `items: {command: "echo $$ > pid; sleep 9999"}`+threeStages)
	w.ok("pipeline", "p.yaml", "--id", "p", "--detach")
	w.processIn("pid")
	assert.Contains(t, result[client.Pipeline](w, w.pipeline(1, threeStages, "--amend"), 0).Output, "real0")
}

func TestAHaltedPipelineGathersNothingUntilItIsResumed(t *testing.T) {
	for said, halt := range map[string]func(*world){
		"stopped":                                  func(w *world) { w.ok("stop", "p") },
		"stage confirm was stopped":                func(w *world) { w.ok("stop", "p.confirm") },
		"terminated in Temporal":                   func(w *world) { w.terminate("p") },
		"stage confirm was terminated in Temporal": func(w *world) { w.terminate("p.confirm") },
	} {
		t.Run(said, func(t *testing.T) {
			release := make(chan struct{})
			w := newWorld(t, func(r *request) reply {
				if jobOf(r) == "confirm fault1" {
					hold(r, release)
				}
				return staged(r)
			})
			w.mayCut(1)
			running := w.pipeline(2, threeStages)
			w.untilRequests(4)
			w.until("one item is left", func() bool { return status[client.Swarm](w, "p.confirm").Summary.Completed == 1 })
			halt(w)
			ended := result[client.Pipeline](w, running, 1)
			assert.Equal(t, "aborted: "+said, fmt.Sprint(ended.Status, ": ", ended.Error))
			assert.Zero(t, w.calls("report"))

			w.until("what was left has been ended", func() bool {
				return status[client.Agent](w, w.agentOn("p.confirm", "fault1")).Status.Ended() && status[client.Swarm](w, "p.report").Status.Ended()
			})
			close(release)
			assert.Contains(t, result[client.Pipeline](w, w.start("resume", "p", "--json"), 0).Output, "real1")
			assert.Equal(t, 2+3+1, w.model.Count())
		})
	}
}

// agentOn names the agent of a swarm that has an item.
func (w *world) agentOn(swarm client.ID, item string) client.ID {
	agents := status[client.Swarm](w, swarm).Agents
	return agents[slices.IndexFunc(agents, func(agent client.SwarmAgent) bool { return agent.Item == item })].AgentID
}

func TestAStageThatSelectsNothingCostsNothing(t *testing.T) {
	w := newWorld(t, staged)
	ended := result[client.Pipeline](w, w.pipeline(2, strings.Replace(threeStages, ".output", "empty", 1)), 0)
	assert.Equal(t, "find completed 2+0, confirm completed 0+0, report completed 0+0", outline(ended))
	assert.Equal(t, 2, w.model.Count())
	assert.Contains(t, w.skep("wait", "p").stderr, "2. confirm: no items, so no agent ran")
}

func TestAnExpressionThatFailsOnOneItemFailsOnlyThat(t *testing.T) {
	for name, each := range map[string]struct{ fault, said string }{
		"by an error":     {"tonumber", "select fails on it: "},
		"by never ending": {"until(false; .)", "it ran for over 5s"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, staged)
			stages := strings.Replace(threeStages, ".output", `.output | if . == "fault1" then `+each.fault+` else . end`, 1)
			ended := result[client.Pipeline](w, w.pipeline(3, stages), 3)
			assert.Equal(t, "find completed 3+0, confirm partial_failure 2+1, report completed 1+0", outline(ended))
			failure := ended.Stages[1].Failures[0]
			assert.Equal(t, "item1 p.find.1", failure.Item+" "+string(failure.AgentID))
			assert.Contains(t, failure.Error, each.said)
			assert.Contains(t, ended.Output, `In stage confirm, 1 item failed: "item1".`)
		})
	}
}

func TestABudgetThatRunsOutInTheSecondStageIsRaised(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if itemOf(r) == "confirm" {
			hold(r, release)
		}
		return staged(r)
	})
	one := result[client.Swarm](w, w.swarm(1), 0).TokensUsed
	inTurn := strings.Replace(threeStages, "template: confirm", "concurrency: 1\n    template: confirm", 1)
	running := w.pipeline(4, inTurn, "--budget-tokens", fmt.Sprint(one*11/2))
	w.untilRequests(1 + 4 + 1)
	w.ok("wait", "p.find")
	close(release)
	ended := result[client.Pipeline](w, running, 1)
	assert.Equal(t, "find completed 4+0, confirm aborted 2+1, report aborted 0+0", outline(ended))
	assert.Contains(t, w.skep("wait", "p").stderr, "To go on: skep resume p --budget-tokens MORE")

	ended = result[client.Pipeline](w, w.start("resume", "p", "--json", "--budget-tokens", fmt.Sprint(one*20)), 0)
	assert.Equal(t, "find completed 4+0, confirm completed 4+0, report completed 1+0", outline(ended))
	assert.NotContains(t, ended.Output, "missing")
	assert.Equal(t, 1+4+4+1, w.model.Count())
}

func TestAStageThatPassesItsCapPausesThePipeline(t *testing.T) {
	w := newWorld(t, staged)
	capped := strings.Replace(threeStages, "select: .output", "select: .output + (\"a\", \"b\", \"c\")\n    max_items: 2", 1)
	ended := result[client.Pipeline](w, w.pipeline(1, capped), 1)
	assert.Equal(t, client.Paused, ended.Status)
	assert.Equal(t, "find completed 1+0, confirm paused 0+0, report paused 0+0", outline(ended))
	assert.Contains(t, ended.Error, "stage confirm has passed its cap of 2 items")
	assert.Contains(t, w.skep("resume", "p").stderr, "To go on: skep resume p --max-items MORE")
	assert.Contains(t, w.skep("resume", "p", "--max-items", "1").stderr, "--max-items 1 has no effect")
	assert.Equal(t, 1, w.model.Count())

	raised := w.skep("resume", "p", "--max-items", "3")
	require.Zero(t, raised.code, raised.stderr)
	assert.NotContains(t, raised.stderr, "no effect")
	assert.Equal(t, client.Paused, result[client.Pipeline](w, w.pipeline(2, capped, "--amend"), 1).Status)
	ended = result[client.Pipeline](w, w.pipeline(2, strings.Replace(capped, "max_items: 2", "max_items: 6", 1), "--amend"), 0)
	assert.Equal(t, "find completed 2+0, confirm completed 6+0, report completed 1+0", outline(ended))
	assert.Equal(t, 2+6+2, w.model.Count())
}

func TestAPilotTriesEveryStageAndProjectsTheRest(t *testing.T) {
	w := newWorld(t, staged)
	split := strings.Replace(threeStages, "select: .output", `select: .output + ("a", "b")`, 1)
	pilot := result[client.Pipeline](w, w.pipeline(10, split, "--limit", "2"), 0)
	assert.Equal(t, "find completed 2+0, confirm completed 2+0, report completed 1+0", outline(pilot))
	assert.Contains(t, pilot.Output, "\"real0a\",\n\"real0b\"\n]")
	assert.Contains(t, pilot.Output, "In stage find, a pilot left out 8 items. In stage confirm, a pilot left out 2 items.")
	assert.Equal(t, 8+18+1, pilot.Projection.Agents)
	assert.Contains(t, w.skep("wait", "p").stderr, "To run them: skep resume p --all")

	whole := result[client.Pipeline](w, w.start("resume", "p", "--all", "--json"), 0)
	assert.Equal(t, 5+pilot.Projection.Agents, w.model.Count())
	assert.InEpsilon(t, whole.TokensUsed-pilot.TokensUsed, pilot.Projection.Tokens.Likely, 0.1)
	assert.Nil(t, whole.Projection)
}

func TestTheCommandForTheItemsRunsOnceUnlessItFailsOrIsAmended(t *testing.T) {
	w := newWorld(t, staged)
	w.mayCut(1)
	w.write("p.yaml", `items: {command: "echo $$ >> ran; `+gate("go")+`; cat list"}`+threeStages)
	start := func(flags ...string) *process {
		return w.start(append([]string{"pipeline", "p.yaml", "--id", "p", "--json"}, flags...)...)
	}
	assert.Contains(t, start("--dry-run").wait().stdout, "a dry run does not run it")
	assert.Zero(t, w.client().EnginePID())

	running := start()
	w.processIn("ran")
	w.killEngine()
	w.write("go", "")
	ended := result[client.Pipeline](w, running, 1)
	assert.Equal(t, client.Failed, ended.Status)
	assert.Contains(t, ended.Error, "cat: list: No such file")

	w.write("list", "item0\r\n")
	result[client.Pipeline](w, w.start("resume", "p", "--json"), 0)
	w.write("list", "item0\nitem1\n")
	assert.NotContains(t, result[client.Pipeline](w, start(), 0).Output, "real1")
	assert.Contains(t, result[client.Pipeline](w, start("--amend"), 0).Output, "real1")
	assert.Len(t, strings.Fields(w.read("ran")), 3)
}

func example(t *testing.T, name string) string {
	path, err := filepath.Abs("../examples/" + name)
	require.NoError(t, err)
	return path
}

func TestTheAuditExample(t *testing.T) {
	var judged atomic.Int32
	w := newWorld(t, func(r *request) reply {
		const findings = `{"findings": [{"file": "go.mod", "title": "shared", "severity": "high"},
			{"file": "%[1]s", "title": "minor", "severity": "low"}, {"file": "%[1]s", "title": "own", "severity": "medium"}]}`
		switch prompt := r.Prompt(); {
		case strings.HasPrefix(prompt, "Read the Go package"):
			return say(findings, strings.Trim(strings.Fields(prompt)[4], ","))
		case strings.Contains(prompt, "this fault: shared"):
			return say(`{"real": %t, "reason": "seen"}`, judged.Add(1) > 1)
		case strings.Contains(prompt, "this fault: own"):
			return say(`{"real": %t, "reason": "seen"}`, strings.Contains(prompt, "example/lib"))
		}
		return say("%s", r.Prompt())
	})
	w.mayRepeat(3 * 2) // Voters are asked in the same words.
	w.write("go.mod", "module example\n")
	w.write("main.go", "package main\n")
	w.write("lib/lib.go", "package lib\n")
	ended := result[client.Pipeline](w, w.start("pipeline", example(t, "audit.yaml"), "--json"), 0)
	assert.Equal(t, "find completed 2+0, confirm completed 9+0, report completed 1+0", outline(ended))
	assert.Contains(t, ended.Output, `[
{"file":"go.mod","reason":"seen","severity":"high","title":"shared"},
{"file":"example/lib","reason":"seen","severity":"medium","title":"own"}
]`)
	confirm := ended.Stages[1]
	assert.Equal(t, []int{3, 1, 2, 1}, []int{confirm.Items, confirm.Merged, confirm.Votes.Unanimous, confirm.Votes.Majority})
	assert.Equal(t, "true 2", fmt.Sprintf("%s %d", confirm.Votes.Splits[0].Votes[0].Value, confirm.Votes.Splits[0].Votes[0].Count))
}

func TestTheMigrationExample(t *testing.T) {
	const old = "package a\n\nimport \"io/ioutil\"\n\nvar _ = ioutil.Discard\n"
	w := newWorld(t, func(r *request) reply {
		switch words := strings.Fields(r.Prompt()); {
		case words[0] == "In":
			file := strings.Trim(words[1], ",")
			return steps(sh("sed -i.old 's,io/ioutil,io,; s,ioutil,io,' "+file+" && rm "+file+".old"), say("It uses io."))(r)
		case words[0] == "Review" && r.Step() == 0:
			_, command, _ := strings.Cut(strings.Split(r.Prompt(), "\n")[0], "): ")
			return sh(command)
		case words[0] == "Review":
			return say(`{"approved": %t, "reason": "read"}`, strings.Contains(r.Last(), "+var _ = io.Discard"))
		}
		return say("%s", r.Prompt())
	})
	w.write("a/a.go", old)
	w.write("b/b.go", old)
	w.repository()
	got := w.skep("pipeline", example(t, "migration.yaml"), "--id", "p", "--permission", "auto")
	require.Zero(t, got.code, got.stderr)
	assert.Contains(t, got.stdout, `{"approved":true,"author":"p.migrate.1","file":"b/b.go","reason":"read"}`)
	assert.Contains(t, got.stderr, "skep review p.migrate, skep merge p.migrate")
	assert.Equal(t, old, w.read("a/a.go"))

	w.ok("review", "p.migrate.1", "--reject")
	w.ok("merge", "p.migrate")
	assert.Contains(t, w.read("a/a.go"), "= io.Discard")
	assert.Equal(t, old, w.read("b/b.go"))
	calls := w.model.Count()
	w.ok("resume", "p")
	assert.Equal(t, calls, w.model.Count(), "a merge makes no result obsolete")
}

func TestAStageWithVotesIsMergedOnlyAsAPersonChooses(t *testing.T) {
	w := newWorld(t, steps(sh(`touch "$(basename "$PWD")"`), say("done")))
	w.write("file", "")
	w.repository()
	stages := "\nstages: [{name: edit, template: 'edit {{item}}', worktree: true, votes: 2, vote_on: .output}]"
	result[client.Pipeline](w, w.pipeline(1, stages, "--permission", "auto"), 0)
	assert.Contains(t, w.skep("merge", "p.edit").stderr, "some may have been outvoted")
	w.ok("merge", "p.edit", "--only", "p.edit.1")
	assert.Equal(t, []bool{false, true}, []bool{w.exists("p.edit.0"), w.exists("p.edit.1")})
	assert.Contains(t, w.skep("resume", "p", "Try harder.").stderr, "the instruction has no effect")
}

func TestTheTriageExample(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if itemOf(r) == "Write" {
			return say("%d tickets", strings.Count(r.Prompt(), `"ticket"`))
		} else if strings.Contains(strings.ToLower(r.Prompt()), "invoice") {
			return say(`{"team": "billing", "urgency": "soon"}`)
		}
		return say(`{"team": "platform", "urgency": "now"}`)
	})
	assert.Equal(t, "## billing\n\n2 tickets\n\n## platform\n\n3 tickets\n",
		w.ok("pipeline", example(t, "triage.yaml"), "--out", "digests.csv"))
	assert.Regexp(t, `^team,index,item,agent_id,status,output,.*\nbilling,0,.*,2 tickets,.*\nplatform,1,.*,3 tickets,.*\n$`,
		w.read("digests.csv"))
}
