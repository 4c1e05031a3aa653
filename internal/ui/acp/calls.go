package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/input"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/skeptype"
)

// shownChars bounds a result in the editor. The log has all of it.
const shownChars = 8000

// openCall is a call that the editor has been shown, and that has no result yet.
type openCall struct {
	skeptype.ToolCall
	id       sdk.ToolCallId
	number   int // in its conversation, once the news has told it
	diffs    []sdk.ToolCallContent
	progress string // of its swarm, as last sent
}

func (c *openCall) title() string { return strings.TrimSpace(c.Name + " " + c.Summary) }

var kinds = map[string]sdk.ToolKind{
	"read_file": sdk.ToolKindRead, "skill": sdk.ToolKindRead, "glob": sdk.ToolKindSearch, "grep": sdk.ToolKindSearch,
	"write_file": sdk.ToolKindEdit, "edit_file": sdk.ToolKindEdit, "apply_patch": sdk.ToolKindEdit,
	"bash": sdk.ToolKindExecute, "fetch_url": sdk.ToolKindFetch, "todo": sdk.ToolKindThink,
	"exit_plan_mode": sdk.ToolKindSwitchMode,
}

func kindOf(tool string) sdk.ToolKind { return cmp.Or(kinds[tool], sdk.ToolKindOther) }

// showCalls names each call by its place in the conversation, since providers repeat their ids.
func (t *thread) showCalls(calls []skeptype.ToolCall, isPast bool) {
	t.calls = nil
	for position, call := range calls {
		open := &openCall{ToolCall: call, id: sdk.ToolCallId(fmt.Sprintf("call-%d-%d", t.shown, position))}
		open.diffs = diffsOf(call, t.session.Cwd, !isPast)
		t.calls = append(t.calls, open)
		options := []sdk.ToolCallStartOpt{
			sdk.WithStartKind(kindOf(call.Name)), sdk.WithStartStatus(sdk.ToolCallStatusPending),
			sdk.WithStartContent(open.diffs), sdk.WithStartLocations(locationsOf(call, t.session.Cwd)),
		}
		if arguments := tools.RealArguments(call); json.Valid(arguments) {
			options = append(options, sdk.WithStartRawInput(json.RawMessage(arguments)))
		}
		t.send(sdk.StartToolCall(open.id, open.title(), options...))
	}
}

// showCallNews says that a call has begun or ended, which the conversation shows only at the next step.
func (t *thread) showCallNews(event client.Event) {
	i := slices.IndexFunc(t.calls, func(call *openCall) bool { return call.number == event.Call })
	if i < 0 && event.Type == skeptype.EventToolCall {
		i = slices.IndexFunc(t.calls, func(call *openCall) bool {
			return call.number == 0 && call.Name == event.Tool && call.Summary == event.Text
		})
	}
	if i < 0 {
		return
	}
	t.calls[i].number = event.Call
	status := sdk.ToolCallStatusInProgress
	if event.Type == skeptype.EventToolResult {
		status = statusOf(event.Status == skeptype.Failed)
	}
	t.send(sdk.UpdateToolCall(t.calls[i].id, sdk.WithUpdateStatus(status)))
}

func statusOf(hasFailed bool) sdk.ToolCallStatus {
	if hasFailed {
		return sdk.ToolCallStatusFailed
	}
	return sdk.ToolCallStatusCompleted
}

// showResult ends the first open call, since results follow their calls in order. An edit that was made keeps its diff.
func (t *thread) showResult(result skeptype.Message) {
	if len(t.calls) == 0 {
		return
	}
	call := t.calls[0]
	t.calls = t.calls[1:]
	content := call.diffs
	if result.IsError {
		content = nil
	}
	content = append(content, asText(text.ClipMiddle(result.Content, shownChars)))
	t.send(sdk.UpdateToolCall(call.id, sdk.WithUpdateStatus(statusOf(result.IsError)), sdk.WithUpdateContent(content),
		sdk.WithUpdateTitle(call.title())))
	if call.Name == "todo" && !result.IsError {
		t.send(planOf(call.ToolCall))
	}
}

// asText keeps an editor from reading a command's output as Markdown.
func asText(said string) sdk.ToolCallContent {
	return sdk.ToolContent(sdk.TextBlock(text.CodeBlock(said)))
}

func absolute(path, dir string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(os.Getenv("HOME"), rest)
	} else if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// diffsOf shows what a call asks for. A whole file is held to the disk only if the call is still to be made.
func diffsOf(call skeptype.ToolCall, dir string, isAhead bool) (diffs []sdk.ToolCallContent) {
	const largest = 1 << 20
	for _, change := range tools.ChangesOf(call) {
		path := absolute(change.Path, dir)
		if info, err := os.Stat(path); change.IsWhole && isAhead && err == nil && info.Mode().IsRegular() {
			change.Old, _ = input.File(path).Text(largest)
		}
		if change.IsWhole && (change.Old == "" || change.Old == change.New) {
			diffs = append(diffs, sdk.ToolDiffContent(path, change.New))
		} else {
			diffs = append(diffs, sdk.ToolDiffContent(path, change.New, change.Old))
		}
	}
	return diffs
}

// locationsOf lets an editor follow the files that are read and changed.
func locationsOf(call skeptype.ToolCall, dir string) (locations []sdk.ToolCallLocation) {
	var paths []string
	for _, change := range tools.ChangesOf(call) {
		paths = append(paths, change.Path)
	}
	var read struct{ Path string }
	if call.Name == "read_file" && json.Unmarshal(tools.RealArguments(call), &read) == nil {
		paths = append(paths, read.Path)
	}
	for _, path := range slices.Compact(paths) {
		locations = append(locations, sdk.ToolCallLocation{Path: absolute(path, dir)})
	}
	return locations
}

var planStatuses = map[string]sdk.PlanEntryStatus{
	"pending": sdk.PlanEntryStatusPending, "in_progress": sdk.PlanEntryStatusInProgress, "done": sdk.PlanEntryStatusCompleted,
}

// planOf is the to-do list of a call that has succeeded.
func planOf(call skeptype.ToolCall) sdk.SessionUpdate {
	var list struct {
		Todos []struct{ Title, Status string }
	}
	_ = json.Unmarshal(tools.RealArguments(call), &list)
	entries := []sdk.PlanEntry{}
	for _, item := range list.Todos {
		entries = append(entries, sdk.PlanEntry{Content: item.Title, Status: planStatuses[item.Status], Priority: sdk.PlanEntryPriorityMedium})
	}
	return sdk.UpdatePlan(entries...)
}
