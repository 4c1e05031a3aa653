package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

func (m *model) goalCommand(argument string) tea.Cmd {
	typed := strings.TrimSpace("/goal " + argument)
	prompt, err := parseGoal(argument)
	switch {
	case err != nil:
		m.input.restore(typed)
		m.fail(err)
	case asksForStatus(prompt.Text):
		m.notice = notice{text: describeGoal(m.Session.Goal)}
	case asksForPause(prompt.Text):
		if m.pursuesGoal() {
			return m.interrupt()
		}
		m.notice = notice{text: "No goal is being worked on."}
	case strings.EqualFold(prompt.Text, "resume"):
		return m.resumeGoal(prompt)
	default:
		return m.askModeFor("A goal in manual mode?", "In manual mode, the work waits for you before each edit and command.", typed,
			func(mode client.Mode) tea.Cmd {
				prompt.Permission = mode
				return m.send(prompt, typed)
			})
	}
	return nil
}

func (m *model) resumeGoal(asked client.Prompt) tea.Cmd {
	hasBudget := asked.Budget > 0 || asked.BudgetTokens > 0
	switch goal := m.Session.Goal; {
	case asked.Verify != "":
		m.fail(errors.New("/goal resume takes up this session's goal with the check that it had: /goal TEXT sets a new one"))
		return nil
	case m.pursuesGoal() && hasBudget:
		return m.configure(asked.Settings, "The goal goes on, with its new budget.")
	case goal == nil || goal.Status == skeptype.GoalMet || goal.Status == skeptype.GoalActive:
		m.notice = notice{text: "There is nothing to resume. " + describeGoal(goal)}
		return nil
	}
	request := client.ResumeRequest{ID: m.id, Goal: true, Settings: asked.Settings}
	return m.act(func(ctx context.Context) error {
		_, err := m.backend.Resume(ctx, request)
		return err
	}, func(error) {})
}

func (s snapshot) pursuesGoal() bool {
	return s.Session.Goal != nil && s.Session.Goal.Status == skeptype.GoalActive
}

func describeGoal(goal *skeptype.Goal) string {
	if goal == nil {
		return `There is no goal. /goal TEXT sets one, and /goal --verify "COMMAND" TEXT has a command decide when it is met.`
	}
	said := fmt.Sprintf("The goal is %s, after %s: %s", goal.Status, text.Plural(goal.Turns, "turn"), text.OneLine(goal.Text, 100))
	said += "\n" + whatDecides(*goal)
	if goal.Reason != "" {
		said += "\nWhy: " + text.OneLine(goal.Reason, 150)
	}
	if goal.LastCheck != nil {
		said += "\nThe last check: " + text.OneLine(cmp.Or(goal.LastCheck.Output, "it passed"), 150)
	}
	return said
}

// whatDecides is shown from a goal's start to its end, so that a mistyped check is seen.
func whatDecides(goal skeptype.Goal) string {
	if goal.Verify == "" {
		return "With no --verify, the model's word decides."
	}
	return "Its check: " + text.OneLine(goal.Verify, 150)
}

func checkLine(goal skeptype.Goal, width int) string {
	return "  " + faint.Render(cell(whatDecides(goal), width-2))
}

// goalLines stay under the chat while a goal is worked on.
func goalLines(goal skeptype.Goal, width int) []string {
	state := fmt.Sprintf("turn %d", goal.Turns+1)
	if goal.LastCheck != nil && !goal.LastCheck.Passed {
		state += " · check failed at " + goal.LastCheck.Time.Local().Format("15:04")
	}
	return []string{
		spread(accent.Render("◆ Goal: ")+text.OneLine(goal.Text, 200), faint.Render(state+" "), width),
		checkLine(goal, width),
	}
}

// goalEnding follows the turn of a goal, and is empty after any other.
func goalEnding(session *client.Session, width int) []string {
	switch turn := session.LastTurn; {
	case turn == nil || turn.GoalStatus == "" || session.Goal == nil:
		return nil
	case turn.GoalStatus == skeptype.GoalMet:
		return []string{
			good.Render("✓ The goal is met, after " + text.Plural(session.Goal.Turns, "turn") + "."),
			checkLine(*session.Goal, width),
		}
	}
	hints := []string{fmt.Sprintf("The goal is %s. /goal resume goes on with it.", session.LastTurn.GoalStatus)}
	if session.Budget > 0 {
		hints = append(hints, "/goal --budget N resume also changes its budget.")
	}
	if session.BudgetTokens > 0 {
		hints = append(hints, "/goal --budget-tokens N resume also changes its budget of tokens.")
	}
	return paint(faint, "  ", wrap(strings.Join(hints, "\n"), width-2))
}
