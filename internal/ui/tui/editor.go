package tui

import (
	tea "charm.land/bubbletea/v2"

	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/skep/skep/internal/config"
	sysinput "github.com/skep/skep/internal/sys/input"
)

// openEditor lets the person write the prompt in their own editor. If that fails, the field keeps what it had.
func (m *model) openEditor() tea.Cmd {
	file, err := os.CreateTemp("", "skep-prompt-*.md")
	if err == nil {
		_, err = file.WriteString(m.input.whole())
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		m.fail(err)
		return nil
	}
	// The variable may have arguments, as in "code --wait", so a shell reads it, as it does for git.
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	return tea.ExecProcess(exec.Command("sh", "-c", editor+` "$1"`, "sh", file.Name()), func(err error) tea.Msg {
		return applyMsg(func() tea.Cmd {
			m.takeEdited(file.Name(), editor, err)
			return nil
		})
	})
}

func (m *model) takeEdited(path, editor string, editorErr error) {
	if editorErr != nil {
		_ = os.Remove(path)
		m.fail(fmt.Errorf("%s failed (%w), so the prompt is as it was: $VISUAL or $EDITOR names the editor", editor, editorErr))
		return
	}
	written, err := sysinput.File(path).Text(config.MaxPromptBytes)
	if err != nil {
		m.fail(err) // It names the file, which is kept.
		return
	}
	_ = os.Remove(path)
	m.input.take()
	m.input.restore(strings.TrimSpace(written))
}
