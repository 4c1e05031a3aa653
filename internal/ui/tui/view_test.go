package tui

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// recorder is a backend that records the changes that it is asked for. Any other call would panic.
type recorder struct {
	Backend
	refusal error
	changes []client.Settings
	prompts []client.Prompt
	stopped []client.ID
	undos   []client.UndoOptions
	skills  []skeptype.Skill
}

func (r *recorder) Skills(client.Settings) ([]skeptype.Skill, error) { return r.skills, nil }

func (*recorder) Subscribe(client.ID, func(client.Event), ...skeptype.Topic) Subscription {
	return quietSubscription{}
}

type quietSubscription struct{}

func (quietSubscription) Sync(context.Context) error { return nil }
func (quietSubscription) Close()                     {}

func (*recorder) EnginePID() int { return 1 }

func (*recorder) Preview(client.ID, client.Settings) (client.Session, error) {
	return client.Session{
		Status: client.Idle, Cwd: "/project", Model: "kimi/some-model", Permission: client.ModeManual,
		SwarmMode: client.SwarmOff, ContextWindow: 128_000,
	}, nil
}

func (r *recorder) Configure(_ context.Context, _ client.ID, settings client.Settings) error {
	r.changes = append(r.changes, settings)
	return r.refusal
}

func (r *recorder) Send(_ context.Context, prompt client.Prompt) (client.Receipt, error) {
	r.prompts = append(r.prompts, prompt)
	return client.Receipt{}, r.refusal
}

func (r *recorder) Stop(_ context.Context, id client.ID) error {
	r.stopped = append(r.stopped, id)
	return r.refusal
}

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func newTestModel(t *testing.T) (*model, *recorder) {
	backend := &recorder{}
	m, err := newModel(t.Context(), backend, Options{})
	require.NoError(t, err)
	m.id, m.now = "s", noon
	return m, backend
}

// press types a text, in which \r is Enter, \t Tab and \x1b Esc, and waits for the actions that it causes.
func (m *model) press(keys string) {
	for _, r := range keys {
		key := tea.KeyPressMsg{Code: r}
		if r >= ' ' {
			key.Text = string(r)
		}
		m.pressKey(key)
	}
}

func (m *model) pressKey(key tea.KeyPressMsg) {
	before := m.lastAction
	if _, cmd := m.Update(key); m.lastAction != before {
		m.await(cmd)
	}
}

// await runs a command, and gives the loop its result.
func (m *model) await(cmd tea.Cmd) {
	result := cmd()
	if batch, isBatch := result.(tea.BatchMsg); isBatch {
		for _, each := range batch {
			m.await(each)
		}
		return
	}
	m.Update(result)
}

func (m *model) shown() string {
	lines, _ := m.frame()
	for i, line := range lines {
		lines[i] = strings.TrimRight(ansi.Strip(line), " ")
	}
	return strings.Join(lines, "\n") + "\n"
}

func chatting(m *model) {
	call := func(name, summary, arguments string) skeptype.ToolCall {
		return skeptype.ToolCall{Name: name, Summary: summary, Arguments: arguments}
	}
	m.Session.Status, m.Tasks = client.Running, []client.Task{
		{TaskID: "s.t9", Name: "go test ./...", Status: client.Running},
	}
	m.Session.Usage.InputTokens = 48_200
	m.Conversation = client.Conversation{InTurn: true, Context: 16_000, Unread: []string{"and the docs"},
		Messages: []client.Message{
			{Role: skeptype.RoleUser, Content: "修复登录测试 🐝 " + strings.Repeat("很长的句子", 9)},
			{Role: skeptype.RoleAssistant, Reasoning: "Look at the clock.",
				Content: "The **token** is a `List<T>`, or <none>.", ToolCalls: []skeptype.ToolCall{
					call("todo", "1 of 2 done",
						`{"todos":[{"title":"Find it","status":"done"},{"title":"Fix it","status":"in_progress"}]}`),
					call("edit_file", "auth.go",
						`{"old_string":"if late {\n\treturn nil\n}","new_string":"if late {\n\treturn errLate\n}"}`),
					call("bash", "go test", "{}"),
				}},
			{Role: skeptype.RoleTool}, {Role: skeptype.RoleTool}, {
				Role: skeptype.RoleTool, IsError: true, Content: "Error: exit code 1\n\x1b[31mFAIL\n3\n4\n5\n6",
			},
		}}
	m.stream = stream{began: noon, text: []byte("One test is left:\n\n- `TestExpiry`")}
}

func swarming(m *model) {
	m.Conversation.InTurn = true
	m.Session.Status, m.Session.SwarmMode, m.Conversation.Messages = client.Running, client.SwarmTask, []client.Message{
		{Role: skeptype.RoleUser, Content: "Review each package"},
	}
	m.Swarm = &client.Swarm{
		SwarmID: "s.s1", Description: "Review", Status: client.Running, DurationMS: 250_000,
		Summary: skeptype.Summary{Completed: 1, Failed: 1},
	}
	for i, agent := range []client.Agent{
		{Status: client.Completed, Output: "No faults 👍"}, {Status: client.Failed, Error: "HTTP 400: no"},
		{Status: client.Running, Action: "grep: TODO", ActiveAt: noon}, {
			Status: client.Running, Action: "bash: make", ActiveAt: noon.Add(-200 * time.Second),
		},
		{
			Status: client.Waiting, WaitCause: skeptype.WaitRateLimit,
			Wait: skeptype.Wait{Text: "the end of a rate limit"},
		},
		{Status: client.Waiting, WaitCause: skeptype.WaitApproval, Wait: skeptype.Wait{Text: "approval"}},
		{Status: client.Queued},
	} {
		agent.AgentID, agent.DurationMS, agent.TokensUsed = wire.MemberID("s.s1", i), int64(240_000-i*30_000), 12_345
		m.Swarm.Agents = append(m.Swarm.Agents, client.SwarmAgent{Item: fmt.Sprint("internal/包", i), Agent: agent})
	}
}

func runningPipeline(m *model) {
	swarming(m)
	m.Swarm, m.Pipeline = nil, &client.Pipeline{
		PipelineID: "s.p1", Description: "An audit", Status: client.Running, DurationMS: 250_000, Stages: []skeptype.Stage{
			{Name: "find", SwarmID: "s.p1.find", Status: client.PartialFailure, Summary: skeptype.Summary{Completed: 38, Failed: 2}},
			{Name: "confirm", SwarmID: "s.p1.confirm", Status: client.Running, Summary: skeptype.Summary{Completed: 30}, Running: 16, Queued: 44},
			{Name: "report", SwarmID: "s.p1.report", Status: client.Queued},
		},
	}
}

func asks(approval client.Approval) func(*model) {
	return func(m *model) {
		swarming(m)
		m.Approvals = []client.Approval{approval}
		m.syncApprovalDialog()
	}
}

func opens(command string) func(*model) {
	return func(m *model) {
		chatting(m)
		swarming(m)
		m.press(command + "\r")
	}
}

var scenes = map[string]func(*model){
	"new":      func(m *model) { m.press("/s") },
	"chat":     chatting,
	"swarm":    swarming,
	"pipeline": runningPipeline,
	"stages": func(m *model) {
		runningPipeline(m)
		m.press("\t")
	},
	"agents":          opens("/agents"),
	"tasks":           opens("/tasks"),
	"help":            opens("/help"),
	"undo":            offersUndo,
	"goal":            pursuing,
	"models":          picksAModel,
	"swarm-in-manual": func(m *model) { m.press("/swarm Review each package\r") },
	"approval": asks(client.Approval{ApprovalID: "s.s1.5.q1", AgentID: "s.s1.5", Kind: skeptype.AskCall,
		Tool: "edit_file", Reason: "permission mode manual asks before changing a file",
		Always: "changing files in the workspace",
		Detail: "--- a.go\n+++ a.go\n@@ -1 +1 @@\n-old\n" + strings.Repeat("+new\n", 30)}),
	"question": asks(client.Approval{
		ApprovalID: "s.q1", AgentID: "s", Kind: skeptype.AskQuestion, Detail: "Which one?",
		Options: []string{"red", "蓝色"},
	}),
	"plan": asks(client.Approval{
		ApprovalID: "s.q1", AgentID: "s", Kind: skeptype.AskPlan, Detail: "1. Read\n2. Write",
	}),
}

func TestTheViews(t *testing.T) {
	for name, scene := range scenes {
		m, _ := newTestModel(t)
		scene(m)
		var got string
		for _, size := range []tea.WindowSizeMsg{{Width: 80, Height: 24}, {Width: 200, Height: 60}} {
			m.Update(size)
			got += m.shown()
		}
		path := filepath.Join("testdata", name+".golden")
		if *update {
			require.NoError(t, disk.Write(path, []byte(got)))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), got, name)
	}
}

func TestAFrameFitsAnyTerminalOnLightAndDark(t *testing.T) {
	for name, scene := range scenes {
		m, _ := newTestModel(t)
		scene(m)
		for i, size := range []tea.WindowSizeMsg{
			{Width: 20, Height: 8}, {Width: 41, Height: 13}, {Width: 79, Height: 24}, {Width: 200, Height: 60},
		} {
			m.Update(size)
			m.theme = &theme{dark: i%2 == 0, unfolded: i > 1}
			lines, _ := m.frame()
			assert.Len(t, lines, size.Height, name)
			for _, line := range lines {
				assert.LessOrEqual(t, ansi.StringWidth(line), size.Width, name)
				assert.NotContains(t, line, "\n", name)
			}
		}
	}
}

func TestEscapesAreShownAndNotObeyed(t *testing.T) {
	for _, escape := range []string{
		"\x1b[2J", "&#27;[2J", "&#x1b;[2J", "&amp;#27;[2J", "\u009b2J", "`&#27;[2J`", "[a](&#27;[2J)",
	} {
		m, _ := newTestModel(t)
		m.Session.Title, m.Session.Model, m.notice.text = escape, escape, escape
		m.Conversation.Messages = []client.Message{
			{Role: skeptype.RoleUser, Content: escape}, {
				Role: skeptype.RoleAssistant, Content: escape, Reasoning: escape,
			},
		}
		m.theme.unfolded = true
		view := m.View()
		assert.NotRegexp(t, "\x1b\\[2J|\u009b", view.Content+view.WindowTitle, "%q", escape)
	}
}

func TestScrollingHoldsItsPlaceAsTheChatGrows(t *testing.T) {
	var scroller transcript
	numbers := func(count int) blocks {
		return blocks{count, func(i int) []string { return []string{fmt.Sprint(i), ""} }}
	}
	assert.Equal(t, []string{"8", "", "9", ""}, scroller.view(numbers(10), 4))
	scroller.scroll("pgup")
	assert.Equal(t, []string{"7", "", "8", ""}, scroller.view(numbers(10), 4))
	assert.Equal(t, []string{"7", "", "8", ""}, scroller.view(numbers(20), 4))
	scroller.scroll("end")
	assert.Equal(t, []string{"19", "", "20", ""}, scroller.view(numbers(21), 4))
}

func TestCancellingASwarmChangesNothingAndKeepsThePrompt(t *testing.T) {
	m, backend := newTestModel(t)
	m.press("/swarm do it\r\x1b")
	assert.Contains(t, m.shown(), "› /swarm do it")
	assert.Zero(t, len(backend.prompts)+len(backend.changes))
	m.press("\ra")
	assert.Equal(t, []client.Prompt{{Session: "s", Text: "do it", Swarm: true,
		Settings: client.Settings{Permission: client.ModeAuto}}}, backend.prompts)
}

func TestTheKeyThatAllowsOnceDropsNoSandbox(t *testing.T) {
	for _, dialog := range []string{"/swarm on", "/permission"} {
		m, backend := newTestModel(t)
		m.press(dialog + "\ry")
		assert.Empty(t, backend.changes, dialog)
		assert.NotNil(t, m.dialog, dialog)
	}
}

func TestTheFooterHasTheCostAndWhereThereIsRoomTheHitRate(t *testing.T) {
	m, _ := newTestModel(t)
	m.Session.Usage = skeptype.Usage{
		InputTokens: 1000, CachedTokens: 900, PricedTokens: 1000, Cost: 1.25, Currency: skeptype.USD,
	}
	m.width = 80
	assert.Contains(t, m.shown(), "cost $1.25")
	m.width = roomForBill
	assert.Regexp(t, `90% cached.*cost \$1\.25`, m.shown())
}

func TestWarningsAreShownAndCounted(t *testing.T) {
	m, _ := newTestModel(t)
	warn := func(text string) string {
		m.feed.events = []client.Event{{Type: skeptype.EventWarning, ID: "s.a1", Text: text}}
		m.onTick(noon)
		return m.shown()
	}
	assert.Contains(t, warn("one was replaced"), "Warning: one was replaced")
	assert.Regexp(t, "2 warnings.*two was replaced", warn("two was replaced"))
}

func TestAFailedChangeShowsTheErrorAndTheOldState(t *testing.T) {
	m, backend := newTestModel(t)
	backend.refusal = errors.New("the disk is full")
	m.press("/swarm on\r!")
	assert.Equal(t, []client.Settings{{SwarmMode: client.SwarmManual, Permission: client.ModeYolo}}, backend.changes)
	assert.Regexp(t, "(?s)✗ the disk is full.*manual · swarm off", m.shown())
}

func TestAListTakesKeysBeforeItsFirstReadingOrSaysThatItIsReading(t *testing.T) {
	m, backend := newTestModel(t)
	chatting(m)
	swarming(m)
	m.press("/tasks\rs\x1b\tjjs\x1b")
	assert.Equal(t, []client.ID{"s.t9", wire.MemberID("s.s1", 1)}, backend.stopped)
	m.press("/sessions\r")
	assert.Contains(t, m.shown(), "Reading…")
}

func TestAPasteArrivesAsItWas(t *testing.T) {
	m, backend := newTestModel(t)
	m.press("fix ")
	m.Update(tea.PasteMsg{Content: "all:\r\tmake\r"})
	assert.Contains(t, m.shown(), "› fix [paste 1: 2 lines]")
	m.press("\r")
	assert.Equal(t, "fix all:\n\tmake\n", backend.prompts[0].Text)
}

func TestAnApprovalWaitsForAPauseInTyping(t *testing.T) {
	m, _ := newTestModel(t)
	m.press("the")
	scenes["approval"](m)
	m.press("y")
	assert.Contains(t, m.shown(), "› they")
	m.input.take()
	m.press("/help\r") // and a key on another screen counts too
	m.now = m.now.Add(typingPause)
	m.press("j")
	m.syncApprovalDialog()
	assert.Nil(t, m.dialog)
	m.now = m.now.Add(typingPause)
	m.syncApprovalDialog()
	assert.Contains(t, m.shown(), "Allow once")
}

func TestTheBellRingsThoughAServiceRuns(t *testing.T) {
	m, _ := newTestModel(t)
	chatting(m)
	m.Tasks[0].Service = true
	answered := m.Snapshot
	answered.Session = &client.Session{SessionID: "s", Status: client.Idle}
	m.accept(answered)
	assert.True(t, m.ringBell)
}

func TestAnEditInAnotherAgentsWordsIsShownAsADiff(t *testing.T) {
	m, _ := newTestModel(t)
	m.Conversation.Messages = []client.Message{{Role: skeptype.RoleAssistant, ToolCalls: []skeptype.ToolCall{
		{Name: "edit_file", Arguments: `{"file_path":"f","edit":[{"old":"a","new":"b"},{"old":"c","new":"d"}]}`},
		{Name: "apply_patch", Arguments: `{"cmd":["apply_patch","*** Begin Patch\n*** Add File: g\n+e\n*** End Patch"]}`},
	}}}
	assert.Regexp(t, `(?s)-a\s+\+b\s+-c\s+\+d.*Add File: g\s+\+e`, m.shown())
}

func TestEachCallThatOneKeyAllowsIsOnTheScreen(t *testing.T) {
	m, _ := newTestModel(t)
	longDiff := "--- new.txt\n+++ new.txt\n" + strings.Repeat("+line\n", 40)
	m.Approvals = []client.Approval{{ApprovalID: "s.q0", AgentID: "s", Kind: skeptype.AskCall, Tool: "write_file", Detail: longDiff}}
	for i := 1; i < 20; i++ {
		m.Approvals = append(m.Approvals, client.Approval{
			ApprovalID: wire.ApprovalOf("s", i), AgentID: "s", Kind: skeptype.AskCall, Tool: "bash", Detail: fmt.Sprint("rm ", i),
		})
	}
	m.syncApprovalDialog()
	m.syncApprovalDialog()
	assert.Regexp(t, `(?s)1\. write_file new.txt.*2\. bash rm 1 .*8\. bash rm 7 .*Allow each of the 8.*12 more waiting`, m.shown())
}
