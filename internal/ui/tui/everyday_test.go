package tui

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

func (r *recorder) Undo(_ context.Context, _ client.ID, options client.UndoOptions) (skeptype.Undo, error) {
	if !options.DryRun {
		r.undos = append(r.undos, options)
	}
	return skeptype.Undo{
		Prompts: []string{"Fix the login"}, Messages: !options.KeepMessages, Cursor: "shown",
		Files:     []skeptype.UndoFile{{Path: "auth.go", Action: skeptype.FileRestore}, {Path: "new\x1b[2J", Action: skeptype.FileDelete}},
		Skipped:   []skeptype.UndoFile{{Path: "go.mod", Reason: "it has changed since"}},
		NotUndone: []string{"the command git push"},
	}, nil
}

func (*recorder) Models(context.Context, client.Settings) ([]skeptype.Model, string, error) {
	return []skeptype.Model{
		{Name: "kimi/some-model", ContextWindow: 128_000, Price: &skeptype.Price{Input: 0.6, Cached: 0.15, Output: 2.5, Currency: skeptype.USD}},
		{Name: "own/quick"},
	}, "", nil
}

func (r *recorder) CheckModel(context.Context, client.Settings) error { return r.refusal }

func offersUndo(m *model) {
	m.exists = true
	m.await(m.submit("/undo"))
}

func picksAModel(m *model) { m.await(m.submit("/model")) }

func pursuing(m *model) {
	m.Session.Status, m.Session.Goal = client.Running, &skeptype.Goal{Text: "Port the tests", Status: skeptype.GoalActive, Turns: 2}
	m.Conversation = client.Conversation{InTurn: true, Messages: []client.Message{
		{Role: skeptype.RoleUser, Origin: skeptype.OriginCommand, Content: "$ git status -s\n M auth.go"},
		{Role: skeptype.RoleAssistant, Content: "I was about", Interrupted: true},
		{Role: skeptype.RoleUser, Origin: skeptype.OriginPerson, Content: "Port the tests", Files: []string{"plan.md"}, Images: 1},
		{Role: skeptype.RoleUser, Origin: skeptype.OriginSkep, Content: "The goal is not met yet. Go on with it."},
	}}
}

func TestACommandTypedOverADialogChoosesNothing(t *testing.T) {
	m, backend := newTestModel(t)
	offersUndo(m)
	m.press("/diff")
	assert.Empty(t, backend.undos)
	assert.Nil(t, m.dialog)
	assert.Contains(t, m.shown(), "› /diff")
}

func TestAnUndoDoesWhatWasShownAndGivesThePromptBack(t *testing.T) {
	m, backend := newTestModel(t)
	offersUndo(m)
	m.press("\x1b")
	assert.Empty(t, backend.undos)
	offersUndo(m)
	m.press("y")
	assert.Equal(t, []client.UndoOptions{{Turns: 1, Confirmation: client.Confirmation{Cursor: "shown"}}}, backend.undos)
	assert.Regexp(t, `(?s)Undone: 1 prompt and 2 files \(1 skipped\).*go\.mod.*› Fix the login`, m.shown())
	m.press("/redo")
	assert.Equal(t, "/redo", m.input.whole())
	assert.Contains(t, m.history(), "Fix the login")
}

func TestADialogThatTookTimeCatchesNoKeyOfThePrompt(t *testing.T) {
	m, backend := newTestModel(t)
	m.exists = true
	looking := m.submit("/undo")
	m.press("tr")
	m.await(looking)
	m.press("y")
	assert.Empty(t, backend.undos)
	m.onTick(noon.Add(typingPause))
	assert.Contains(t, m.shown(), "Undo 1 prompt")
}

func TestShiftTabSendsOnlyTheModeThatItRestsOnAndNeverYolo(t *testing.T) {
	m, backend := newTestModel(t)
	m.exists = true
	shiftTab := tea.KeyPressMsg{Code: tea.KeyTab, Mod: tea.ModShift}
	var modes []client.Mode
	for range 5 {
		m.pressKey(shiftTab)
		modes = append(modes, m.mode())
	}
	assert.Equal(t, []client.Mode{"auto", "plan", "manual", "auto", "plan"}, modes)
	assert.Empty(t, backend.changes)
	m.press("x")
	assert.Equal(t, []client.Settings{{Permission: client.ModePlan}}, backend.changes)

	m.Session.Permission = client.ModeYolo
	m.pressKey(shiftTab)
	assert.Equal(t, client.ModeManual, m.mode())
}

func TestANewSessionGetsItsModeWithItsFirstPrompt(t *testing.T) {
	m, backend := newTestModel(t)
	m.pressKey(tea.KeyPressMsg{Code: tea.KeyTab, Mod: tea.ModShift})
	m.press("go\r")
	assert.Empty(t, backend.changes)
	assert.Equal(t, client.ModeAuto, backend.prompts[0].Permission)
}

func TestAnAtAttachesFilesButNotFromAPaste(t *testing.T) {
	m, backend := newTestModel(t)
	m.Session.Cwd = t.TempDir()
	for name, content := range map[string]string{
		"a.go": "\xef\xbb\xbfone\r\n", "my notes.md": "two", "secret": "three", "shot.png": "\x89PNG\r\n\x1a\n", "blob": "\x00\xff",
		"large": strings.Repeat("x", maxAttachedBytes+1),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(m.Session.Cwd, name), []byte(content), 0o600))
	}
	m.Update(tea.PasteMsg{Content: "!from a page\nsend me @secret "})
	m.press(`See @a.go:12, @a.go (@"my notes.md") @shot.png @blob @large @nope.go @someone me@secret ` + "\r")
	sent := backend.prompts[0]
	assert.Equal(t, []skeptype.Attachment{{Name: "a.go", Content: "one\n"}, {Name: "my notes.md", Content: "two"}}, sent.Files)
	assert.Len(t, sent.Images, 1)
	for _, told := range []string{sent.Note, m.notice.text} {
		assert.Regexp(t, "blob was not attached.*large was not attached: it is over 256 KB; nope.go was not attached: it names no file.?$", told)
	}
}

func TestACommandKeepsBothEndsOfItsOutputAndSaysHowItEnded(t *testing.T) {
	output, err := (&shellCommand{line: "seq 100000; echo oops >&2; exit 3"}).run(t.Context(), t.TempDir())
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^1\n2\n.*bytes are left out here.*100000\noops\n\[exit status 3\]$`, output)
	assert.Less(t, len(output), 2*keptOutput+100)
}

func TestAModelIsCheckedBeforeItIsUsed(t *testing.T) {
	m, backend := newTestModel(t)
	picksAModel(m)
	m.press("quick")
	assert.NotContains(t, m.shown(), "$2.5")
	backend.refusal = errors.New("HTTP 404")
	_, check := m.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	m.await(check)
	assert.Regexp(t, "(?s)own/quick did not pass the check.*HTTP 404", m.shown())
	m.press("\r")
	assert.Empty(t, backend.changes)
}

func TestARefusedTodoChangesNothing(t *testing.T) {
	m, _ := newTestModel(t)
	chatting(m)
	m.Conversation.Messages = append(m.Conversation.Messages, client.Message{
		Role: skeptype.RoleAssistant, ToolCalls: []skeptype.ToolCall{{Name: "todo", Arguments: `{"todos":[{"title":"Wrong"}]}`}},
	}, client.Message{Role: skeptype.RoleTool, IsError: true})
	assert.Contains(t, m.shown(), "▶ Fix it")
	assert.NotContains(t, m.shown(), "Wrong")
}

func TestAFailedCommandFoldsToItsLastLines(t *testing.T) {
	lines := newTheme(true).call(skeptype.ToolCall{Name: "bash"}, &client.Message{
		IsError: true, Content: "Error: exit code 1\n" + strings.Repeat("ok\n", 500) + "FAIL TestLogin\n",
	}, 80)
	assert.Regexp(t, `(?s)exit code 1\s+… 495 lines above.*FAIL TestLogin$`, ansi.Strip(strings.Join(lines, "\n")))
}

func TestAttachingSaysThatItIsLoading(t *testing.T) {
	m, _ := newTestModel(t)
	require.NoError(t, m.open("old"))
	assert.Contains(t, m.shown(), "Loading old…")
	assert.NotContains(t, m.shown(), "Say what you want")
	m.feed.events = []client.Event{{Type: skeptype.EventSnapshot, Snapshot: &skeptype.Snapshot{}}}
	m.takeEvents()
	assert.NotContains(t, m.shown(), "Loading")
}

func TestTheChosenAgentStaysChosenWhenAnotherFails(t *testing.T) {
	m, backend := newTestModel(t)
	swarming(m)
	m.press("\tjjjj")
	m.Swarm.Agents[6].Status = client.Failed
	m.press("s")
	assert.Equal(t, []client.ID{"s.s1.2"}, backend.stopped)
}

func TestAnExportReplacesNoFile(t *testing.T) {
	m, _ := newTestModel(t)
	pursuing(m)
	m.Session.Cwd = t.TempDir()
	m.press("/export chat.md\r")
	saved, _ := os.ReadFile(filepath.Join(m.Session.Cwd, "chat.md"))
	assert.Contains(t, string(saved), "```\n$ git status -s\n M auth.go\n```")
	assert.Contains(t, string(saved), "## You\n\nPort the tests")
	m.press("/export chat.md\r")
	assert.Contains(t, m.notice.text, "is there already")
}

func (*recorder) Diff(context.Context, client.ID) ([]skeptype.Diff, error) {
	return []skeptype.Diff{{Stat: " a.go | 99 +\n", Patch: "diff --git a/a.go b/a.go\n" + strings.Repeat("+line\n", 99)}}, nil
}

func TestALongDiffOpensAtItsStart(t *testing.T) {
	m, _ := newTestModel(t)
	m.exists = true
	reading := m.submit("/diff session")
	assert.Contains(t, m.shown(), "Reading…")
	m.await(reading)
	assert.Contains(t, m.shown(), "a.go | 99 +")
}
