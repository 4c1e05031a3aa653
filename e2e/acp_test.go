//go:build slow

package e2e

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

// editor drives "skep acp" through the official TypeScript SDK.
type editor struct {
	*world
	input   io.WriteCloser
	close   func()
	session string

	mu    sync.Mutex
	heard []heard
}

// heard is an update, a permission request, or the answer to a method.
type heard struct {
	line   string
	Method string
	Error  string
	Result json.RawMessage
	Asks   json.RawMessage
	Update struct {
		Kind    string `json:"sessionUpdate"`
		Content json.RawMessage
	}
}

func (w *world) editor(flags ...string) *editor {
	node := exec.CommandContext(w.ctx, "node", slices.Concat([]string{w.peer("editor.js"), binary, "acp"}, flags)...)
	var complaints strings.Builder
	node.Dir, node.Env, node.Stderr = w.TempDir(), w.env, &complaints
	input, inErr := node.StdinPipe()
	output, outErr := node.StdoutPipe()
	require.NoError(w, errors.Join(inErr, outErr, node.Start()))
	e := &editor{world: w, input: input}
	var listening sync.WaitGroup
	listening.Go(func() { e.listen(output) })
	e.close = sync.OnceFunc(func() {
		_ = input.Close()
		listening.Wait()
		assert.NoError(w, node.Wait())
		assert.NotContains(w, complaints.String(), "rror", "the SDK complains of a message that does not fit its schema")
	})
	w.Cleanup(e.close)
	assert.Contains(w, e.call("initialize", args{"protocolVersion": 1}), `"loadSession":true`)
	return e
}

func (e *editor) listen(output io.Reader) {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		next := heard{line: lines.Text()}
		assert.NoError(e, json.Unmarshal(lines.Bytes(), &next))
		e.mu.Lock()
		e.heard = append(e.heard, next)
		e.mu.Unlock()
	}
}

func (e *editor) all(matches func(heard) bool) []heard {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.heard), func(h heard) bool { return !matches(h) })
}

// send returns a function that waits for the answer, which is a result or an error's message.
func (e *editor) send(method string, params args) (answer func() string) {
	isAnswer := func(h heard) bool { return h.Method == method }
	before := len(e.all(isAnswer))
	if e.session != "" {
		params["sessionId"] = e.session
	}
	require.NoError(e, json.NewEncoder(e.input).Encode(args{"method": method, "params": params}))
	return func() string {
		e.until(method+" is answered", func() bool { return len(e.all(isAnswer)) > before })
		return string(e.all(isAnswer)[before].Result) + e.all(isAnswer)[before].Error
	}
}

func (e *editor) call(method string, params args) string { return e.send(method, params)() }

func (e *editor) open(servers ...args) {
	opened := e.call("session/new", args{"cwd": e.dir, "mcpServers": append([]args{}, servers...)})
	e.session = parse[struct{ SessionID string }](e, opened).SessionID
}

func (e *editor) say(words string, more ...args) (answer func() string) {
	return e.send("session/prompt", args{"prompt": append([]args{{"type": "text", "text": words}}, more...)})
}

// pick waits for the nth permission request, answers it, and returns it.
func (e *editor) pick(nth int, kind string) string {
	asks := func(h heard) bool { return h.Asks != nil }
	e.until("it is asked", func() bool { return len(e.all(asks)) >= nth })
	require.NoError(e, json.NewEncoder(e.input).Encode(args{"pick": kind}))
	return string(e.all(asks)[nth-1].Asks)
}

// updates has those of a kind, a line for each.
func (e *editor) updates(kind string) (lines string) {
	for _, h := range e.all(func(h heard) bool { return h.Update.Kind == kind }) {
		lines += h.line + "\n"
	}
	return lines
}

func (e *editor) untilUpdate(kind, part string) {
	e.Helper()
	e.until(kind+" has "+part, func() bool { return strings.Contains(e.updates(kind), part) })
}

// chunks joins the text of the updates of a kind.
func (e *editor) chunks(kind string) (joined string) {
	for _, h := range e.all(func(h heard) bool { return h.Update.Kind == kind }) {
		joined += parse[struct{ Text string }](e, string(h.Update.Content)).Text
	}
	return joined
}

const endTurn = `{"stopReason":"end_turn"}`

func TestAnEditorSeesAndAnswersATurn(t *testing.T) {
	planning := use("todo", args{"todos": []args{{"title": "Mend it", "status": "in_progress"}}})
	planning.Reasoning, planning.Text = "Let me think.", "I will mend the greeting. "
	w := newWorld(t, steps(planning, use("edit_file", args{"path": "a.txt", "old_string": "helo", "new_string": "hello"}),
		sh("touch denied"), use("mcp__my_docs__find", args{}), say("It is mended now.")))
	w.write("a.txt", "helo\n")
	w.write(".claude/commands/mend.md", "---\ndescription: Mends a file.\n---\nMend $ARGUMENTS.")
	e := w.editor()
	e.open(args{"type": "http", "name": "my docs", "url": w.serve(remoteTool("find", `{"type": "object"}`)), "headers": []args{}})
	e.untilUpdate("available_commands_update", "Mends a file.")
	assert.Equal(t, "session/new", e.all(func(heard) bool { return true })[1].Method, "no update comes before the thread's id")
	assert.Contains(t, e.call("session/set_config_option", args{"configId": "model", "value": "other"}), `"currentValue":"other"`)

	answer := e.say("/mend", args{"type": "resource", "resource": args{"uri": "file://" + w.dir + "/a.txt", "text": "unsaved"}},
		args{"type": "image", "mimeType": "image/png", "data": base64.StdEncoding.EncodeToString([]byte(screenshot(t)))})
	assert.Contains(t, e.pick(1, "allow_once"), `"newText":"hello"`)
	assert.Contains(t, e.pick(2, "reject_once"), "touch denied")
	e.pick(3, "allow_always")
	require.Equal(t, endTurn, answer())

	assert.Equal(t, "I will mend the greeting. It is mended now.", e.chunks("agent_message_chunk"))
	assert.Greater(t, strings.Count(e.updates("agent_message_chunk"), "\n"), 2, "it came in pieces")
	assert.Equal(t, "Let me think.", e.chunks("agent_thought_chunk"))
	assert.Empty(t, e.updates("user_message_chunk"))
	assert.Contains(t, e.updates("plan"), `"status":"in_progress"`)
	for _, part := range []string{`"type":"diff"`, `"path":"` + w.dir + `/a.txt"`, `"oldText":"helo"`, `"newText":"hello"`} {
		assert.Contains(t, e.updates("tool_call"), part)
	}
	assert.Regexp(t, `(?s)the person denied this call.*found \{\}`, e.updates("tool_call_update"))
	assert.Contains(t, e.updates("usage_update"), `"size":`)
	assert.Equal(t, []any{"hello\n", false}, []any{w.read("a.txt"), w.exists("denied")})
	first := w.model.Requests()[0]
	assert.Equal(t, []any{"other", 1}, []any{first.Model, first.Images})
	assert.Regexp(t, `(?s)unsaved.*Mend @/.*/a\.txt\.`, strings.Join(first.From("user"), "\n"))
}

func TestAnEditorChangesTheModeAndCancels(t *testing.T) {
	w := newWorld(t, byPrompt(map[string][]reply{
		"plan": {use("exit_plan_mode", args{"plan": "Sleep."}), sh("echo $$ > pid; sleep 9999")}, "fail": {fail(400, "no such model")},
	}))
	e := w.editor()
	e.open()
	assert.Contains(t, e.call("session/set_mode", args{"modeId": "wild"}), "unknown permission mode")
	e.call("session/set_mode", args{"modeId": "plan"})
	assert.Empty(t, parse[[]client.Session](t, w.ok("ls", "--json")), "a thread with no prompt is not stored")
	answer := e.say("plan it")
	assert.Contains(t, e.pick(1, "allow_always"), "Sleep.")
	e.untilUpdate("current_mode_update", `"auto"`)
	sleeping := w.processIn("pid")
	e.send("session/cancel", args{})
	assert.Equal(t, `{"stopReason":"cancelled"}`, answer())
	assert.False(t, sleeping.Alive())
	assert.Contains(t, e.updates("tool_call_update"), "interrupted")
	assert.Equal(t, endTurn, e.say("hello")())
	assert.Equal(t, client.ModeAuto, status[client.Session](w, client.ID(e.session)).Permission)
	assert.Contains(t, e.say("fail")(), "no such model")
}

func TestASwarmGoesOnWhileTheEditorIsClosed(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		switch {
		case r.IsLead():
			return steps(use("agent_swarm", args{"prompt_template": "{{item}}", "items": items(3)}), say("All three are done."))(r)
		case r.Prompt() == "item0":
			return say("quick")
		}
		return steps(sh("echo ran >> ran; " + gate(r.Prompt())))(r)
	})
	first := w.editor("--permission", "auto")
	first.open()
	first.say("go")
	first.untilUpdate("tool_call_update", "1 of 3 completed")
	w.until("both commands run", func() bool { return w.linesOf("ran") == 2 })
	first.close()
	w.killEngine()
	w.write("item1", "")

	load := func() *editor {
		e := w.editor()
		assert.Contains(t, e.call("session/list", args{"cwd": w.dir}), first.session)
		e.session = first.session
		assert.Contains(t, e.call("session/load", args{"cwd": w.dir, "mcpServers": []args{}}), `"currentModeId":"auto"`)
		assert.Equal(t, "go", e.chunks("user_message_chunk"))
		return e
	}
	second := load()
	second.untilUpdate("tool_call_update", "2 of 3 completed")
	second.close()
	w.write("item2", "")
	w.ok("wait", first.session)
	third := load()
	assert.Equal(t, "All three are done.", third.chunks("agent_message_chunk"))
	assert.Contains(t, third.updates("tool_call_update"), `"status":"completed"`)
	assert.Equal(t, 2, w.linesOf("ran"))
}

func TestASubagentsRequestWaitsForTheEditorToComeBack(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if r.IsLead() {
			return steps(use("agent", args{"prompt": "write"}), say("Written."))(r)
		}
		return steps(use("write_file", args{"path": "new", "content": "x"}))(r)
	})
	first := w.editor("--allow", "agent")
	first.open()
	first.say("go")
	w.untilAsked(1)
	first.close()
	second := w.editor()
	second.session = first.session
	second.call("session/resume", args{"cwd": w.dir})
	assert.Contains(t, second.pick(1, "allow_once"), first.session+".a1: write_file new")
	second.until("the turn ends", func() bool { return second.chunks("agent_message_chunk") == "Written." })
	assert.Empty(t, second.updates("user_message_chunk"), "a resume replays nothing")
	assert.Equal(t, "x", w.read("new"))
}

func TestAcpxRunsATurn(t *testing.T) {
	w := newWorld(t, steps(use("write_file", args{"path": "new", "content": "x"}), say("It is written.")))
	acpx := exec.CommandContext(w.ctx, "node", w.peer("node_modules/.bin/acpx"), "--agent", binary+" acp", "--approve-all", "exec", "hello")
	got := w.launch(acpx, "").wait()
	require.Zero(t, got.code, got)
	assert.Contains(t, got.stdout, "It is written.")
	assert.Equal(t, "x", w.read("new"))
}

func TestACancelAlsoEndsAPromptThatWasWaitingItsTurn(t *testing.T) {
	w := newWorld(t, byPrompt(map[string][]reply{"go": {sh("echo $$ > pid; sleep 9999")}, "next": {sh("sleep 9999")}}))
	w.mayCut(1)
	w.detach()
	w.processIn("pid")
	e := w.editor()
	e.session = "s"
	e.call("session/load", args{"cwd": w.dir, "mcpServers": []args{}})
	answer, c := e.say("next"), w.client()
	w.until("the prompt waits", func() bool {
		said, _ := c.Conversation(w.ctx, "s", client.Conversation{})
		return len(said.Unread) == 1
	})
	e.send("session/cancel", args{})
	assert.Equal(t, `{"stopReason":"cancelled"}`, answer())
	w.untilClosed("s")
}
