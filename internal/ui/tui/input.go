package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/internal/sys/text"
)

// input is the field for prompts, with its history and completion.
type input struct {
	area    textarea.Model
	pastes  []string // the texts that labels in the field stand for
	foreign []string // all that was pasted from outside, in which no ! or @ is meant for skep
	sent    []string // all that was entered here
	typedAt time.Time
	// returned is the field as an undo or a fork has filled it, until a key is pressed.
	returned string

	recalled int // how far back in the history; 0 is the draft
	draft    string

	completion
}

func newInput() input {
	area := textarea.New()
	area.ShowLineNumbers = false
	area.DynamicHeight = true
	area.MinHeight = 1
	area.MaxContentHeight = 10_000
	area.MaxWidth = 0
	area.CharLimit = 0
	area.KeyMap.InsertNewline = key.NewBinding(key.WithKeys("shift+enter", "alt+enter", "ctrl+j"))
	area.SetPromptFunc(2, func(at textarea.PromptInfo) string {
		if at.LineNumber == 0 {
			return "› "
		}
		return "  "
	})
	area.SetStyles(textarea.Styles{Focused: textarea.StyleState{Prompt: accent, Selection: selected}})
	area.SetVirtualCursor(false)
	area.Focus()
	return input{area: area}
}

func (in *input) empty() bool { return strings.TrimSpace(in.area.Value()) == "" }

func pasteLabel(number int, pasted string) string {
	return fmt.Sprintf("[paste %d: %s]", number,
		text.Plural(strings.Count(strings.TrimSuffix(pasted, "\n"), "\n")+1, "line"))
}

const mostPastedLines, mostPastedBytes = 8, 2000

var lineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// paste sets aside what is long, or what the field would alter, such as a Makefile's tabs.
func (in *input) paste(pasted string, now time.Time) {
	pasted = lineFeeds.Replace(pasted)
	if strings.Count(pasted, "\n") > mostPastedLines || len(pasted) > mostPastedBytes || strings.Contains(pasted, "\t") ||
		text.Printable(pasted) != pasted {
		in.pastes = append(in.pastes, pasted)
		pasted = pasteLabel(len(in.pastes), pasted)
	}
	in.typedAt = now
	in.area.InsertString(pasted)
}

// pasteFromOutside takes one line for the person's own words, and anything more for someone else's.
func (in *input) pasteFromOutside(pasted string, now time.Time) {
	if lines := strings.TrimSpace(lineFeeds.Replace(pasted)); strings.Contains(lines, "\n") || len(lines) > mostPastedBytes {
		in.foreign = append(in.foreign, lines)
	}
	in.paste(pasted, now)
}

func (in *input) startsWithPaste(typed string) bool {
	return slices.ContainsFunc(in.foreign, func(pasted string) bool { return strings.HasPrefix(typed, pasted) })
}

func (in *input) withoutPastes(typed string) string {
	for _, pasted := range in.foreign {
		typed = strings.ReplaceAll(typed, pasted, " ")
	}
	return typed
}

// whole is the field's text, with what was pasted in place of its labels.
func (in *input) whole() string {
	var labels []string
	for i, pasted := range in.pastes {
		labels = append(labels, pasteLabel(i+1, pasted), pasted)
	}
	return strings.NewReplacer(labels...).Replace(strings.TrimSpace(in.area.Value()))
}

// take empties the field, and returns its whole text.
func (in *input) take() string {
	typed := in.whole()
	in.area.Reset()
	in.recalled, in.matches = 0, nil
	return typed
}

// restore puts a text back, before whatever has been typed since.
func (in *input) restore(typed string) {
	since := in.area.Value()
	in.area.Reset()
	in.paste(typed, in.typedAt)
	if since != "" {
		in.area.InsertString("\n" + since)
	}
}

// giveBack puts an earlier prompt in the field to be changed. A command that is typed next takes its place, or else
// "/redo" would be sent to the model as the end of that prompt.
func (in *input) giveBack(prompt string) {
	in.sent = append(in.sent, prompt)
	if in.empty() {
		in.restore(prompt)
		in.returned = in.area.Value()
	}
}

func (in *input) edit(key tea.KeyPressMsg, history func() []string, now time.Time) (cmd tea.Cmd) {
	if (key.Text == "/" || key.Text == "!") && in.returned == in.area.Value() {
		in.area.Reset()
	}
	in.typedAt, in.returned = now, ""
	row := in.area.LineInfo()
	switch name := key.String(); {
	case name == "up" && in.area.Line() == 0 && row.RowOffset == 0:
		in.recall(history(), 1)
	case name == "down" && in.recalled > 0 && in.area.Line() == in.area.LineCount()-1 && row.RowOffset == row.Height-1:
		in.recall(history(), -1)
	default:
		in.area, cmd = in.area.Update(key)
		in.complete()
	}
	return cmd
}

func (in *input) recall(history []string, step int) {
	if in.recalled == 0 {
		in.draft = in.area.Value()
	}
	in.recalled = min(in.recalled+step, len(history))
	if in.recalled == 0 {
		in.area.SetValue(in.draft)
		return
	}
	in.area.Reset()
	in.paste(history[len(history)-in.recalled], in.typedAt)
}

func (in *input) view(width, most int) []string {
	if in.area.MaxHeight != most || in.area.Width() != width-2 {
		in.area.MaxHeight = most
		in.area.SetWidth(width)
	}
	rule := faint.Render(strings.Repeat("─", width))
	return slices.Concat([]string{rule}, strings.Split(in.area.View(), "\n"), []string{rule})
}
