package tui

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/internal/sys/text"
)

// screen covers the chat until Esc.
type screen interface {
	view(m *model, height int) []string
	key(m *model, name string) tea.Cmd
	// reader returns what reads the screen's data outside the loop.
	reader(m *model) reader
}

// reader returns what puts the data in place, inside the loop.
type reader func(context.Context) (apply func(), err error)

func (m *model) push(s screen) tea.Cmd {
	m.screens, m.poll.stale = append(m.screens, s), true
	return m.refresh()
}

func heading(title, keys string, width int) string {
	return spread(bold.Render(" "+text.OneLine(title, 200)), faint.Render(strings.TrimPrefix(keys+" · esc back ", " · ")), width)
}

// list is a screen of rows, of which one is chosen.
type list[T any] struct {
	title, keys, empty string
	read               func(m *model) func(context.Context) ([]T, error)
	header             func(m *model) []string // may be nil
	row                func(m *model, item T, width int) string
	act                func(m *model, key string, item T) tea.Cmd

	items                 []T // those already known, until the first reading, so that a quick key finds its row
	loaded                bool
	chosen, first, height int
}

func (l *list[T]) reader(m *model) reader {
	read := l.read(m)
	return func(ctx context.Context) (func(), error) {
		items, err := read(ctx)
		return func() { l.items, l.loaded = items, true }, err
	}
}

func (l *list[T]) view(m *model, height int) []string {
	lines := []string{heading(l.title, l.keys, m.width)}
	if l.header != nil {
		lines = append(lines, l.header(m)...)
	}
	if len(l.items) == 0 {
		why := "Reading…"
		if l.loaded {
			why = l.empty
		}
		return append(lines, "", faint.Render(" "+why))
	}
	l.height, l.chosen = max(height-len(lines), 1), max(min(l.chosen, len(l.items)-1), 0)
	l.first = max(min(l.first, l.chosen), l.chosen-l.height+1)
	for i := l.first; i < min(l.first+l.height, len(l.items)); i++ {
		if row := l.row(m, l.items[i], m.width-1); i == l.chosen {
			lines = append(lines, selected.Render(pad("▸"+ansi.Strip(row), m.width)))
		} else {
			lines = append(lines, " "+row)
		}
	}
	return lines
}

func (l *list[T]) key(m *model, name string) tea.Cmd {
	steps := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -l.height, "pgdown": l.height, "home": -len(l.items), "end": len(l.items)}
	l.chosen = max(min(l.chosen+steps[name], len(l.items)-1), 0)
	if len(l.items) == 0 {
		return nil
	}
	return l.act(m, name, l.items[l.chosen])
}

// page is a screen of text that scrolls.
type page struct {
	title    string
	read     func(m *model) reader // may be nil
	content  func(m *model) blocks
	scroller transcript
}

func (p *page) reader(m *model) reader {
	if p.read == nil {
		return func(context.Context) (func(), error) { return func() {}, nil }
	}
	return p.read(m)
}

func (p *page) view(m *model, height int) []string {
	return append([]string{heading(p.title, "↑↓ scroll", m.width), ""}, p.scroller.view(p.content(m), max(height-2, 0))...)
}

func (p *page) key(_ *model, name string) tea.Cmd {
	p.scroller.scroll(name)
	return nil
}
