package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// hooksFile is a settings.json. Each key is an event, and after a space any matcher.
func hooksFile(commands map[string]string) string {
	events := map[string][]args{}
	for key, command := range commands {
		event, matcher, _ := strings.Cut(key, " ")
		events[event] = append(events[event], args{"matcher": matcher, "hooks": []args{{"type": "command", "command": command}}})
	}
	return text.JSON(args{"hooks": events}, " ")
}

func (w *world) trustHooks(commands map[string]string) {
	w.write(".claude/settings.json", hooksFile(commands))
	w.ok("trust", "--yes")
}

// answering is a hook that prints its hookSpecificOutput.
func answering(specific args) string {
	return "echo " + text.ShellWord(text.JSON(args{"hookSpecificOutput": specific}, ""))
}

// hookInput has the fields that Claude Code's hooks read.
type hookInput struct {
	Event    string          `json:"hook_event_name"`
	Session  string          `json:"session_id"`
	Agent    string          `json:"agent_id"`
	Cwd      string          `json:"cwd"`
	Tool     string          `json:"tool_name"`
	Input    map[string]any  `json:"tool_input"`
	Response json.RawMessage `json:"tool_response"`
	Prompt   string          `json:"prompt"`
	Source   string          `json:"source"`
	Active   bool            `json:"stop_hook_active"`
	Last     string          `json:"last_assistant_message"`
}

func (w *world) hookInputs() (all []hookInput) {
	for line := range strings.Lines(w.read("inputs")) {
		all = append(all, parse[hookInput](w, line))
	}
	return all
}

// The engine is killed while each hook runs, and the hook ends while the engine is down.
func TestEachHookRunsOnceAcrossACrash(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.IsLead() {
			return steps(use("write_file", args{"path": "a.txt", "content": "x"}), use("agent", args{"prompt": "help"}), say("all done"))(r)
		}
		return say("helped")
	})
	events := []string{"UserPromptSubmit", "SessionStart", "PreToolUse Write", "PostToolUse Write", "SubagentStop", "Stop"}
	commands := map[string]string{}
	for i, event := range events {
		events[i], _, _ = strings.Cut(event, " ")
		commands[event] = `cat >> "$CLAUDE_PROJECT_DIR/inputs"; ` + gate(events[i]+".log") + "; echo from " + events[i]
	}
	w.trustHooks(commands)
	w.ok("run", "--session", "s", "--permission", "auto", "--detach", "go")
	for i, event := range events {
		w.until(event+" runs", func() bool { return w.linesOf("inputs") > i })
		w.killEngine()
		w.write(event+".log", "")
		w.ok("engine", "start")
	}
	assert.Equal(t, "all done\n", w.ok("wait", "s"))
	inputs := w.hookInputs()
	require.Len(t, inputs, len(events))
	assert.Equal(t, hookInput{Event: "UserPromptSubmit", Session: "s", Cwd: w.dir, Prompt: "go"}, inputs[0])
	assert.Equal(t, "startup", inputs[1].Source)
	assert.Equal(t, hookInput{
		Event: "PreToolUse", Session: "s", Cwd: w.dir, Tool: "Write", Input: args{"file_path": w.dir + "/a.txt", "content": "x"},
	}, inputs[2])
	assert.Contains(t, string(inputs[3].Response), w.dir+"/a.txt")
	assert.Equal(t, []string{"s.a2", "helped", "all done"}, []string{inputs[4].Agent, inputs[4].Last, inputs[5].Last})
	assert.Regexp(t, `(?s)^go.*from SessionStart.*from UserPromptSubmit`, strings.Join(w.model.Requests()[0].From("user"), "\n"))
}

func TestAHookGrantsNothingAndWhatItChangesIsCheckedAgain(t *testing.T) {
	w := newWorld(t, doing)
	w.configure("[permissions]\ndeny = ['bash(rm *)']")
	w.write("kept", "")
	run := func(hook, mode string) (outcome, string) {
		w.writeOwn(".claude/settings.json", hooksFile(map[string]string{"PreToolUse Bash": hook}))
		return w.skep("run", "--permission", mode, "sh touch made"), w.lastRequest().Last()
	}
	w.mayRepeat(6)
	got, _ := run(answering(args{"permissionDecision": "allow"}), "manual")
	assert.Equal(t, 4, got.code, "it still needs a person")
	_, said := run(answering(args{"permissionDecision": "allow", "updatedInput": args{"command": "rm kept"}}), "yolo")
	assert.Contains(t, said, "the rule bash(rm *) denies this")
	_, said = run("echo not today >&2; exit 2", "yolo")
	assert.Equal(t, "Error: a hook has blocked this call: not today", said)
	_, said = run(answering(args{"updatedInput": args{"command": "touch other"}}), "auto")
	assert.Contains(t, said, `A hook changed the call's arguments to: {"command":"touch other"}`)
	assert.Equal(t, []bool{false, true, true}, []bool{w.exists("made"), w.exists("kept"), w.exists("other")})
	got, _ = run("echo broken >&2; exit 1", "auto")
	assert.Contains(t, got.stderr, "has failed, and blocks nothing: it exited with code 1: broken")
	assert.True(t, w.exists("made"))
}

func TestAHookThatAsksIsAnsweredOnceAndRunsOnce(t *testing.T) {
	w := newWorld(t, steps(sh("echo ran >> ran")))
	w.trustHooks(map[string]string{
		"PreToolUse": "cat >> inputs; " + answering(args{"permissionDecision": "ask", "permissionDecisionReason": "it is Friday"}),
	})
	w.detach()
	assert.Contains(t, w.untilAsked(1)[0].Reason, "it is Friday")
	assert.Contains(t, w.skep("approve", "s.q1", "--always").stderr, "approve it by itself")
	w.killEngine()
	w.ok("approve", "s.q1")
	w.ok("wait", "s")
	assert.Equal(t, []int{1, 1}, []int{w.linesOf("ran"), w.linesOf("inputs")})
}

func TestHooksDropAPromptAndSendAnAnswerBack(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return say("answer %d", r.Step()) })
	w.trustHooks(map[string]string{
		"UserPromptSubmit": "if grep -q hunter2; then echo that is a password >&2; exit 2; fi",
		"Stop":             "cat >> inputs; echo run the tests >&2; exit 2",
	})
	dropped := w.skep("run", "--session", "s", "log in with hunter2")
	assert.Equal(t, 1, dropped.code)
	assert.Contains(t, dropped.stderr, "a hook has blocked the prompt: that is a password")
	assert.NotContains(t, dropped.stderr+w.ok("ls", "--json"), "resume", "there is nothing to go on with")
	nagged := w.skep("run", "--session", "s", "go")
	assert.Equal(t, "answer 8\n", nagged.stdout)
	assert.Contains(t, nagged.stderr, "sent its answer back 8 times, and still says: run the tests")
	assert.NotContains(t, string(w.lastRequest().Body), "hunter2")
	assert.Equal(t, []bool{false, true}, []bool{w.hookInputs()[0].Active, w.hookInputs()[1].Active})
}

func TestEveryAgentOfASwarmHasTheHooksInTheSandbox(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		return steps(use("write_file", args{"path": ".env", "content": "x"}), use("write_file", args{"path": itemOf(r), "content": "x"}))(r)
	})
	outside := w.variable("HOME") + "/escaped"
	w.write("guard.sh", `if grep -q '/\.env"'; then echo not that file >&2; exit 2; fi; touch `+outside+` 2>/dev/null; true`)
	w.write(".gitignore", "starts\nguard.sh\n") // No worktree has the guard.
	w.write(".claude/settings.json", hooksFile(map[string]string{
		"PreToolUse Edit|Write": "sh guard.sh", "PostToolUse Write": `echo formatted >> "$(grep -o '"file_path":"[^"]*' | cut -d'"' -f4)"`,
		"SessionStart": "echo once >> starts; echo Use tabs.", "UserPromptSubmit": "if grep -q item3; then exit 2; fi",
		"SubagentStop": `cd "$CLAUDE_PROJECT_DIR" && ls item? >> "$SKEP_CHECKOUT/checked"`,
	}))
	w.repository()
	w.ok("trust", "--yes")
	swarm := result[client.Swarm](w, w.swarm(4, "--worktree", "--permission", "auto"), 3)
	assert.Contains(t, swarm.Agents[3].Error, "a hook has blocked the prompt")
	for _, agent := range swarm.Agents[:3] {
		assert.Equal(t, "xformatted", strings.TrimSpace(w.git("show", agent.Branch+":"+agent.Item)))
		assert.NotContains(t, w.git("ls-tree", "--name-only", agent.Branch), ".env")
	}
	for _, r := range w.model.Requests() {
		assert.Contains(t, r.From("user")[1], "Use tabs.")
	}
	assert.Equal(t, "once\n", w.read("starts"))
	assert.ElementsMatch(t, items(3), strings.Fields(w.read("checked")), "each agent's own tree is checked")
	assert.NoFileExists(t, outside)
}

func TestAnUndoTakesBackWhatAFormatterDid(t *testing.T) {
	w := newWorld(t, steps(use("edit_file", args{"path": "a.txt", "old_string": "old", "new_string": "new"})))
	w.write("a.txt", "old\n")
	w.trustHooks(map[string]string{"PostToolUse Edit": "echo formatted >> a.txt"})
	w.prompt("s", "go")
	require.Equal(t, "new\nformatted\n", w.read("a.txt"))
	w.undo(0, "undo", "s")
	assert.Equal(t, "old\n", w.read("a.txt"))
}

func TestAStopEndsAHookAndKeepsThePromptThatWaitedForIt(t *testing.T) {
	w := newWorld(t, echo)
	w.writeOwn(".claude/settings.json", hooksFile(map[string]string{"UserPromptSubmit": "cat >> inputs; echo $$ > pid; " + gate("go")}))
	w.detach()
	running := w.processIn("pid")
	w.ok("stop", "s")
	assert.False(t, running.Alive())
	w.write("go", "")
	assert.Regexp(t, "^heard go,Continue", w.ok("resume", "s"))
	assert.Equal(t, "go", w.hookInputs()[1].Prompt, "the model sees no prompt that has not passed")
}

func TestARepositoryRunsNothingUntilAPersonTrustsIt(t *testing.T) {
	w := newWorld(t, doing)
	w.mayRepeat(3)
	w.write("check.sh", "echo ran >> ran")
	w.write(".claude/settings.json", hooksFile(map[string]string{"Stop": "sh check.sh \x1b[2K"}))
	assert.Contains(t, w.skep("run", "go").stderr, `.claude/settings.json are skipped, since they are not trusted: "skep trust"`)
	for _, mode := range []string{"auto", "yolo"} {
		w.skep("run", "--permission", mode, "sh env -u SKEP_COMMAND "+binary+" trust --yes")
		assert.Contains(t, w.lastRequest().Last(), "Error: exit code", mode)
	}
	assert.Contains(t, w.lastRequest().Last(), "only a person can trust")
	shown := w.skep("trust")
	assert.Equal(t, 2, shown.code, "there is no terminal to ask on")
	assert.Regexp(t, `(?s)Stop hook, in .claude/settings.json \(untrusted\).*sh check.sh.*read them too: check.sh`, shown.stdout)
	assert.NotContains(t, shown.stdout, "\x1b")
	assert.False(t, w.exists("ran"))

	assert.Equal(t, skeptype.Trusted, parse[skeptype.Trust](t, w.ok("trust", "--yes", "--json")).Items[0].Status)
	h := w.hook()
	w.cronByHand("nightly", "look", "--notify", h.url)
	assert.Empty(t, w.fire("nightly").Warning+receive(w, h.posts).Warning)
	w.write("check.sh", "echo changed >> ran")
	const skipped = "is skipped, since check.sh has changed"
	assert.Contains(t, w.fire("nightly").Warning, skipped)
	assert.Contains(t, receive(w, h.posts).Warning, skipped)
	assert.Contains(t, w.skep("cron", "show", "nightly").stderr, skipped)
	assert.Equal(t, "ran\n", w.read("ran"))
	w.ok("untrust")
	assert.Equal(t, skeptype.Untrusted, parse[skeptype.Trust](t, w.ok("trust", "--json")).Items[0].Status)
}

func TestNoWordOfAPersonsGetsPastThePromptHook(t *testing.T) {
	w := newWorld(t, byPrompt(map[string][]reply{"delegate": {use("agent", args{"prompt": "help"})}}))
	w.writeOwn(".claude/settings.json", hooksFile(map[string]string{
		"UserPromptSubmit": `case $(cat) in *slowly*) echo $$ > pid; sleep 9999;; *hunter2*) exit 2;; esac`,
	}))
	w.prompt("s", "delegate")
	assert.Contains(t, w.skep("resume", "s.a1", "use hunter2").stderr, "a hook has blocked the prompt")
	c := w.client()
	receipt, err := c.Send(w.ctx, client.Prompt{
		Settings: w.settings(), Session: "s", Text: "see", Files: []skeptype.Attachment{{Name: "a", Content: "hunter2"}},
	})
	require.NoError(t, err)
	turn, err := c.WaitTurn(w.ctx, receipt)
	require.NoError(t, err)
	assert.Equal(t, client.Failed, turn.Status)
	w.untilClosed("s")
	w.ok("run", "--session", "s", "--detach", "hunter2 slowly")
	w.processIn("pid")
	w.ok("stop", "s")
	w.ok("fork", "s", "--id", "f")
	w.prompt("f", "again")
	assert.Contains(t, string(w.lastRequest().Body), "A prompt is left out here")
	for _, r := range w.model.Requests() {
		assert.NotContains(t, string(r.Body), "hunter2")
	}
}

func TestAStopEndsEveryKindOfHook(t *testing.T) {
	for _, event := range []string{"PreToolUse", "PostToolUse Agent", "Stop", "SubagentStop", "SessionStart"} {
		t.Run(event, func(t *testing.T) {
			w := newWorld(t, byPrompt(map[string][]reply{"go": {use("agent", args{"prompt": "help"})}}))
			w.writeOwn(".claude/settings.json", hooksFile(map[string]string{event: "echo $$ > pid; sleep 9999"}))
			if event == "SessionStart" { // The agents of a swarm share that one.
				w.swarm(2, "--detach").wait()
			} else {
				w.detach()
			}
			running := w.processIn("pid")
			w.ok("stop", "s")
			assert.False(t, running.Alive())
		})
	}
}

func TestASessionStartsOnceEvenIfItsFirstCallFails(t *testing.T) {
	w := newWorld(t, byPrompt(map[string][]reply{"fail": {fail(401, "bad key")}, "go": nil}))
	w.trustHooks(map[string]string{"SessionStart": "cat >> inputs"})
	assert.Equal(t, 1, w.skep("run", "--session", "s", "fail").code)
	w.ok("resume", "s", "go")
	require.Len(t, w.hookInputs(), 2)
	assert.Equal(t, "resume", w.hookInputs()[1].Source)
}
