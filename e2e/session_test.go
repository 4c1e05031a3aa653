package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/skeptype"
)

func echo(r *request) reply { return say("heard %s", strings.Join(r.From("user"), ",")) }

func TestATurnReportsItsAnswerAndItsTokens(t *testing.T) {
	w := newWorld(t, echo)
	turn := result[client.Turn](w, w.start("run", "--session", "s", "--json", "one"), 0)
	assert.Equal(t, client.Turn{SessionID: "s", Status: client.Completed, Output: "heard one",
		TokensUsed: turn.TokensUsed, Usage: turn.Usage, DurationMS: turn.DurationMS}, turn)
	assert.Positive(t, turn.TokensUsed)
	assert.Equal(t, turn.TokensUsed, turn.Usage.InputTokens+turn.Usage.OutputTokens)
}

func TestASessionGoesOnAfterAKillHoweverItIsPrompted(t *testing.T) {
	w := newWorld(t, echo)
	w.ok("run", "--session", "s", "one")
	w.killEngine()
	assert.Equal(t, "heard one,two\n", w.startWith("two\n", "run", "--session", "s", "-").wait().stdout)
	assert.Equal(t, "s\n", w.ok("run", "--session", "s", "--detach", "three"))
	assert.Equal(t, "heard one,two,three\n", w.ok("wait", "s"))
	assert.Len(t, parse[[]client.Message](t, w.ok("log", "s", "--json")), 6)
	assert.Contains(t, w.ok("log", "s", "-f"), "> two\n\nheard one,two\n")
}

func TestTheSystemPromptDescribesTheProjectAndNeverChanges(t *testing.T) {
	w := newWorld(t, echo)
	w.write("AGENTS.md", "\uFEFFUse tabs.\r\n")
	w.write("src/main.go", "")
	w.ok("run", "--session", "s", "one")
	w.write("new.txt", "")
	w.killEngine()
	w.ok("run", "--session", "s", "two")
	requests := w.model.Requests()
	for _, part := range []string{w.dir, "Use tabs.", "src/ main.go", "Today is"} {
		assert.Contains(t, requests[0].Messages[0].Content, part)
	}
	assert.Equal(t, requests[0].Messages, requests[1].Messages[:2])
	assert.Equal(t, requests[0].Tools, requests[1].Tools)
}

func TestASessionIsListedWithItsSettings(t *testing.T) {
	w := newWorld(t, echo)
	w.ok("run", "--permission", "auto", "one")
	w.until("it is idle", func() bool { return strings.Contains(w.ok("ls", "--json"), `"status":"idle"`) })
	listed := parse[[]client.Session](t, w.ok("ls", "--json"))
	require.Len(t, listed, 1)
	assert.Equal(t, w.dir, listed[0].Cwd)
	assert.Equal(t, "scripted", listed[0].Model)
	assert.Equal(t, client.ModeAuto, listed[0].Permission)
	assert.Equal(t, skeptype.SwarmOff, listed[0].SwarmMode)
}

func TestARemovedSessionLeavesNothingAndFreesItsID(t *testing.T) {
	w := newWorld(t, echo)
	w.ok("run", "--session", "s", "one")
	w.ok("rm", "s")
	assert.Equal(t, "[]\n", w.ok("ls", "--json"))
	assert.NoDirExists(t, filepath.Join(w.home.Store(), "s"))
	assert.NoDirExists(t, w.home.Host("s"))
	assert.Equal(t, 2, w.skep("status", "s").code)
	assert.Equal(t, "heard anew\n", w.ok("run", "--session", "s", "anew"))
}

func TestMessagesArriveOnceAsASessionGoesIdle(t *testing.T) {
	w := newWorld(t, func(*request) reply { return say("ok") })
	a, b := w.client(), w.client()
	send := func(c *client.Client, text string) client.Receipt {
		receipt, err := c.Send(w.ctx, client.Prompt{
			Settings: w.settings(), Session: "s", Text: text, MessageID: client.MessageID(text),
		})
		assert.NoError(t, err)
		return receipt
	}
	var want []string
	for round := range 15 {
		opener, once, twice := fmt.Sprint("opener", round), fmt.Sprint("once", round), fmt.Sprint("twice", round)
		want = append(want, opener, once, twice)
		send(a, opener)
		w.until("the model has answered", func() bool {
			return len(w.model.Requests()) > 0 && w.lastRequest().Last() == opener
		})
		var senders sync.WaitGroup
		senders.Go(func() { send(a, once) })
		senders.Go(func() { send(b, twice); send(b, twice) })
		senders.Wait()
		ended, err := b.Wait(w.ctx, send(b, opener)) // and one again, from a run that has closed
		require.NoError(t, err)
		assert.Equal(t, "ok", ended.Turn.Output)
	}
	assert.ElementsMatch(t, want, w.lastRequest().From("user"))
}

func TestEachSenderGetsItsOwnAnswer(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply { hold(r, release); return say("re %s", r.Last()) })
	first := w.start("run", "--session", "s", "one")
	w.untilRequests(1)
	w.ok("run", "--session", "s", "--detach", "two")
	close(release)
	assert.Equal(t, "re one\n", first.wait().stdout)
	assert.Equal(t, "re two\n", w.ok("wait", "s"))
}

func TestInterruptDuringTheSecondOfThreeCalls(t *testing.T) {
	w := newWorld(t,
		steps(sh("echo first").And("bash", args{"command": "echo so far; echo $$ > pid; sleep 9999"}).And("bash", args{
			"command": "touch third",
		})))
	running := w.start("run", "--session", "s", "--permission", "yolo", "go")
	command := w.processIn("pid")
	require.NoError(t, running.Process.Signal(os.Interrupt))
	assert.Equal(t, 130, running.wait().code)
	assert.Contains(t, running.wait().stderr, "skep resume s")
	assert.False(t, command.Alive())

	assert.Equal(t, "next\n", w.ok("run", "--session", "s", "next"))
	results := w.lastRequest().Results()
	require.Len(t, results, 3)
	assert.Equal(t, "first\n", results[0])
	assert.Regexp(t, `^Error: the command was interrupted.*\nso far$`, results[1])
	assert.Contains(t, results[2], "Error: not run")
	assert.False(t, w.exists("third"))
}

func TestInterruptDuringReasoning(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Last() == "think" {
			return reply{Reasoning: "Let me see", Until: r}
		}
		return echo(r)
	})
	w.mayCut(1)
	reasoning := make(chan struct{})
	defer w.client().Watch("s", func(event client.Event) {
		if event.Text == "Let me see" {
			close(reasoning)
		}
	})()
	running := w.start("run", "--session", "s", "--json", "think")
	<-reasoning
	w.ok("stop", "s")
	assert.Equal(t, client.Aborted, result[client.Turn](w, running, 1).Status)
	<-w.lastRequest().Done()

	assert.Equal(t, "heard think,next\n", w.ok("run", "--session", "s", "next"))
	assert.Zero(t, w.lastRequest().Step())
}

func TestStoppingASessionEndsItsAgentsCommands(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		switch r.Prompt() {
		case "quick":
			return say("quick result")
		case "slow":
			return sh("setsid sleep 9999 & echo $! > daemon; echo $$ > pid; sleep 9999")
		}
		return steps(use("agent_swarm", args{"tasks": []args{{"prompt": "quick"}, {"prompt": "slow"}}}))(r)
	})
	w.ok("run", "--session", "s", "--permission", "yolo", "--swarm", "--detach", "go")
	command, daemon := w.processIn("pid"), w.processIn("daemon")
	w.until("the sibling is done", func() bool { return status[client.Swarm](w, "s.s1").Summary.Completed == 1 })
	assert.Equal(t, skeptype.SwarmTask, status[client.Session](w, "s").SwarmMode)

	w.ok("stop", "s")
	assert.False(t, command.Alive())
	assert.False(t, daemon.Alive())

	assert.Equal(t, "next\n", w.ok("run", "--session", "s", "next"))
	swarm := parse[client.Swarm](t, w.lastRequest().Results()[0])
	assert.Equal(t, client.Aborted, swarm.Status)
	assert.Equal(t, []client.Status{client.Completed, client.Aborted}, statuses(swarm))
	assert.Equal(t, "quick result", swarm.Agents[0].Output)
	assert.Contains(t, w.lastRequest().Prompt(), "Swarm mode is on")
}

func TestATerminatedSessionLeavesNothingRunningAndGoesOn(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.IsLead() {
			return steps(sh("echo once >> log; echo done").And("agent", args{"prompt": "sub"}))(r)
		}
		return sh("echo $$ > pid; sleep 9999")
	})
	running := w.start("run", "--session", "s", "--permission", "yolo", "--json", "go")
	command := w.processIn("pid")
	w.ok("run", "--session", "s", "--detach", "unread")
	w.terminate("s")
	assert.Equal(t, client.Aborted, result[client.Turn](w, running, 1).Status)
	require.NoError(t, command.Wait(w.ctx))

	w.ok("run", "--session", "s", "next")
	last := w.lastRequest()
	assert.Equal(t, []string{"go", "unread", "next"}, last.From("user"))
	assert.Equal(t, "done\n", last.Results()[0])
	agent := parse[client.Agent](t, last.Results()[1])
	assert.Equal(t, []string{"s.a2", "aborted"}, []string{string(agent.AgentID), string(agent.Status)})
	assert.Equal(t, "once\n", w.read("log"))
}

func TestEventsAreJSONLines(t *testing.T) {
	w := newWorld(t, steps(use("todo", args{"todos": []args{{"title": "Look", "status": "in_progress"}}}),
		say("a streamed answer")))
	var types []string
	streamed := ""
	for line := range strings.Lines(w.ok("run", "--events", "go")) {
		event := parse[client.Event](t, line)
		types = append(types, string(event.Type))
		if event.Type == "text" {
			streamed += event.Text
		}
	}
	assert.Equal(t, []string{"step", "reply", "tool_call", "tool_result", "step", "text", "reply", "turn_ended",
		"result"}, slices.Compact(types))
	assert.Equal(t, "a streamed answer", streamed)
}

func TestWrongUsageExitsWith2AndStartsNothing(t *testing.T) {
	w := newWorld(t, nil)
	w.write("twice", "a\n\nb\n a \n")
	w.write("latin1", "ok\ncaf\xe9\n")
	w.write("fine", "a\n")
	for command, want := range map[string]string{
		"frobnicate":                      "unknown command",
		"engine frobnicate":               "unknown command",
		"run":                             "requires at least 1 arg",
		"run -":                           "the prompt is empty",
		"run --permission root x":         "plan, manual, auto or yolo",
		"run --session ../x x":            "cannot be an id",
		"run -C nowhere x":                "no such folder",
		"run --detach --ephemeral x":      "none of the others",
		"wait nobody":                     "nothing has the id",
		"rm ..":                           "nothing has the id",
		"resume nobody.s1.0":              "nothing has the id",
		"swarm --template {{item}}":       `[items from] is required`,
		"swarm --template x --items fine": "no {{item}}",
		"swarm --template {{item}} --items missing":           "no such file",
		"swarm --template {{item}} --items twice":             "lines 1 and 4",
		"swarm --template {{item}} --items latin1":            "line 2, is not UTF-8",
		"swarm --template {{item}} --items fine --type x":     "unknown agent type",
		"swarm --template {{item}} --items fine --on-error x": "continue or abort_all",
	} {
		got := w.skep(strings.Fields(command)...)
		assert.Equal(t, 2, got.code, command)
		assert.Contains(t, got.stderr, want, command)
	}
	w.env = w.env[len(w.model.Env()):]
	assert.Contains(t, w.skep("run", "x").stderr, "export MOONSHOT_API_KEY=")
	assert.NoDirExists(t, w.home.Store())
	assert.NoFileExists(t, engine.LogFile(w.home))
}
