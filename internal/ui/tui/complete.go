package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/sys/walk"
)

// completion offers the commands after a slash, and the files after an @.
type completion struct {
	word    string // before the cursor
	matches []match
	chosen  int

	files   []string
	indexed time.Time
	skills  []match
	// skillsRead says that they have been read since the slash was typed.
	skillsRead bool
}

type match struct{ text, help string }

const (
	maxMatches = 6
	maxFiles   = 50_000
)

func (in *input) complete() {
	line := []rune(strings.Split(in.area.Value(), "\n")[in.area.Line()])
	before := string(line[:min(in.area.Column(), len(line))])
	in.word = before[strings.LastIndexByte(before, ' ')+1:]
	in.matches = nil
	in.chosen = 0
	if strings.HasPrefix(in.word, "/") && in.word == in.area.Value() {
		for _, c := range append(builtInMatches(), in.skills...) {
			if strings.HasPrefix(strings.Replace(c.text, "/skill:", "/", 1), in.word) || strings.HasPrefix(c.text, in.word) {
				in.matches = append(in.matches, c)
			}
		}
	}
	if part, isFile := strings.CutPrefix(strings.ToLower(in.word), "@"); isFile {
		for _, path := range in.files {
			if strings.Contains(strings.ToLower(path), part) {
				in.matches = append(in.matches, match{text: mentionOf(path)})
			}
		}
		slices.SortStableFunc(in.matches, func(a, b match) int { return len(a.text) - len(b.text) })
	}
}

// offerSkills reads them once for each slash that begins the field.
func (in *input) offerSkills(read func() []match) {
	wasRead := in.skillsRead
	if in.skillsRead = strings.HasPrefix(in.word, "/"); in.skillsRead && !wasRead {
		in.skills = read()
		in.complete()
	}
}

// indexFiles lists the project when an @ first needs it, and again once that list is old.
func (in *input) indexFiles(ctx context.Context, dir string) tea.Cmd {
	if !strings.HasPrefix(in.word, "@") || time.Since(in.indexed) < 10*time.Second {
		return nil
	}
	in.indexed = time.Now()
	return func() tea.Msg {
		var files []string
		for entry := range walk.Tree(ctx, dir, 0) {
			if !entry.IsDir() {
				files = append(files, entry.Path)
				if len(files) == maxFiles {
					break
				}
			}
		}
		return applyMsg(func() tea.Cmd {
			in.files = files
			in.complete()
			return nil
		})
	}
}

// completing reports whether a key was for the list of matches.
func (in *input) completing(key string) bool {
	switch count := len(in.matches); {
	case count == 0, key == "enter" && in.matches[in.chosen].text == in.word:
		return false
	case key == "up":
		in.chosen = (in.chosen + count - 1) % count
	case key == "down":
		in.chosen = (in.chosen + 1) % count
	case key == "esc":
		in.matches = nil
	case key == "tab" || key == "enter":
		for range utf8.RuneCountInString(in.word) {
			in.area, _ = in.area.Update(tea.KeyPressMsg{Code: tea.KeyBackspace})
		}
		in.area.InsertString(in.matches[in.chosen].text + " ")
		in.matches = nil
	default:
		return false
	}
	return true
}

func (c completion) suggestions(width int) (lines []string) {
	first := max(c.chosen-maxMatches+1, 0)
	for i := first; i < min(first+maxMatches, len(c.matches)); i++ {
		mark, style := "  ", plain
		if i == c.chosen {
			mark, style = "▸ ", accent
		}
		lines = append(lines, pad(style.Render(fmt.Sprintf("%s%-12s", mark, text.OneLine(c.matches[i].text, 200)))+" "+
			faint.Render(c.matches[i].help), width))
	}
	return lines
}
