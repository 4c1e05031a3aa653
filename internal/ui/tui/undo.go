package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/undos"
	"github.com/skep/skep/skeptype"
)

// countOf reads the argument of /undo or /fork, which may be empty.
func (m *model) countOf(command, argument string) (count int, isValid bool) {
	count, err := strconv.Atoi(cmp.Or(argument, "0"))
	switch {
	case !m.exists:
		m.fail(errors.New("this session has had no prompt yet"))
	case err != nil || argument != "" && count < 1:
		m.fail(fmt.Errorf("%s takes a number of prompts, as in %[1]s 2, or nothing", command))
	default:
		return count, true
	}
	return 0, false
}

func (m *model) undoCommand(argument string) tea.Cmd {
	turns, isValid := m.countOf("/undo", argument)
	if !isValid {
		return nil
	}
	return m.offerUndo(max(turns, 1))
}

// offerUndo shows what an undo would change, and asks.
func (m *model) offerUndo(turns int) tea.Cmd {
	id := m.id
	preview := func(ctx context.Context) (skeptype.Undo, error) {
		return m.backend.Undo(ctx, id, client.UndoOptions{Turns: turns, Confirmation: client.Confirmation{DryRun: true}})
	}
	return query(m, "Looking at the files…", preview, func(shown skeptype.Undo) tea.Cmd {
		m.offer(&dialog{
			title: "Undo " + undos.Count(shown) + "?", body: undoBody(shown), render: renderUndo,
			choices: m.undoChoices(turns, shown),
		})
		return nil
	})
}

func (m *model) undoChoices(turns int, shown skeptype.Undo) []choice {
	id, agreed := m.id, client.Confirmation{Cursor: shown.Cursor}
	undo := func(options client.UndoOptions) func(string) tea.Cmd {
		options.Turns = turns
		return func(string) tea.Cmd {
			return m.rewind(func(ctx context.Context) (skeptype.Undo, error) { return m.backend.Undo(ctx, id, options) }, m.onUndone)
		}
	}
	choices := []choice{{key: "y", label: "Undo", pick: undo(client.UndoOptions{Confirmation: agreed})}}
	if shown.Messages && len(shown.Files) > 0 {
		choices[0].label = "Undo the messages and the files"
		choices = append(choices,
			choice{key: "m", label: "Only the messages", pick: undo(client.UndoOptions{KeepFiles: true})},
			choice{key: "f", label: "Only the files", pick: undo(client.UndoOptions{KeepMessages: true, Confirmation: agreed})})
	}
	if shown.Messages {
		choices = append(choices, choice{
			key: "b", label: "Fork from before it instead, and change nothing", pick: func(string) tea.Cmd { return m.fork(turns) },
		})
	}
	if len(m.prompts()) > 1 {
		choices = append(choices, choice{key: "e", label: "Go back to another prompt…", pick: func(string) tea.Cmd {
			return m.push(promptPicker(m.prompts()))
		}})
	}
	return append(choices, choice{key: "n", label: "Cancel", pick: func(string) tea.Cmd { return nil }})
}

// undoBody has the caveats before the files, which may be too many for the screen.
func undoBody(shown skeptype.Undo) string {
	return strings.Join(slices.Concat(undos.Prompts(shown), undos.Caveats(shown), undos.Files(shown)), "\n")
}

func renderUndo(_ *theme, body string, width int) (lines []string) {
	styles := map[string]lipgloss.Style{">": bold, "delete": bad, "recreate": good, "skip": warning, "Warning:": warning, "Not": faint}
	for line := range strings.Lines(body) {
		word, _, _ := strings.Cut(line, " ")
		lines = append(lines, paint(styles[word], "", wrap(line, width))...)
	}
	return lines
}

// rewind makes an undo or a redo. The session is busy for that moment, which is no end of work to ring for.
func (m *model) rewind(do func(context.Context) (skeptype.Undo, error), then func(skeptype.Undo)) tea.Cmd {
	var done skeptype.Undo
	m.isRewinding = true
	return m.act(func(ctx context.Context) (err error) {
		done, err = do(ctx)
		return err
	}, func(err error) {
		m.isRewinding, m.stream, m.chat.top = false, stream{}, nil
		if err == nil {
			then(done)
		}
	})
}

func (m *model) onUndone(done skeptype.Undo) {
	m.notice = notice{text: "Undone: " + undos.Count(done) + ". /redo takes that back."}
	if done.Messages {
		m.input.giveBack(done.Prompts[0])
	}
	m.nameSkipped(done)
}

// nameSkipped is for a file that changed, or could not be written, after the person had agreed.
func (m *model) nameSkipped(done skeptype.Undo) {
	var names []string
	for _, file := range done.Skipped {
		names = append(names, file.Path)
	}
	if len(names) > 0 {
		m.notice.text += " Skipped: " + text.Some(names, 5) + "."
	}
}

func (m *model) redoCommand(string) tea.Cmd {
	if _, isValid := m.countOf("/redo", ""); !isValid {
		return nil
	}
	return m.offerRedo(0)
}

// offerRedo shows what would come back of the latest undo, or of one that is some before it.
func (m *model) offerRedo(skip int) tea.Cmd {
	id := m.id
	redo := func(step client.Confirmation) func(context.Context) (skeptype.Undo, error) {
		return func(ctx context.Context) (skeptype.Undo, error) {
			return m.backend.Redo(ctx, id, client.RedoOptions{Confirmation: step, Skip: skip})
		}
	}
	return query(m, "Looking at the files…", redo(client.Confirmation{DryRun: true}), func(shown skeptype.Undo) tea.Cmd {
		agree := func(string) tea.Cmd {
			return m.rewind(redo(client.Confirmation{Cursor: shown.Cursor}), func(done skeptype.Undo) {
				m.notice = notice{text: "Redone: " + undos.Count(done) + "."}
				m.nameSkipped(done)
			})
		}
		m.offer(&dialog{
			title: "Redo " + undos.Count(shown) + "?", body: undoBody(shown), render: renderUndo,
			choices: []choice{
				{key: "y", label: "Redo", pick: agree},
				{key: "e", label: "Look at the undo before this one", pick: func(string) tea.Cmd { return m.offerRedo(skip + 1) }},
				{key: "n", label: "Cancel", pick: func(string) tea.Cmd { return nil }},
			},
		})
		return nil
	})
}

// earlierPrompt is one of the session's, with how many an undo to it takes back.
type earlierPrompt struct {
	text  string
	turns int
}

func promptPicker(prompts []string) screen {
	var rows []earlierPrompt
	for _, prompt := range slices.Backward(prompts) {
		rows = append(rows, earlierPrompt{prompt, len(rows) + 1})
	}
	return newPicker(&list[earlierPrompt]{
		title: "Go back to before…", keys: "enter shows what would change", empty: "No prompt has those words.",
		items: func(*model) ([]earlierPrompt, bool) { return rows, true },
		row: func(_ *model, prompt earlierPrompt, width int) string {
			return faint.Render(fmt.Sprintf("%3d  ", prompt.turns)) + cell(prompt.text, width-5)
		},
		act: onEnter(func(m *model, prompt earlierPrompt) tea.Cmd { return m.offerUndo(prompt.turns) }),
	}, func(prompt earlierPrompt) string { return prompt.text })
}

func (m *model) forkCommand(argument string) tea.Cmd {
	turns, isValid := m.countOf("/fork", argument)
	if !isValid {
		return nil
	}
	return m.fork(turns)
}

// fork opens a copy of the session that lacks its last few prompts. The first of those is then ready to be changed.
func (m *model) fork(turns int) tea.Cmd {
	id, prompts := m.id, m.prompts()
	fork := func(ctx context.Context) (client.Receipt, error) {
		return m.backend.Fork(ctx, id, client.ForkOptions{Turns: turns})
	}
	return query(m, "Forking…", fork, func(made client.Receipt) tea.Cmd {
		opened := m.switchSession(made.ID)
		m.notice = notice{text: fmt.Sprintf("This is %s, a fork of %s. The two share their files, and /sessions has both.", made.ID, id)}
		if made.Warning != "" {
			m.notice.text += " Warning: " + made.Warning + "."
		}
		if 0 < turns && turns <= len(prompts) {
			m.input.giveBack(prompts[len(prompts)-turns])
		}
		return opened
	})
}
