package tui

import (
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/internal/sys/text"
)

// typist is a screen that takes text, so that letters are no commands there.
type typist interface {
	// typeKey reports whether the key was one that edits the text.
	typeKey(key tea.KeyPressMsg) bool
	typeText(typed string)
}

// picker is a list that typing narrows.
type picker[T any] struct {
	*list[T]
	query string
	// pickQuery, if it is set, takes Enter where no row matches.
	pickQuery func(m *model, query string) tea.Cmd
}

// newPicker narrows a list to the rows whose text has each word that is typed. With no textOf, the list narrows itself.
func newPicker[T any](rows *list[T], textOf func(T) string) *picker[T] {
	p := &picker[T]{list: rows}
	all, header := rows.items, rows.header
	rows.header = func(m *model) []string {
		typed := accent.Render(" › ") + text.Printable(p.query) + "█"
		if p.query == "" {
			typed += faint.Render(" type to search")
		}
		if header == nil {
			return []string{typed}
		}
		return append([]string{typed}, header(m)...)
	}
	if textOf != nil {
		rows.items = func(m *model) ([]T, bool) {
			found, known := all(m)
			return slices.DeleteFunc(slices.Clone(found), func(row T) bool { return !hasWords(textOf(row), p.query) }), known
		}
	}
	return p
}

func hasWords(in, words string) bool {
	in = strings.ToLower(in)
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(words)), func(word string) bool { return !strings.Contains(in, word) })
}

func (p *picker[T]) typeKey(key tea.KeyPressMsg) bool {
	switch {
	case key.String() == "backspace":
		p.query, p.chosen = text.Head(p.query, utf8.RuneCountInString(p.query)-1), 0
	case key.String() == "ctrl+u":
		p.query, p.chosen = "", 0
	case key.Text != "":
		p.typeText(key.Text)
	default:
		return false
	}
	return true
}

func (p *picker[T]) typeText(typed string) {
	p.query, p.chosen = text.Head(p.query+strings.ReplaceAll(typed, "\n", " "), 200), 0
}

func (p *picker[T]) key(m *model, name string) tea.Cmd {
	if rows, _ := p.items(m); name == "enter" && len(rows) == 0 && p.pickQuery != nil && p.query != "" {
		return p.pickQuery(m, strings.TrimSpace(p.query))
	}
	return p.list.key(m, name)
}

// onEnter makes the action of a list whose rows are picked with Enter, which also closes it.
func onEnter[T any](pick func(m *model, row T) tea.Cmd) func(*model, string, T) tea.Cmd {
	return func(m *model, key string, row T) tea.Cmd {
		if key != "enter" {
			return nil
		}
		m.pop()
		return pick(m, row)
	}
}
