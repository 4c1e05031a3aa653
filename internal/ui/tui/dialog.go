package tui

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
)

// dialog asks the person to choose. It takes the place of the input.
type dialog struct {
	title, body, footnote string
	render                func(t *theme, body string, width int) []string // nil for plain text
	overview              []string                                        // stays in view if the body must scroll
	choices               []choice
	cancel                func()
	approvals             []client.Approval // if it is for some: the one that it asks about, and the rest of that reply's
	behind                int               // approvals that wait after those

	chosen   int
	writing  bool // the text that the chosen one asks for
	written  string
	scroller transcript
}

type choice struct {
	key, label string
	asks       string // If it is set, the choice asks for a text under this label.
	pick       func(written string) tea.Cmd
}

// offer opens a dialog that took time to prepare. If the person has begun to type since, it waits for a pause, so that
// it catches no key that was meant for the prompt.
func (m *model) offer(d *dialog) {
	m.offered = d
	if d != nil && m.dialog == nil && (m.input.empty() || m.now.Sub(m.input.typedAt) >= typingPause) {
		m.dialog, m.offered = d, nil
	}
}

func (d *dialog) paste(pasted string) {
	if d.writing {
		d.written += pasted
	}
}

func (m *model) closeDialog() {
	d := m.dialog
	m.dialog = nil
	if d.cancel != nil {
		d.cancel()
	}
}

func (m *model) onDialogKey(key tea.KeyPressMsg) tea.Cmd {
	d, name := m.dialog, key.String()
	hot := slices.IndexFunc(d.choices, func(c choice) bool { return c.key == name })
	switch {
	case d.writing && name == "esc":
		d.writing = false
	case name == "esc" || name == "ctrl+c":
		m.closeDialog()
	case name == "/" && !d.writing && len(m.screens) == 0: // A command is being typed, and its letters are no choices.
		m.closeDialog()
		return m.onChatKey(key)
	case name == "pgup" || name == "pgdown":
		d.scroller.scroll(name)
	case d.writing && name == "backspace":
		d.written = text.Head(d.written, utf8.RuneCountInString(d.written)-1)
	case d.writing && name != "enter":
		d.written += key.Text
	case name == "up" || name == "down":
		d.chosen = (d.chosen + len(d.choices) + map[string]int{"up": -1, "down": 1}[name]) % len(d.choices)
	case name == "enter" || hot >= 0:
		if hot >= 0 {
			d.chosen = hot
		}
		if d.choices[d.chosen].asks != "" && !d.writing {
			d.writing = true
			return nil
		}
		m.dialog = nil
		return d.choices[d.chosen].pick(strings.TrimSpace(d.written))
	}
	return nil
}

func (d *dialog) view(t *theme, width, most int) []string {
	inner := width - 4
	var body []string
	if d.render != nil {
		body = d.render(t, d.body, inner)
	} else if d.body != "" {
		body = wrap(d.body, inner)
	}
	var foot []string
	if d.footnote != "" {
		foot = paint(faint, "", wrap(d.footnote, inner))
	}
	for i, c := range d.choices {
		line := pad(c.key+"  "+c.label, inner-2)
		if i == d.chosen {
			foot = append(foot, accent.Render("▸ "+line))
		} else if !d.writing {
			foot = append(foot, "  "+line)
		}
	}
	if d.writing {
		lines := wrap(d.choices[d.chosen].asks+": "+d.written+"█", inner)
		foot = append(foot, lines[max(len(lines)-3, 0):]...)
	}
	if len(body) > most-len(foot)-3 {
		var overview []string
		for _, line := range d.overview {
			overview = append(overview, bold.Render(cell(line, inner)))
		}
		foot = append(overview, foot...)
	}
	hint, room := "enter chooses · esc closes", max(most-len(foot)-3, 1)
	if len(body) > room {
		hint = fmt.Sprintf("%d lines: pgup and pgdown scroll · %s", len(body), hint)
		if d.scroller.height == 0 {
			d.scroller.top = &position{}
		}
		whole := body
		body = d.scroller.view(blocks{1, func(int) []string { return whole }}, room)
	}
	if d.behind > 0 {
		hint = fmt.Sprintf("%d more waiting · %s", d.behind, hint)
	}
	return frame(d.title, hint, slices.Concat(body, make([]string, min(len(body), 1)), foot), width)
}

func frame(title, hint string, lines []string, width int) []string {
	edge := func(left, label, right string) string {
		label = ansi.Truncate(" "+label+" ", width-4, "… ")
		return asking.Render(left+"─") + label +
			asking.Render(strings.Repeat("─", max(width-3-ansi.StringWidth(label), 0))+right)
	}
	framed := []string{edge("╭", bold.Render(text.OneLine(title, 200)), "╮")}
	for _, line := range lines {
		framed = append(framed, asking.Render("│ ")+pad(line, width-4)+asking.Render(" │"))
	}
	return append(framed, edge("╰", faint.Render(hint), "╯"))
}
