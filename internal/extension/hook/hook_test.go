package hook

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/extension/source/sourcetest"
	"github.com/skep/skep/internal/wire"
)

func TestEveryHookIsLoadedOrNamed(t *testing.T) {
	places := sourcetest.Make(t, map[string]string{
		"user/.claude/settings.json": "\ufeff" + `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "own"}]}]}}`,
		"repo/.claude/settings.json": `{"permissions": {}, "hooks": {"PreCompact": [], "pretooluse": [], "PreToolUse": [
			{"matcher": "*", "hooks": [{"command": "guard", "timeout": 1.5}, {"type": "prompt"}, {"command": "x", "if": "Bash(git *)"}]},
			{"matcher": "(?!Read)", "hooks": [{"command": "x"}]}, {"command": "x"},
			{"matcher": "Bash(git commit:*)", "hooks": [{"command": "x"}]}]}}`,
		"repo/.claude/settings.local.json": "{\n\"hooks\": {},\n}",
		"repo/.codex/hooks.json":           `{"disableAllHooks": true, "hooks": {"Stop": [{"hooks": [{"command": "off"}]}]}}`,
	})
	set := Load(places)
	assert.Equal(t, []Hook{
		{Event: wire.Stop, Command: "own", Timeout: 10 * time.Minute, File: places.User + "/.claude/settings.json"},
		{Event: wire.PreToolUse, Command: "guard", Timeout: 1500 * time.Millisecond, File: places.Dir + "/.claude/settings.json", Folder: places.Dir},
	}, set.Hooks)
	lines := sourcetest.Lines(places, set.Findings)
	require.Len(t, lines, 10)
	for i, want := range []string{
		"unused .*its permissions", "unused .*PreCompact", `skipped .*"prompt"`, `skipped .*"if"`, "skipped .*matcher is not valid",
		`skipped .*no list of "hooks"`, "skipped .*only to a tool's name", "skipped .*write PreToolUse", "skipped .*local.json: .*line 3 is not JSON", "unused .*disableAllHooks",
	} {
		assert.Regexp(t, want, lines[i])
	}
}

func TestAMatcherIsAListOfNamesOrAPattern(t *testing.T) {
	for matcher, want := range map[string]string{
		"": "Edit NotebookEdit mcp__a__b", "Edit|Write": "Edit", "write, edit": "Edit", "Edit.*": "Edit NotebookEdit", "mcp__a__.*": "mcp__a__b",
	} {
		var matched []string
		for _, name := range []string{"Edit", "NotebookEdit", "mcp__a__b"} {
			if (Hook{Event: wire.PreToolUse, Matcher: matcher}).Matches(wire.PreToolUse, name) {
				matched = append(matched, name)
			}
		}
		assert.Equal(t, want, strings.Join(matched, " "), matcher)
	}
}

func TestWhatAHooksAnswerMeans(t *testing.T) {
	specific := func(fields string) string { return `{"hookSpecificOutput": {` + fields + `}}` }
	for _, c := range []struct {
		event   wire.HookEvent
		code    int
		stdout  string
		want    Verdict
		failure string
	}{
		{event: wire.PreToolUse, stdout: "chatter"},
		{event: wire.PreToolUse, stdout: specific(`"permissionDecision": "allow"`)},
		{event: wire.PreToolUse, stdout: `{"decision": "approve"}`},
		{event: wire.PreToolUse, code: 2, want: Verdict{Block: "complaint"}},
		{event: wire.PreToolUse, code: 1, failure: "code 1: complaint"},
		{event: wire.PreToolUse, stdout: `{"decision": `, failure: "cannot be read"},
		{event: wire.PreToolUse, stdout: specific(`"permissionDecision": "deny", "permissionDecisionReason": "no"`), want: Verdict{Block: "no"}},
		{event: wire.PreToolUse, stdout: specific(`"permissionDecision": "ask"`), want: Verdict{Ask: noReason}},
		{event: wire.PreToolUse, stdout: specific(`"updatedInput": {"a":1}`), want: Verdict{UpdatedInput: json.RawMessage(`{"a":1}`)}},
		{event: wire.PreToolUse, stdout: specific(`"updatedInput": null`)},
		{event: wire.PostToolUse, stdout: `{"decision": "block", "reason": "lint", "systemMessage": "hi"}`, want: Verdict{Block: "lint", Notice: "hi"}},
		{event: wire.UserPromptSubmit, stdout: "{ context\n", want: Verdict{Context: "{ context"}},
		{event: wire.SessionStart, stdout: specific(`"additionalContext": "more"`), want: Verdict{Context: "more"}},
		{event: wire.SessionStart, code: 2, failure: "code 2"},
		{event: wire.Stop, stdout: `{"continue": false, "decision": "block"}`},
	} {
		got, err := Hook{Event: c.event}.Judge(c.code, c.stdout, "complaint\n")
		assert.Equal(t, c.want, got, c)
		if c.failure == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, c.failure)
		}
	}
}

func TestTwoHooksCannotBothChangeACall(t *testing.T) {
	one, other := Verdict{UpdatedInput: json.RawMessage(`{"a":1}`)}, Verdict{UpdatedInput: json.RawMessage(`{"a":2}`)}
	assert.Equal(t, one, one.With(Verdict{}).With(one))
	assert.Contains(t, one.With(other).Block, "different ways")
}
