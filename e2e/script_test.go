package e2e

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

func TestRunHoldsAnAnswerToASchemaAndACommand(t *testing.T) {
	w := newWorld(t, byPrompt(map[string][]reply{
		"fix":  {say("no JSON"), say(`{"risk":"low"}`), sh("touch green"), say("```json\n{\"risk\":\"high\"}\n```")},
		"idle": {say("a"), say("b"), say("c"), say("d"), sh("touch blue")},
	}))
	w.write("schema", `{"type":"object","required":["risk"]}`)
	fixed := parse[client.Turn](t, w.prompt("s", "fix", "--json", "--schema", "schema", "--verify", "test -e green"))
	assert.JSONEq(t, `{"risk":"high"}`, string(*fixed.Data))
	assert.Contains(t, string(w.model.Requests()[0].Body), "test -e green")

	failed := result[client.Turn](w, w.start("run", "-c", "--json", "--verify", "test -e blue", "idle"), 1)
	assert.Equal(t, client.ID("s"), failed.SessionID)
	assert.Contains(t, failed.Error, "test -e blue")
	assert.Nil(t, failed.Data)
	w.ok("resume", "s")
	assert.True(t, w.exists("blue"), "a resume is held to the same command")
}

func TestRunsTimeoutEndsItsCommandsAndCountsNoWaitForAPerson(t *testing.T) {
	w := newWorld(t, byPrompt(map[string][]reply{
		"hang": {use("bash", background("echo $$ > task; sleep 9999")), sh("echo $$ > pid; sleep 9999")},
		"ask":  {sh("touch asked")},
	}))
	w.ok("run", "--session", "asks", "--detach", "--timeout", "10s", "ask")
	waiting := w.untilAsked(1)[0]
	running := w.start("run", "--session", "s", "--permission", "yolo", "--json", "--timeout", "12s", "hang")
	command, task := w.processIn("pid"), w.processIn("task")
	ended := result[client.Turn](w, running, 1)
	assert.Equal(t, client.TimedOut, ended.Status)
	assert.False(t, command.Alive() || task.Alive())
	w.mayCut(1)
	assert.Contains(t, w.skep("resume", "s", "--timeout", "2s", "hang again").stderr, "timed out after 2s")

	w.ok("approve", string(waiting.ApprovalID))
	assert.Equal(t, "done\n", w.ok("wait", "asks"), "it has waited for longer than its timeout")
}

func TestAStopKeepsTheTextThatHadArrived(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.Last() == "go" {
			return reply{Text: "The first half", Cut: true, Hangs: true}
		}
		return say("done")
	})
	w.mayCut(1)
	var arrived atomic.Int64
	defer w.client().Watch("s", func(event client.Event) {
		if event.Type == skeptype.EventText {
			arrived.Add(int64(len(event.Text)))
		}
	})()
	w.detach()
	w.until("the text has arrived", func() bool { return arrived.Load() == int64(len("The first half")) })
	w.ok("stop", "s")
	assert.Contains(t, w.ok("log", "s"), "The first half\n\n[interrupted]")
	w.prompt("s", "go on")
	assert.Contains(t, string(w.lastRequest().Body), "The first half")
}

func TestLsSearchesTitlesAndConversations(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return say("The answer to %d is Zebra%[1]d.", len(r.Last())) })
	w.prompt("a", "Giraffe")
	w.prompt("b", "x")
	w.prompt("b", "an okapi")
	found := func(text string) (ids []client.ID) {
		for _, s := range parse[[]client.Session](t, w.ok("ls", "--json", "--search", text)) {
			ids = append(ids, s.SessionID)
		}
		return ids
	}
	assert.Equal(t, [][]client.ID{{"a"}, {"b"}, {"b", "a"}, {"a"}, nil},
		[][]client.ID{found("giraffe"), found("OKAPI"), found("zebra"), found("zebra7"), found("lion")})
	w.ok("undo", "b")
	assert.Empty(t, found("okapi"))
}

func TestUsageErrorsAreJSONAndTyposReachNoModel(t *testing.T) {
	w := newWorld(t, echo)
	w.write("empty", "")
	for line, cause := range map[string]string{
		"stauts s --json":                      `did you mean "skep status"?`,
		"stauts s --failed --json":             `did you mean "skep status"?`,
		"cron lsit --json":                     `did you mean "skep cron list"?`,
		"run --nope --json go":                 "unknown flag: --nope",
		"--json undo":                          "give one id",
		"run --json --verify= go":              "--verify is empty",
		"undo nothing --json":                  "nothing has the id",
		"run -c --json go":                     "has no session yet",
		"run --json --schema empty go":         "schema",
		"run --json --verify ( go":             "the command to verify with is not valid",
		"run --json --goal --schema empty go":  "add --verify",
		"run --json -c --session s go":         "[continue session]",
		"undo s --keep-files --turns 0 --json": "1 or more",
	} {
		got := result[struct {
			Error    string
			ExitCode int `json:"exit_code"`
		}](w, w.start(strings.Fields(line)...), 2)
		assert.Contains(t, got.Error, cause, line)
		assert.Equal(t, 2, got.ExitCode)
	}
	assert.Empty(t, w.skep("stauts").stdout)
	assert.Zero(t, w.model.Count())
}
