package tui

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
)

// keptOutput is how many bytes of a command's output are kept from its start, and as many from its end.
const keptOutput = 15_000

// shellCommand is one that the person has typed after a !. It is theirs, so it runs with no sandbox and no approval.
type shellCommand struct {
	line string
	stop context.CancelFunc

	mu         sync.Mutex
	head, tail []byte
	dropped    int
}

// Write keeps both ends of the output.
func (c *shellCommand) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fits := min(keptOutput-len(c.head), len(data))
	c.head, c.tail = append(c.head, data[:fits]...), append(c.tail, data[fits:]...)
	if over := len(c.tail) - keptOutput; over > 0 {
		c.tail, c.dropped = c.tail[over:], c.dropped+over
	}
	return len(data), nil
}

func (c *shellCommand) output() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	gap := ""
	if c.dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes are left out here.]\n", c.dropped)
	}
	return text.AsSeen(string(c.head) + gap + string(c.tail))
}

// run returns the output, with a last line if the command did not succeed. An error means that it did not start.
func (c *shellCommand) run(ctx context.Context, dir string) (string, error) {
	command := exec.CommandContext(ctx, "bash", "-c", c.line)
	command.Dir, command.Stdout, command.Stderr = dir, c, c
	// In a session of its own it cannot take the terminal, and all that it starts can be ended together.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error {
		proc.Tree{Leader: proc.Find(command.Process.Pid)}.End(time.Second)
		return nil
	}
	command.WaitDelay = time.Second // What it leaves in the background may keep its output open.
	if err := command.Start(); err != nil {
		return "", fmt.Errorf("the command did not start: %w", err)
	}
	_ = command.Wait() // The state says how it ended.
	output := strings.TrimRight(c.output(), "\n")
	if ctx.Err() != nil {
		output += "\n[stopped by the person]"
	} else if !command.ProcessState.Success() {
		output += "\n[" + command.ProcessState.String() + "]"
	}
	return strings.TrimLeft(output, "\n"), nil
}

// runCommand is an action, so a prompt that is typed meanwhile reaches the model after the output.
func (m *model) runCommand(line string) tea.Cmd {
	if line == "" {
		m.fail(errors.New("put a command after the !, as in !git status"))
		return nil
	}
	running, stop := context.WithCancel(m.ctx)
	command := &shellCommand{line: line, stop: stop}
	id, dir, settings := m.id, m.directory(), m.settings(client.Settings{})
	m.commands, m.chat.top = append(m.commands, command), nil
	return m.act(func(ctx context.Context) error {
		defer stop()
		in, err := dir(ctx)
		if err != nil {
			return err
		}
		output, err := command.run(running, in)
		if err != nil {
			return err
		}
		return m.backend.ShowCommand(ctx, id, line, output, settings)
	}, func(err error) {
		m.commands = slices.DeleteFunc(m.commands, func(other *shellCommand) bool { return other == command })
		m.noteCreation(err)
	})
}

// stopCommands ends those that are running or waiting to.
func (m *model) stopCommands() {
	for _, command := range m.commands {
		command.stop()
	}
}

// shellLines shows a command with the end of its output.
func (t *theme) shellLines(line, output string, width int) []string {
	lines := paint(bold, warning.Render("! "), wrap(line, width-2))
	if output == "" {
		return lines
	}
	return append(lines, paint(plain, "  ", t.foldToEnd(output, foldedDiff, width-2, plain))...)
}
