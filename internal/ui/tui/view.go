package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/bill"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (m *model) View() tea.View {
	lines, cursor := m.frame()
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	view.Cursor = cursor
	view.WindowTitle = text.OneLine("skep "+m.Session.Title, 60)
	return view
}

// frame is exactly as high as the terminal, and nowhere wider.
func (m *model) frame() (lines []string, cursor *tea.Cursor) {
	foot := m.noticeLines()
	switch {
	case m.dialog != nil:
		foot = append(foot, m.dialog.view(m.theme, m.width, m.height-2-len(foot))...)
	case len(m.screens) == 0:
		foot = append(foot, m.input.suggestions(m.width)...)
		field := m.input.view(m.width, m.height/3)
		cursor = m.input.area.Cursor()
		if cursor != nil {
			cursor.Y += m.height - len(field)
		}
		foot = append(foot, field...)
	}
	foot = append(foot, m.statusLine())
	room := max(m.height-len(foot), 0)
	if len(m.screens) > 0 {
		lines = m.screens[len(m.screens)-1].view(m, room)
	} else {
		lines = m.chatLines(room)
	}
	lines = slices.Concat(lines[:min(len(lines), room)], make([]string, max(room-len(lines), 0)), foot)
	lines = lines[len(lines)-m.height:]
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return lines, cursor
}

func (m *model) chatLines(room int) []string {
	var pinned []string
	if m.runsPipeline() || m.Pipeline != nil && len(m.Conversation.Messages) == 0 {
		pinned = pipelinePanel(*m.Pipeline, m.width, room*2/3)
	} else if m.swarming() || m.Swarm != nil && len(m.Conversation.Messages) == 0 {
		pinned = swarmPanel(*m.Swarm, m.now, m.width, room*2/3)
	} else if m.dialog == nil {
		pinned = todos(m.Conversation.Messages, room/3, m.width)
	}
	if m.pursuesGoal() {
		pinned = append(pinned, goalLines(*m.Session.Goal, m.width)...)
	}
	if line := m.activity(); line != "" {
		pinned = append(pinned, line)
	}
	messages, room := m.Conversation.Messages, max(room-len(pinned), 0)
	lines := m.chat.view(blocks{len(messages) + 1, func(i int) []string {
		if i < len(messages) {
			return m.theme.message(messages, i, m.width)
		}
		return m.pendingLines()
	}}, room)
	return slices.Concat(lines, make([]string, room-len(lines)), pinned)
}

// pendingLines is what follows the conversation, and is not part of it yet.
func (m *model) pendingLines() (lines []string) {
	if m.busy() && m.stream.isAhead(m.Conversation.Messages) {
		lines = m.theme.reasoning(string(m.stream.reasoning), m.width)
		if said := strings.TrimSpace(string(m.stream.text)); said != "" {
			lines = append(lines, paint(plain, "  ", m.theme.streamingMarkdown(said, m.width-2))...)
		}
	}
	for _, command := range m.commands {
		lines = append(lines, m.theme.shellLines(command.line, command.output(), m.width)...)
	}
	for _, unread := range slices.Concat(m.Conversation.Unread, m.sending) {
		lines = append(lines, m.theme.prompt(unread, faint, m.width)...)
	}
	switch turn := m.Session.LastTurn; {
	case len(lines) > 0 || m.isLoading:
	case turn != nil && turn.Status == client.Aborted:
		return append([]string{warning.Render("■ Interrupted.")}, goalEnding(m.Session, m.width)...)
	case turn != nil && turn.Status != client.Completed:
		return append(paint(bad, bad.Render("✗ "), wrap(turn.Error, m.width-2)), goalEnding(m.Session, m.width)...)
	case turn != nil && turn.GoalStatus != "":
		return goalEnding(m.Session, m.width)
	case len(m.Conversation.Messages) == 0 && m.Swarm == nil && m.Pipeline == nil:
		return []string{
			"", bold.Render("  skep") + faint.Render("  in "+text.OneLine(m.Session.Cwd, 200)), "",
			"  Say what you want done. The work goes on if you close the terminal.",
			faint.Render("  @ attaches a file · ! runs a command · /swarm fans out · /help has the rest"),
		}
	}
	return lines
}

func (m *model) activity() string {
	switch {
	case m.isLoading:
		return accent.Render(spinner(m.now) + " Loading " + text.OneLine(string(wire.Root(m.id)), 64) + "…")
	case len(m.commands) > 0:
		return accent.Render(spinner(m.now)+" Running your command") + faint.Render(" · esc stops it")
	case m.engine.down && m.exists:
		return bad.Render("✗ The engine is down. Starting another…")
	case len(m.deferred) > 0 && m.dialog == nil:
		return asking.Render("? " + text.Plural(len(m.Approvals), "approval") + " waiting (tab)")
	case m.dialog != nil || !m.busy():
		return ""
	case m.Session.Wait.Text != "":
		return warning.Render(cell("◔ Waiting for "+m.Session.Wait.Text, m.width))
	}
	keys := " · esc interrupts · ctrl+d detaches"
	if !m.Conversation.InTurn {
		keys = " · /agents and /tasks can stop it · ctrl+d detaches"
	}
	return accent.Render(spinner(m.now)+" Working") + faint.Render(keys)
}

func (m *model) noticeLines() []string {
	if m.notice.text == "" {
		return nil
	}
	style, mark := accent, "· "
	if m.notice.failed {
		style, mark = bad, "✗ "
	}
	lines := wrap(m.notice.text, m.width-2)
	return paint(style, style.Render(mark), lines[:min(len(lines), 4)])
}

// roomForBill is the narrowest terminal whose status line has room for the tokens, the hit rate and the cost.
const roomForBill = 110

func (m *model) spending() []string {
	usage := m.Session.Usage
	tokens := formatTokens(usage.InputTokens+usage.OutputTokens) + " tokens"
	switch {
	case usage.InputTokens > 0 && m.width >= roomForBill:
		return []string{tokens, bill.HitRate(usage), bill.Cost(usage)}
	case usage.PricedTokens > 0:
		return []string{bill.Cost(usage)}
	}
	return []string{tokens}
}

func (m *model) statusLine() string {
	if m.isLoading {
		return ""
	}
	running := 0
	for _, task := range m.Tasks {
		if !task.Status.Ended() {
			running++
		}
	}
	mode := map[client.Mode]lipgloss.Style{client.ModePlan: accent, client.ModeAuto: good,
		client.ModeYolo: bad}[m.mode()]
	swarm := faint.Render("swarm off")
	if m.Session.SwarmMode == client.SwarmManual || m.Session.SwarmMode == client.SwarmTask {
		swarm = warning.Render(map[client.SwarmMode]string{client.SwarmManual: "swarm on",
			client.SwarmTask: "swarm task"}[m.Session.SwarmMode])
	}
	parts := []string{
		mode.Render(string(m.mode())), swarm,
		faint.Render(fmt.Sprintf("context %d%%", 100*m.Conversation.Context/max(m.Session.ContextWindow, 1))),
	}
	for _, said := range m.spending() {
		parts = append(parts, faint.Render(said))
	}
	if running > 0 {
		parts = append(parts, accent.Render(text.Plural(running, "task")))
	}
	name := text.OneLine(m.Session.Model, 100)
	if m.Session.Tier == skeptype.TierFlex { // It explains why replies are slow to begin.
		name += " (flex)"
	}
	return spread(" "+name, strings.Join(parts, faint.Render(" · "))+" ", m.width)
}
