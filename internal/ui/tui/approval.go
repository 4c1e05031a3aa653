package tui

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/approvals"
	"github.com/skep/skep/skeptype"
)

// typingPause keeps a dialog from catching a key that was meant for the prompt.
const typingPause = time.Second

func (s snapshot) awaits(id client.ApprovalID) bool {
	return slices.ContainsFunc(s.Approvals, func(a client.Approval) bool { return a.ApprovalID == id })
}

// syncApprovalDialog shows the oldest approval, and takes away one that was answered elsewhere.
func (m *model) syncApprovalDialog() {
	if m.dialog != nil && len(m.dialog.approvals) > 0 {
		shown := m.dialog.approvals
		switch now := m.groupOf(shown[0]); {
		case len(now) == 0 || !approvals.Same(now[:1], shown[:1]):
			m.dialog = nil
			m.notice = notice{text: "That call is no longer waiting."}
			m.input.typedAt = m.now
		case !approvals.Same(now, shown) && !m.dialog.writing:
			m.dialog = m.approvalDialog(now)
		default:
			m.dialog.behind = len(m.Approvals) - len(now)
		}
	}
	next := slices.IndexFunc(m.Approvals, func(a client.Approval) bool { return !m.deferred[a.ApprovalID] })
	if m.dialog == nil && next >= 0 && m.now.Sub(m.input.typedAt) >= typingPause && m.answering == 0 {
		m.dialog = m.approvalDialog(m.groupOf(m.Approvals[next]))
	}
}

// groupOf is as many of a reply's approvals as can all be named on the screen, since one key allows each.
func (m *model) groupOf(first client.Approval) []client.Approval {
	const otherLines = 16 // of the dialog, and around it
	group := approvals.OfReply(m.Approvals, first)
	return group[:min(len(group), max(m.height-otherLines, 1))]
}

// answer sends an answer. No other dialog opens meanwhile, since the answer may release those calls too.
func (m *model) answer(give func(context.Context) error) tea.Cmd {
	m.answering++
	return m.act(give, func(error) {
		m.answering, m.input.typedAt = m.answering-1, m.now.Add(-typingPause/2)
	})
}

func (m *model) approvalDialog(group []client.Approval) *dialog {
	approval := group[0]
	id := approval.ApprovalID
	approve := func(consent client.Consent) func(string) tea.Cmd {
		return func(written string) tea.Cmd {
			if approval.Kind == skeptype.AskQuestion {
				consent.Answer = cmp.Or(consent.Answer, written)
			}
			return m.answer(func(ctx context.Context) error { return m.backend.Approve(ctx, id, consent) })
		}
	}
	deny := choice{key: "n", label: "Deny", asks: "Reason, if any", pick: func(reason string) tea.Cmd {
		return m.answer(func(ctx context.Context) error { return m.backend.Deny(ctx, id, reason) })
	}}
	d := &dialog{approvals: group, body: approval.Detail, cancel: func() {
		for _, waiting := range m.Approvals {
			m.deferred[waiting.ApprovalID] = true
		}
	}}
	switch who := m.askerName(approval); approval.Kind {
	case skeptype.AskQuestion:
		d.title = who + " has a question"
		for i, option := range approval.Options {
			d.choices = append(d.choices, choice{
				key: strconv.Itoa(i + 1), label: text.OneLine(option, 200),
				pick: approve(client.Consent{Answer: option}),
			})
		}
		d.choices = append(d.choices, choice{
			key: "w", label: "Write an answer", asks: "Answer", pick: approve(client.Consent{}),
		})
		d.writing = len(approval.Options) == 0
	case skeptype.AskPlan:
		d.title = who + " has a plan"
		d.render = (*theme).markdown
		deny.label = "Plan again"
		d.choices = []choice{
			{key: "y", label: "Carry it out, and ask before changes", pick: approve(client.Consent{})},
			{key: "a", label: "Carry it out in auto mode", pick: approve(client.Consent{Permission: client.ModeAuto})},
		}
	default:
		d.title = who + " asks to use " + approval.Tool
		d.footnote = "Asked because " + approval.Reason + "."
		d.render = func(_ *theme, _ string, width int) []string { return renderCalls(group, width) }
		d.choices = []choice{{key: "y", label: "Allow once", pick: approve(client.Consent{})}}
		if len(group) > 1 {
			d.title = fmt.Sprintf("%s asks about %d calls", who, len(group))
			d.overview = overviewOf(group)
			d.choices[0].label, deny.label = "Allow the first", "Deny the first"
			d.choices = append(d.choices, choice{
				key: "e", label: fmt.Sprintf("Allow each of the %d", len(group)), pick: func(string) tea.Cmd {
					return m.answer(func(ctx context.Context) error { return approvals.ApproveEach(ctx, m.backend, group) })
				},
			})
		}
		covers := text.OneLine(cmp.Or(string(approval.Rule), approval.Always), 200)
		if covers != "" { // A hook asks each time.
			d.choices = append(d.choices,
				choice{key: "a", label: "Allow for this session: " + covers, pick: approve(approvals.Always(approval))})
		}
		if approval.Rule != "" {
			d.choices = append(d.choices, choice{
				key: "s", label: "Allow, and save for this directory: " + covers, pick: approve(client.Consent{Save: true}),
			})
		}
	}
	d.choices = append(d.choices, deny)
	return d
}

var diffHeading = regexp.MustCompile(`(?m)^--- (.*)\n\+\+\+ `)

// overviewOf has a line for each call: its command, or the files that it changes.
func overviewOf(group []client.Approval) (lines []string) {
	for i, approval := range group {
		var files []string
		for _, heading := range diffHeading.FindAllStringSubmatch(approval.Detail, -1) {
			files = append(files, heading[1])
		}
		what := approval.Detail
		if isEdit(approval.Tool) && len(files) > 0 {
			what = strings.Join(files, ", ")
		}
		lines = append(lines, fmt.Sprintf("%d. %s %s", i+1, approval.Tool, text.OneLine(what, 500)))
	}
	return lines
}

// renderCalls gives each call a heading if there are several, and its reason if that is not the first's.
func renderCalls(group []client.Approval, width int) (lines []string) {
	for i, approval := range group {
		if len(group) > 1 {
			lines = append(lines, bold.Render(cell(fmt.Sprintf("%d. %s", i+1, approval.Tool), width)))
		}
		if isEdit(approval.Tool) {
			lines = append(lines, diff(approval.Detail, width)...)
		} else {
			lines = append(lines, wrap(approval.Detail, width)...)
		}
		if i > 0 && approval.Reason != group[0].Reason {
			lines = append(lines, paint(faint, "", wrap("Asked because "+approval.Reason+".", width))...)
		}
	}
	return lines
}

func (m *model) askerName(approval client.Approval) string {
	if approval.AgentID == m.id {
		return "The lead agent"
	}
	for _, agent := range cmp.Or(m.Swarm, &client.Swarm{}).Agents {
		if agent.AgentID == approval.AgentID {
			return fmt.Sprintf("Agent %s (%s)", approval.AgentID, text.OneLine(agent.Item, 24))
		}
	}
	return "Agent " + string(approval.AgentID)
}
