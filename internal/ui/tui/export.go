package tui

import (
	tea "charm.land/bubbletea/v2"

	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/atotto/clipboard"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// copyCommand asks both this machine and the terminal, which over ssh is on another.
func (m *model) copyCommand(string) tea.Cmd {
	for _, message := range slices.Backward(m.Conversation.Messages) {
		answer := text.Printable(strings.TrimSpace(message.Content))
		if message.Role != skeptype.RoleAssistant || answer == "" {
			continue
		}
		copyHere := func(context.Context) (bool, error) { return clipboard.WriteAll(answer) == nil, nil }
		return tea.Batch(tea.SetClipboard(answer), query(m, "Copying…", copyHere, func(isCopied bool) tea.Cmd {
			m.notice = notice{text: "Copied the last answer."}
			if !isCopied {
				m.notice.text = "Gave the last answer to the terminal to copy. If it does not allow that, use /export."
			}
			return nil
		}))
	}
	m.notice = notice{text: "There is no answer to copy yet."}
	return nil
}

func (m *model) exportCommand(name string) tea.Cmd {
	if len(m.Conversation.Messages) == 0 {
		m.notice = notice{text: "There is nothing to export yet."}
		return nil
	}
	path := pathFrom(m.Session.Cwd, cmp.Or(strings.Trim(name, `"'`), fmt.Sprintf("skep-%s-%s.md", wire.Root(m.id), m.now.Format("20060102-150405"))))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s is there already: give /export another name", path)
	}
	if err == nil {
		_, err = file.WriteString(asMarkdown(m.Session.Title, m.Conversation.Messages))
		err = errors.Join(err, file.Close())
	}
	m.notice = notice{text: "Saved the conversation in " + path}
	if err != nil {
		m.fail(err)
	}
	return nil
}

// asMarkdown keeps prompts and replies as they were written. What came from a file or a command stays text.
func asMarkdown(title string, messages []client.Message) string {
	parts := []string{"# " + text.Code(cmp.Or(title, "skep"))}
	for _, message := range messages {
		switch {
		case message.Origin == skeptype.OriginPerson:
			parts = append(parts, "## You", message.Content)
			if attached := attachmentsOf(message); attached != "" {
				parts = append(parts, text.Code(attached))
			}
			parts = append(parts, "## skep")
		case message.Role != skeptype.RoleAssistant:
			parts = append(parts, text.CodeBlock(message.Content))
		case message.Interrupted:
			parts = append(parts, message.Content, "*(interrupted)*")
		case strings.TrimSpace(message.Content) != "":
			parts = append(parts, strings.TrimSpace(message.Content))
		}
		for _, call := range message.ToolCalls {
			parts = append(parts, text.Code(call.Name+" "+call.Summary))
			if isEdit(call.Name) {
				parts = append(parts, text.CodeBlock(editDiff(argumentsOf(call))))
			}
		}
	}
	return text.Printable(strings.Join(parts, "\n\n")) + "\n"
}
