package tui

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine/webui"
	"github.com/skep/skep/internal/wire"
)

// slashCommand is a slash command.
type slashCommand struct {
	name, help string
	run        func(m *model, argument string) tea.Cmd
}

func slashCommands() []slashCommand {
	return []slashCommand{
		{"/swarm", "toggle swarm mode; or on, off, or a PROMPT to fan out", (*model).swarmCommand},
		{"/agents", "the swarm's agents, or with an ID those of an earlier one", (*model).showAgents},
		{"/stages", "the pipeline's stages", (*model).stagesCommand},
		{"/review", "accept, reject or send back a swarm's diffs", (*model).showReview},
		{"/tasks", "background tasks", func(m *model, _ string) tea.Cmd { return m.push(taskList()) }},
		{"/crons", "crons", func(m *model, _ string) tea.Cmd { return m.push(cronList(m.backend)) }},
		{
			"/sessions", "open another session", func(m *model, _ string) tea.Cmd {
				return m.push(sessionList(m.backend))
			},
		},
		{"/permission", "set the mode: plan, manual, auto or yolo", (*model).permissionCommand},
		{"/plan", "toggle plan mode; or a PROMPT to plan", (*model).planCommand},
		{"/model", "change the model: /model provider/NAME", (*model).modelCommand},
		{"/compact", "summarise the conversation, to free the model's context", (*model).compactCommand},
		{
			"/new", "start a new session; this one goes on", func(m *model, _ string) tea.Cmd {
				return m.switchSession("")
			},
		},
		{"/ui", "open this session in the Temporal UI", (*model).uiCommand},
		{"/help", "keys and commands", func(m *model, _ string) tea.Cmd { return m.push(helpPage()) }},
		{"/exit", "detach", func(*model, string) tea.Cmd { return tea.Quit }},
	}
}

var commandForm = regexp.MustCompile(`(?s)^(/[a-z]+)(?:\s+(.*))?$`)

// splitCommand finds no name in a prompt that only starts with a path.
func splitCommand(typed string) (name, argument string) {
	if parts := commandForm.FindStringSubmatch(typed); parts != nil {
		return parts[1], strings.TrimSpace(parts[2])
	}
	return "", ""
}

func (m *model) swarmCommand(argument string) tea.Cmd {
	typed := strings.TrimSpace("/swarm " + argument)
	if _, err := m.backend.Preview(m.id, m.settings(client.Settings{})); err != nil {
		m.input.restore(typed)
		m.fail(err)
		return nil
	}
	word := strings.ToLower(argument)
	if word == "off" || word == "" && m.Session.SwarmMode != client.SwarmOff {
		return m.configure(client.Settings{SwarmMode: client.SwarmOff}, "Swarm mode is off.")
	}
	start := func(mode client.Mode) tea.Cmd {
		if word == "" || word == "on" {
			return m.configure(client.Settings{SwarmMode: client.SwarmManual, Permission: mode}, "Swarm mode is on.")
		}
		return m.send(client.Prompt{Text: argument, Swarm: true, Settings: client.Settings{Permission: mode}}, typed)
	}
	if m.Session.Permission != client.ModeManual {
		return start("")
	}
	m.dialog = &dialog{
		title:   "Swarm in manual mode?",
		body:    "In manual mode, each agent waits for you before it edits a file or runs a command.",
		choices: modeChoices(start, client.ModeManual, client.ModeAuto, client.ModeYolo),
		cancel:  func() { m.input.restore(typed) },
	}
	return nil
}

func modeChoices(pick func(client.Mode) tea.Cmd, modes ...client.Mode) (choices []choice) {
	about := map[client.Mode]string{
		client.ModePlan: "only read, until I approve a plan", client.ModeManual: "ask before each edit and command",
		client.ModeAuto: "edit here, and run commands in the sandbox",
		client.ModeYolo: "do anything that no rule denies",
	}
	for _, mode := range modes {
		key := string(mode[:1])
		if mode == client.ModeYolo {
			key = "!" // In the other dialogs y means "once", so people press it from habit.
		}
		label := fmt.Sprintf("%-6s  %s", mode, about[mode])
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
		chosen: max(slices.Index(wire.Modes, m.Session.Permission), 0),
	}
	return nil
}

func (m *model) planCommand(prompt string) tea.Cmd {
	switch {
	case prompt == "off" || prompt == "" && m.Session.Permission == client.ModePlan:
		return m.setMode(cmp.Or(m.Session.BeforePlan, client.ModeManual))
	case prompt == "on" || prompt == "":
		return m.setMode(client.ModePlan)
	}
	return m.send(client.Prompt{Text: prompt, Settings: client.Settings{Permission: client.ModePlan}}, "/plan "+prompt)
}

func (m *model) modelCommand(name string) tea.Cmd {
	if name == "" {
		m.notice = notice{text: "The model is " + m.Session.Model + ". /model provider/NAME changes it."}
		return nil
	}
	return m.configure(client.Settings{Model: name}, "The model is "+name+" from the next step on.")
}

func (m *model) compactCommand(string) tea.Cmd {
	if len(m.Conversation.Messages) == 0 {
		m.notice = notice{text: "There is nothing to compact yet."}
		return nil
	}
	id := m.id
	return m.act(func(ctx context.Context) error {
		return m.backend.Compact(ctx, id)
	}, m.noticeOnSuccess("The conversation is compacted at the next step."))
}

func (m *model) uiCommand(string) tea.Cmd {
	var link string
	id := map[bool]client.ID{true: m.id}[m.exists]
	return m.act(func(ctx context.Context) (err error) {
		link, err = m.backend.UI(ctx, id)
		if err == nil {
			_ = webui.Open(link) // The link is shown either way.
		}
		return err
	}, func(err error) { m.noticeOnSuccess(link)(err) })
}

func (m *model) switchSession(id client.ID) tea.Cmd {
	if err := m.open(id); err != nil {
		m.fail(err)
	}
	return m.firstSnapshot()
}

func helpPage() screen {
	lines := []string{
		"enter        send; during a turn, the model reads it at its next step",
		"ctrl+j       a new line (also shift+enter, alt+enter)",
		"esc          interrupt the turn; tasks go on",
		"ctrl+d       detach; everything goes on",
		"tab          complete; or show the agents, or an approval that was put off",
		"↑ ↓          earlier prompts",
		"pgup pgdown  scroll",
		"ctrl+o       unfold reasoning and results",
		"",
	}
	for _, c := range slashCommands() {
		lines = append(lines, fmt.Sprintf("%-12s %s", c.name, c.help))
	}
	return &page{title: "Help", scroller: transcript{top: &position{}}, content: func(m *model) blocks {
		return blocks{len(lines), func(i int) []string { return paint(plain, " ", wrap(lines[i], m.width-1)) }}
	}}
}
