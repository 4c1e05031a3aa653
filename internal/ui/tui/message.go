package tui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/aymanbagabas/go-udiff"
	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/skeptype"
)

const (
	foldedLines   = 3
	foldedFailure = 6
	foldedDiff    = 12
	unfoldedChars = 20_000
)

// message renders one of a conversation. A call's result goes with the call.
func (t *theme) message(all []client.Message, index, width int) (lines []string) {
	switch message := all[index]; {
	case message.Role == skeptype.RoleTool:
		return nil
	case message.Origin == skeptype.OriginTask:
		_, facts, _ := strings.Cut(message.Content, "\n") // The first line is only a heading.
		lines = []string{faint.Render(cell("◆ "+strings.ReplaceAll(facts, "\n", " · "), width))}
	case message.Origin == skeptype.OriginCommand:
		line, output, _ := strings.Cut(strings.TrimPrefix(message.Content, "$ "), "\n")
		lines = t.shellLines(line, output, width)
	case message.Origin == skeptype.OriginSkep:
		lines = paint(faint, faint.Render("◆ "), t.fold(message.Content, foldedLines, func(s string) []string { return wrap(s, width-2) }))
	case message.Role == skeptype.RoleUser:
		lines = t.prompt(message.Content, bold, width)
		if attached := attachmentsOf(message); attached != "" {
			lines = append(lines, faint.Render("  "+cell(attached, width-2)))
		}
	default:
		lines = t.reasoning(message.Reasoning, width)
		if strings.TrimSpace(message.Content) != "" {
			lines = append(lines, paint(plain, "  ", t.markdown(message.Content, width-2))...)
		}
		if message.Interrupted && index < len(all)-1 { // At the end, the turn's own line says so.
			lines = append(lines, faint.Render("  ■ interrupted"))
		}
		for position, call := range message.ToolCalls {
			lines = append(lines, t.call(call, resultOf(all, index, position), width)...)
		}
	}
	return append(lines, "")
}

// resultOf finds that of a reply's call. It is nil until there is one.
func resultOf(all []client.Message, reply, position int) *client.Message {
	if next := reply + 1 + position; next < len(all) && all[next].Role == skeptype.RoleTool {
		return &all[next]
	}
	return nil
}

func (t *theme) prompt(said string, style lipgloss.Style, width int) []string {
	return paint(style, accent.Render("› "), t.fold(said, foldedDiff, func(s string) []string {
		return wrap(s, width-2)
	}))
}

func (t *theme) reasoning(thought string, width int) []string {
	switch {
	case strings.TrimSpace(thought) == "":
		return nil
	case t.unfolded:
		return paint(faint.Italic(true), faint.Render("▾ "), wrap(text.Tail(thought, unfoldedChars), width-2))
	}
	return []string{
		faint.Render(fmt.Sprintf("▸ reasoning, %s (ctrl+o)", text.Plural(len(strings.Fields(thought)), "word"))),
	}
}

// fold renders the start of a text, and says how much more there is.
func (t *theme) fold(whole string, most int, render func(string) []string) []string {
	whole = strings.TrimRight(whole, "\n")
	if t.unfolded {
		return render(text.ClipMiddle(whole, unfoldedChars))
	}
	start := text.Head(whole, most*250)
	lines := render(start)
	if more := len(lines) - most + strings.Count(whole[len(start):], "\n"); more > 1 || start != whole {
		return append(lines[:min(most, len(lines))],
			faint.Render(fmt.Sprintf("… %s more (ctrl+o)", text.Plural(max(more, 1), "line"))))
	}
	return lines
}

// foldToEnd renders the end of a command's output, which is where it says what went wrong.
func (t *theme) foldToEnd(whole string, most, width int, style lipgloss.Style) []string {
	whole = strings.TrimRight(whole, "\n")
	if t.unfolded {
		return paint(style, "", wrap(text.ClipMiddle(whole, unfoldedChars), width))
	}
	end := text.Tail(whole, most*250)
	lines := paint(style, "", wrap(end, width))
	if more := len(lines) - most + strings.Count(whole[:len(whole)-len(end)], "\n"); more > 1 || end != whole {
		return append([]string{faint.Render(fmt.Sprintf("… %s above (ctrl+o)", text.Plural(max(more, 1), "line")))},
			lines[max(len(lines)-most, 0):]...)
	}
	return lines
}

// arguments has those that are worth more than a line.
type arguments struct {
	Old        string      `json:"old_string"`
	New        string      `json:"new_string"`
	Content    string      `json:"content"`
	Plan       string      `json:"plan"`
	Background bool        `json:"run_in_background"`
	Service    bool        `json:"service"`
	Patch      string      `json:"input"`
	Edits      []arguments `json:"edits"`
	Todos      []struct{ Title, Status string }
}

func argumentsOf(call skeptype.ToolCall) (parsed arguments) {
	_ = json.Unmarshal(tools.RealArguments(call), &parsed)
	return parsed
}

func (a arguments) isTask() bool { return a.Background || a.Service }

func isEdit(tool string) bool {
	return tool == "edit_file" || tool == "write_file" || tool == "apply_patch"
}

func (t *theme) call(call skeptype.ToolCall, result *client.Message, width int) []string {
	mark, failed := faint.Render("○"), result != nil && result.IsError
	if failed {
		mark = bad.Render("✗")
	} else if result != nil {
		mark = good.Render("●")
	}
	head := ansi.Truncate(mark+" "+bold.Render(text.OneLine(call.Name, 64))+" "+call.Summary, width, "…")
	var body []string
	switch inner := width - 4; {
	case call.Name == "exit_plan_mode":
		body = t.markdown(argumentsOf(call).Plan, inner)
	case !failed && isEdit(call.Name):
		body = t.fold(editDiff(argumentsOf(call)), foldedDiff, func(s string) []string { return diff(s, inner) })
	case result == nil:
	case failed && call.Name == "bash":
		problem, output, _ := strings.Cut(result.Content, "\n")
		body = paint(faint, "", wrap(problem, inner))
		if output != "" {
			body = append(body, t.foldToEnd(output, foldedFailure, inner, faint)...)
		}
	case failed || t.unfolded || call.Name == "ask_user" || call.Name == "bash" && !argumentsOf(call).isTask():
		body = t.fold(result.Content, foldedLines, func(s string) []string { return paint(faint, "", wrap(s, inner)) })
	default:
		body = paint(faint, "", resultSummary(result.Content, inner))
	}
	return append([]string{head}, paint(plain, "    ", body)...)
}

// editDiff is an edit as a diff, without the line numbers that its arguments cannot tell.
func editDiff(edit arguments) string {
	if _, body, isPatch := strings.Cut(strings.TrimSpace(edit.Patch), "\n"); isPatch {
		return strings.TrimSuffix(body, "*** End Patch")
	}
	if len(edit.Edits) > 0 {
		var all strings.Builder
		for _, one := range edit.Edits {
			all.WriteString(editDiff(one))
		}
		return all.String()
	}
	line := func(s string) string {
		if s == "" {
			return ""
		}
		return strings.TrimSuffix(text.Head(s, unfoldedChars), "\n") + "\n"
	}
	lines := strings.SplitAfterN(udiff.Unified("a", "b", line(edit.Old), line(edit.New+edit.Content)), "\n", 4)
	return lines[len(lines)-1]
}

// resultSummary is a line for the result of an agent, a swarm, a pipeline or a task, and nothing for any other.
func resultSummary(result string, width int) []string {
	var of struct {
		Status  string
		Summary *skeptype.Summary
		Output  string
		Stages  []skeptype.Stage
	}
	if !strings.HasPrefix(result, "{") || json.Unmarshal([]byte(result), &of) != nil || of.Status == "" {
		return nil
	}
	listed := "agents"
	if len(of.Stages) > 0 {
		of.Summary, listed = new(client.Pipeline{Stages: of.Stages}.Summary()), "stages"
	}
	if of.Summary != nil {
		return []string{
			cell(fmt.Sprintf("%d completed, %d failed, %d aborted (tab: the %s)", of.Summary.Completed,
				of.Summary.Failed, of.Summary.Aborted, listed), width),
		}
	}
	return []string{cell(strings.TrimSuffix(of.Status+": "+of.Output, ": "), width)}
}

// todos is the newest list that was accepted, while it has something left to do. A long one shows from its first open item.
func todos(messages []client.Message, most, width int) (lines []string) {
	for index, message := range slices.Backward(messages) {
		for position, call := range slices.Backward(message.ToolCalls) {
			if result := resultOf(messages, index, position); call.Name != "todo" || result == nil || result.IsError {
				continue
			}
			open := -1
			for i, item := range argumentsOf(call).Todos {
				title := text.OneLine(item.Title, 200)
				line := cmp.Or(map[string]string{"done": faint.Render("✓ " + title),
					"in_progress": accent.Render("▶ " + title)}[item.Status], "☐ "+title)
				lines = append(lines, pad("  "+line, width))
				if open < 0 && item.Status != "done" {
					open = i
				}
			}
			if open < 0 {
				return nil
			}
			lines = lines[min(open, max(len(lines)-most, 0)):]
			return lines[:min(most, len(lines))]
		}
	}
	return nil
}
