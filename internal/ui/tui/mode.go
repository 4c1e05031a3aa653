package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/wire"
)

var aboutMode = map[client.Mode]string{
	client.ModePlan: "only read, until I approve a plan", client.ModeManual: "ask before each edit and command",
	client.ModeAuto: "edit here, and run commands in the sandbox",
	client.ModeYolo: "do anything that no rule denies",
}

func modeChoices(pick func(client.Mode) tea.Cmd, modes ...client.Mode) (choices []choice) {
	for _, mode := range modes {
		key := string(mode[:1])
		if mode == client.ModeYolo {
			key = "!" // In the other dialogs y means "once", so people press it from habit.
		}
		label := fmt.Sprintf("%-6s  %s", mode, aboutMode[mode])
		choices = append(choices, choice{key: key, label: label, pick: func(string) tea.Cmd { return pick(mode) }})
	}
	return choices
}

func (m *model) setMode(mode client.Mode) tea.Cmd {
	return m.configure(client.Settings{Permission: mode}, "The permission mode is "+string(mode)+".")
}

func (m *model) permissionCommand(mode string) tea.Cmd {
	if mode != "" {
		return m.setMode(client.Mode(strings.ToLower(mode)))
	}
	m.dialog = &dialog{
		title: "Permission mode", choices: modeChoices(m.setMode, wire.Modes...),
		chosen: max(slices.Index(wire.Modes, m.mode()), 0),
	}
	return nil
}

func (m *model) planCommand(prompt string) tea.Cmd {
	switch {
	case prompt == "off" || prompt == "" && m.mode() == client.ModePlan:
		return m.setMode(cmp.Or(m.Session.BeforePlan, client.ModeManual))
	case prompt == "on" || prompt == "":
		return m.setMode(client.ModePlan)
	}
	return m.send(client.Prompt{Text: prompt, Settings: client.Settings{Permission: client.ModePlan}}, "/plan "+prompt)
}

// modePause is how long Shift-Tab waits for its next press. A mode that is only passed on the way must never hold,
// since auto would release the calls that wait.
const modePause = 700 * time.Millisecond

// modeSwitch is a mode that Shift-Tab has chosen, and that the session has yet to be given.
type modeSwitch struct {
	mode    client.Mode
	pressed time.Time
}

// mode is the one that holds for the next prompt.
func (m *model) mode() client.Mode { return cmp.Or(m.switching.mode, m.Session.Permission) }

// cycleMode never reaches yolo, which takes a word or a key of its own.
func (m *model) cycleMode() {
	next := map[client.Mode]client.Mode{client.ModeManual: client.ModeAuto, client.ModeAuto: client.ModePlan}[m.mode()]
	m.switching = modeSwitch{mode: cmp.Or(next, client.ModeManual), pressed: m.now}
	m.notice = notice{text: fmt.Sprintf("%s: %s", m.switching.mode, aboutMode[m.switching.mode])}
}

// settleMode gives the session the chosen mode. A new one gets it with its first prompt, and is not made for this.
func (m *model) settleMode() tea.Cmd {
	chosen := m.switching
	if chosen.pressed.IsZero() || !m.exists {
		return nil
	}
	m.switching.pressed = time.Time{}
	id, said := m.id, m.notice
	cmd := m.act(func(ctx context.Context) error {
		return m.backend.Configure(ctx, id, client.Settings{Permission: chosen.mode})
	}, func(error) {
		if m.switching == (modeSwitch{mode: chosen.mode}) {
			m.switching = modeSwitch{}
		}
	})
	m.notice = said
	return cmd
}

// askModeFor starts work that nobody will want to approve call by call. In manual mode, it first offers the others.
func (m *model) askModeFor(title, body, typed string, start func(client.Mode) tea.Cmd) tea.Cmd {
	if m.mode() != client.ModeManual {
		return start("")
	}
	m.dialog = &dialog{
		title: title, body: body, choices: modeChoices(start, client.ModeManual, client.ModeAuto, client.ModeYolo),
		cancel: func() { m.input.restore(typed) },
	}
	return nil
}
