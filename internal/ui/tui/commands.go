package tui

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/agnivade/levenshtein"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine/webui"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/bill"
)

// slashCommand is a slash command.
type slashCommand struct {
	name, help string
	run        func(m *model, argument string) tea.Cmd
}

func slashCommands() []slashCommand {
	sessions := func(m *model, query string) tea.Cmd { return m.push(m.sessionPicker(query)) }
	newSession := func(m *model, _ string) tea.Cmd { return m.switchSession("") }
	return []slashCommand{
		{"/diff", "what the last prompt changed; or with session, all of them", (*model).diffCommand},
		{"/undo", "take back the last prompt and its changes, or the last N", (*model).undoCommand},
		{"/redo", "take back the last undo", (*model).redoCommand},
		{"/fork", "go on in a copy of this session, less its last N prompts", (*model).forkCommand},
		{"/goal", `work until TEXT is met; first --verify "CMD", --budget N`, (*model).goalCommand},
		{"/swarm", "toggle swarm mode; or on, off, or a PROMPT to fan out", (*model).swarmCommand},
		{"/agents", "the swarm's agents, or with an ID those of an earlier one", (*model).showAgents},
		{"/stages", "the pipeline's stages", (*model).stagesCommand},
		{"/review", "accept, reject or send back a swarm's diffs", (*model).showReview},
		{"/tasks", "background tasks", func(m *model, _ string) tea.Cmd { return m.push(taskList()) }},
		{"/crons", "crons", func(m *model, _ string) tea.Cmd { return m.push(cronList(m.backend)) }},
		{"/permission", "set the mode: plan, manual, auto or yolo", (*model).permissionCommand},
		{"/plan", "toggle plan mode; or a PROMPT to plan", (*model).planCommand},
		{"/model", "pick a model by its price, or give its NAME", (*model).modelCommand},
		{"/cost", "the tokens and the money that this session has used", (*model).costCommand},
		{"/compact", "summarise the conversation, to free the model's context", (*model).compactCommand},
		{"/copy", "copy the last answer", (*model).copyCommand},
		{"/export", "save the conversation as Markdown, in a FILE", (*model).exportCommand},
		{"/init", "have the model write this project's AGENTS.md", (*model).initCommand},
		{"/sessions", "search, open and rename sessions", sessions},
		{"/resume", "another name for /sessions", sessions},
		{"/rename", "give this session a TITLE", (*model).renameCommand},
		{"/new", "start a new session; this one goes on", newSession},
		{"/clear", "another name for /new", newSession},
		{"/ui", "open this session in the Temporal UI", (*model).uiCommand},
		{"/help", "keys and commands", func(m *model, _ string) tea.Cmd { return m.push(helpPage(m.skills())) }},
		{"/exit", "detach", func(*model, string) tea.Cmd { return tea.Quit }},
	}
}

var commandForm = regexp.MustCompile(`(?s)^(/[a-z]+)(?:\s+(.*))?$`)

// builtInMatches is the interface's own commands, as they are offered.
func builtInMatches() (matches []match) {
	for _, c := range slashCommands() {
		matches = append(matches, match{c.name, c.help})
	}
	return matches
}

// skills reads the session's afresh, as they are typed. One with the name of a command needs the longer form.
func (m *model) skills() (matches []match) {
	listed, _ := m.backend.Skills(client.Settings{Dir: cmp.Or(m.Session.Cwd, m.defaults.Dir), Env: m.defaults.Env})
	for _, skill := range listed {
		typed := "/" + skill.Name
		if slices.ContainsFunc(slashCommands(), func(c slashCommand) bool { return c.name == typed }) {
			typed = "/skill:" + skill.Name
		}
		matches = append(matches, match{typed, text.OneLine(skill.Hint+" "+skill.Description, 200)})
	}
	return matches
}

func errNoCommand(typed string, skills []match) error {
	way, least := "/help lists them", 3
	for _, c := range append(builtInMatches(), skills...) {
		if slips := levenshtein.ComputeDistance(typed, c.text); slips < least {
			way, least = "did you mean "+c.text+"?", slips
		}
	}
	return fmt.Errorf("there is no command %s: %s", typed, way)
}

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
	return m.askModeFor("Swarm in manual mode?",
		"In manual mode, each agent waits for you before it edits a file or runs a command.", typed, start)
}

const initPrompt = `Write this project's AGENTS.md, which coding agents read before they start work here. ` +
	`If there is one, improve it, and keep what is still true.

First read the README, the build and CI files, any other agents' instructions, and enough code to be sure. ` +
	`Then give the exact commands to build, lint and test, with how to run one test; where the main parts are; ` +
	`and the conventions and traps that a newcomer could not guess. ` +
	`Leave out general advice, and all that a listing of the files shows. Aim for under 60 lines.`

func (m *model) initCommand(more string) tea.Cmd {
	return m.send(client.Prompt{Text: strings.TrimSpace(initPrompt + "\n\n" + more)}, strings.TrimSpace("/init "+more))
}

func (m *model) costCommand(string) tea.Cmd {
	s := m.Session
	if s.Usage.InputTokens+s.Usage.OutputTokens == 0 {
		m.notice = notice{text: "This session has used no tokens yet."}
		return nil
	}
	said := fmt.Sprintf("This session and its agents: %s. %s tokens in (%s), %s out.", bill.Cost(s.Usage),
		formatTokens(s.Usage.InputTokens), bill.HitRate(s.Usage), formatTokens(s.Usage.OutputTokens))
	if s.CutOffTokens > 0 {
		said += fmt.Sprintf(" About %s more went to calls that were cut off.", formatTokens(s.CutOffTokens))
	}
	if s.LastTurn != nil && s.LastTurn.Usage.PricedTokens > 0 {
		said += " The last prompt: " + bill.Cost(s.LastTurn.Usage) + "."
	}
	if s.Budget > 0 {
		said += " Its budget is " + text.Money(s.Budget, string(s.Usage.Currency)) + "."
	}
	if s.BudgetTokens > 0 {
		said += " It may use " + formatTokens(s.BudgetTokens) + " tokens."
	}
	m.notice = notice{text: said}
	return nil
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

func helpPage(skills []match) screen {
	lines := []string{
		"enter        send; during a turn, the model reads it at its next step",
		"ctrl+j       a new line (also shift+enter, alt+enter)",
		"!COMMAND     run it yourself; the model sees the output",
		"@FILE        attach a file or an image",
		"esc          interrupt the turn; tasks go on",
		"shift+tab    the next mode: manual, auto or plan",
		"ctrl+d       detach; everything goes on",
		"tab          complete; or show the agents, or an approval that was put off",
		"↑ ↓ ctrl+r   earlier prompts; search them",
		"ctrl+g       write the prompt in $EDITOR",
		"pgup pgdown  scroll",
		"ctrl+o       unfold reasoning and results",
		"",
	}
	for _, c := range append(builtInMatches(), skills...) {
		lines = append(lines, fmt.Sprintf("%-12s %s", c.text, c.help))
	}
	return &page{title: "Help", scroller: document(), content: func(m *model) blocks {
		return blocks{len(lines), func(i int) []string { return paint(plain, " ", wrap(lines[i], m.width-1)) }}
	}}
}
