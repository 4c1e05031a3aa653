package tui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// diffCommand shows what the last prompt has changed, or with "session" all of them. A key goes from one to the other.
func (m *model) diffCommand(argument string) tea.Cmd {
	switch {
	case argument != "" && argument != "turn" && argument != "session":
		m.fail(errors.New("/diff shows the last prompt's changes, and /diff session all of them"))
		return nil
	case !m.exists:
		m.notice = notice{text: "This session has changed nothing yet."}
		return nil
	}
	return m.push(changesPage(argument == "session" || len(m.prompts()) == 0))
}

func changesPage(isWhole bool) screen {
	title, keys, other := "What the last prompt changed", "t the whole session", "session"
	if isWhole {
		title, keys, other = "What this session changed", "t the last prompt", "turn"
	}
	summary, lines := []string{"Reading…"}, []string(nil)
	read := func(m *model) reader {
		id := m.id
		return func(ctx context.Context) (_ func(), err error) {
			var diffs []skeptype.Diff
			if isWhole {
				diffs, err = m.backend.Diff(ctx, id)
			} else {
				diffs, err = m.backend.DiffTurns(ctx, id, 1)
			}
			found := append(diffs, skeptype.Diff{})[0]
			return func() {
				summary = slices.Collect(strings.Lines(strings.TrimRight(cmp.Or(found.Stat, "No file."), "\n") + "\n" + found.Note))
				lines = slices.Collect(strings.Lines(found.Patch))
			}, err
		}
	}
	return &page{
		title: title, keys: keys, source: source{read: read}, scroller: document(),
		content: func(m *model) blocks {
			return blocks{len(summary) + len(lines), func(i int) []string {
				if i < len(summary) {
					return wrap(summary[i], m.width)
				}
				return patchLine(lines[i-len(summary)], m.width)
			}}
		},
		act: func(m *model, key string) tea.Cmd {
			if key != "t" {
				return nil
			}
			m.pop()
			return m.diffCommand(other)
		},
	}
}

// patchLine sets each file's heading apart, since a patch has no blank line there.
func patchLine(line string, width int) []string {
	if strings.HasPrefix(line, "diff --git ") {
		return append([]string{""}, paint(bold, "", wrap(line, width))...)
	}
	return diff(text.ClipMiddle(line, unfoldedChars), width)
}
