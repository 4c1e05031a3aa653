package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/skeptype"
)

var refuse = fail(http.StatusBadRequest, "not today")

func TestAnAgentHasItsOwnContextAndTools(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		switch r.Prompt() {
		case "look":
			return steps(use("write_file", args{"path": "no", "content": "x"}))(r)
		case "change":
			return steps(use("write_file", args{"path": "yes", "content": "x"}), say("changed"))(r)
		}
		return steps(use("agent", args{"prompt": "look", "subagent_type": "EXPLORE", "model": "small"}).
			And("agent", args{"prompt": "change", "subagent_type": "GeneralPurpose"}))(r)
	})
	w.write("AGENTS.md", "House rules.")
	w.ok("run", "--session", "s", "--permission", "yolo", "a private thought")

	explorer, coder := w.asked("look")[0], w.asked("change")[0]
	assert.Equal(t, []string{"read_file", "glob", "grep", "bash", "fetch_url", "todo"}, explorer.ToolNames())
	assert.Subset(t, coder.ToolNames(), []string{"write_file", "edit_file", "bash"})
	for _, forbidden := range []string{"agent", "agent_swarm", "task_list", "cron_create"} {
		assert.NotContains(t, coder.ToolNames(), forbidden)
	}
	assert.Equal(t, []string{"small", "scripted"}, []string{explorer.Model, coder.Model})
	assert.Contains(t, coder.Messages[0].Content, "House rules.")
	assert.NotContains(t, string(coder.Body), "a private thought")

	results := w.lastRequest().Results()
	assert.Contains(t, parse[client.Agent](t, results[0]).Output, `Error: you have no tool "write_file"`)
	agent := parse[client.Agent](t, results[1])
	assert.Equal(t, status[client.Agent](w, "s.a2"), agent)
	assert.Equal(t, []string{"changed", "call_1", "write_file", "yes", "yes"},
		[]string{
			agent.Output, agent.ParentToolCallID, agent.ToolCalls[0].Name, agent.ToolCalls[0].Summary,
			agent.FilesChanged[0],
		})
	assert.False(t, w.exists("no"))
	w.runs("SkepSession = 's' AND SkepAgentType = 'explore'", 1)
}

func TestAnAgentTimesOutAndItsCommandEnds(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "item0" {
			hold(r, nil)
		}
		return sh("echo $$ > pid; sleep 9999")
	})
	w.mayCut(1)
	swarm := result[client.Swarm](w, w.swarm(2, "--permission", "yolo", "--timeout", "2s"), 1)
	assert.Equal(t, []client.Status{client.TimedOut, client.TimedOut}, statuses(swarm))
	assert.Equal(t, skeptype.Summary{Failed: 2}, swarm.Summary)
	assert.False(t, w.processIn("pid").Alive())
}

func TestAbortAllThenResume(t *testing.T) {
	var mended atomic.Bool
	fail := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		switch {
		case mended.Load() || r.Prompt() == "item0":
			return say("done")
		case r.Prompt() == "item1":
			hold(r, fail)
			return refuse
		}
		return sh("echo $$ > pid; sleep 9999")
	})
	running := w.swarm(5, "--concurrency", "2", "--on-error", "abort_all", "--permission", "yolo")
	command := w.processIn("pid")
	close(fail)
	swarm := result[client.Swarm](w, running, 1)
	assert.Equal(t, client.Aborted, swarm.Status)
	assert.Equal(t, []client.Status{client.Completed, client.Failed, client.Aborted, client.Aborted, client.Aborted},
		statuses(swarm))
	assert.Equal(t, []bool{true, false}, []bool{swarm.Agents[2].Started, swarm.Agents[3].Started})
	assert.Contains(t, swarm.ResumeHint, "skep resume s")
	assert.False(t, command.Alive())

	mended.Store(true)
	w.killEngine()
	assert.Equal(t, "done\n", w.ok("resume", "s.4"), "one that never started just starts")
	swarm = result[client.Swarm](w, w.start("resume", "s", "--json"), 0)
	assert.Equal(t, skeptype.Summary{Completed: 5}, swarm.Summary)
	for item, requests := range map[string]int{"item0": 1, "item1": 2, "item2": 2, "item3": 1, "item4": 1} {
		assert.Len(t, w.asked(item), requests, item)
	}
	assert.Equal(t, []string{"item4"}, w.asked("item4")[0].From("user"))
	resumed := w.asked("item2")[1]
	assert.Contains(t, resumed.Results()[0], "interrupted")
	assert.Contains(t, resumed.Last(), "go on")
}

func TestTheModelResumesAgentsBesideNewOnes(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.IsLead():
			return steps(
				use("agent_swarm", args{
					"prompt_template": "do {{item}}", "items": []string{"good", "bad {{item}}"},
					"subagent_type": "plan",
				}),
				reply{
					Calls: []standin.Call{
						{
							Name:      "agent_swarm",
							Arguments: `{"resume_agent_ids":{"s.s1.1":"try harder","s.s1.0":"again"},"prompt_template":"do {{item}}","items":[7]}`,
						},
					},
				},
				use("agent", args{"resume_agent_id": "s.s1.1", "prompt": "once more"}),
			)(r)
		case r.Last() == "do bad {{item}}":
			return refuse
		}
		return say("%s", strings.Split(r.Last(), "\n")[0])
	})
	w.yolo()
	results := w.lastRequest().Results()
	first, second, third := parse[client.Swarm](t, results[0]), parse[client.Swarm](t, results[1]),
		parse[client.Agent](t, results[2])
	assert.Equal(t, client.PartialFailure, first.Status)
	assert.Equal(t, "HTTP 400: not today", first.Agents[1].Error)
	assert.Equal(t, "call_0", status[client.Swarm](w, first.SwarmID).Agents[1].ParentToolCallID)

	var rows []string
	for i, agent := range second.Agents {
		whole := status[client.Swarm](w, second.SwarmID).Agents[i]
		agent.Index, agent.Type = whole.Index, whole.Type // The model is told neither.
		rows = append(rows, fmt.Sprint(agent.Index, "|", agent.AgentID, "|", agent.Type, "|", agent.Item, "|",
			agent.Resumed, "|", agent.Output))
	}
	assert.Equal(t, []string{"0|s.s1.1|plan|bad {{item}}|true|try harder", "1|s.s1.0|plan|good|true|again",
		"2|s.s2.2|coder|7|false|do 7"}, rows)
	assert.Equal(t, "once more", third.Output)
	assert.Len(t, w.asked("do bad {{item}}")[2].From("user"), 3)
}

func TestATerminatedAgentResumesWithItsConversation(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "item1" {
			return say("fine")
		}
		return steps(sh("echo one >> log; echo remembered"), sh("echo $$ > pid; sleep 9999"), say("finished"))(r)
	})
	running := w.swarm(2, "--permission", "yolo")
	command := w.processIn("pid")
	assert.Contains(t, w.skep("resume", "s.0").stderr, "still running")
	w.terminate("s.0")
	assert.Equal(t, []client.Status{client.Aborted, client.Completed}, statuses(result[client.Swarm](w, running, 3)))
	require.NoError(t, command.Wait(w.ctx))

	w.killEngine()
	assert.Equal(t, "finished\n", w.ok("resume", "s.0"))
	assert.Equal(t, "remembered\n", w.lastRequest().Results()[0])
	assert.Contains(t, w.lastRequest().Results()[1], "interrupted")
	assert.Equal(t, "one\n", w.read("log"))
	assert.Equal(t, client.Completed, status[client.Swarm](w, "s").Status)
}

func TestBadSwarmsAreRefusedBeforeAnythingStarts(t *testing.T) {
	swarm := func(more args) reply {
		all := args{"prompt_template": "{{item}}", "items": []string{"a", "b"}}
		for name, value := range more {
			all[name] = value
		}
		return use("agent_swarm", all)
	}
	cases := []struct {
		reply reply
		want  string
	}{
		{swarm(args{"prompt_template": "no place"}), "has no {{item}}"},
		{swarm(args{"items": []string{"a"}}), "at least 2"},
		{swarm(args{"items": items(129)}), "at most 128"},
		{swarm(args{"items": []string{"a", " "}}), "index 1 is empty"},
		{swarm(args{"tasks": []args{{"prompt": "c"}}}), "not both"},
		{swarm(args{"resume_agent_ids": []string{"s.0"}}), "another session"},
		{swarm(args{"resume_agent_ids": 3}), "list of ids"},
		{swarm(nil).And("agent_swarm", args{"tasks": []args{{"prompt": "c"}, {"prompt": "d"}}}), "only call"},
		{swarm(nil).And("write_file", args{"path": "x", "content": "x"}), "only call"},
	}
	w := newWorld(t, func(r *request) reply {
		if r.IsLead() && r.Step() < len(cases) {
			return cases[r.Step()].reply
		}
		return say("ok")
	})
	w.swarm(1).wait()
	w.ok("run", "--permission", "yolo", "go")
	results := w.lastRequest().Results()
	for _, refused := range cases {
		for range refused.reply.Calls {
			assert.Regexp(t, `^Error: `, results[0])
			assert.Contains(t, results[0], refused.want)
			results = results[1:]
		}
	}
	assert.Len(t, w.model.Requests(), 1+len(cases)+1)
	assert.False(t, w.exists("x"))
}

func TestItemsAsPeopleSaveThem(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return say("<%s>", r.Prompt()) })
	w.mayRepeat(6)
	utf16 := "\xff\xfea\x00\r\x00\n\x00\xe9\x00\r\x00\n\x00"
	for _, content := range []string{"a\né", "\uFEFFa\r\n\r\n é \r\n", "a\ré\r", utf16} {
		assert.Equal(t, "## a\n\n<a>\n\n## é\n\n<é>\n",
			w.startWith(content, "swarm", "--template", "{{item}}", "--items", "-").wait().stdout, "%q", content)
	}
	assert.Equal(t, client.Completed, result[client.Swarm](w, w.swarm(0), 0).Status)
	assert.Contains(t, w.swarm(1).wait().stderr, "taken")
}

func TestAResumeCanGiveMoreTimeAndSparesARemovedAgent(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Prompt() == "item1" && r.Step() == 0 {
			return sh("sleep 9999")
		}
		if r.Prompt() == "item1" && r.Step() == 1 {
			return sh("sleep 4")
		}
		return say("done")
	})
	result[client.Swarm](w, w.swarm(2, "--permission", "yolo", "--timeout", "3s"), 3)
	w.ok("rm", "s.0")
	swarm := result[client.Swarm](w, w.start("resume", "s", "--timeout", "1h", "--json"), 0)
	assert.Equal(t, []string{"(removed)", "done"}, []string{swarm.Agents[0].Output, swarm.Agents[1].Output})
	assert.Len(t, w.asked("item0"), 1)

	w.ok("resume", "s.1", "--model", "other")
	assert.Equal(t, []string{"other", "scripted"}, []string{
		w.lastRequest().Model, status[client.Session](w, "s.session").Model,
	})
}
