package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

var (
	// goalFlag matches a flag at the start of a goal. Only its value is unquoted, since the goal's text may have any quotes.
	goalFlag = regexp.MustCompile(`^(--[^\s=]*)(?:=|\s+|$)(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s"']*))(?:\s+|$)`)
	// lateFlag matches a flag further on, where it would be read as text and have no effect.
	lateFlag   = regexp.MustCompile(`\s(--verify|--budget|--budget-tokens)(?:[=\s]|$)`)
	backticked = regexp.MustCompile("`[^`]*`")
)

func parseGoal(argument string) (prompt client.Prompt, err error) {
	prompt.Goal = true
	given := map[string]bool{}
	for strings.HasPrefix(argument, "--") {
		flag := goalFlag.FindStringSubmatch(argument)
		if flag == nil {
			return prompt, errors.New(`put quotes around the whole of a flag's value, and write \" for a quote inside them`)
		}
		name, value := flag[1], strings.ReplaceAll(flag[2], `\"`, `"`)+flag[3]+flag[4]
		if given[name] {
			return prompt, fmt.Errorf("%s is given twice, and a goal takes it once", name)
		}
		given[name] = true
		if err := setGoalFlag(&prompt, name, value); err != nil {
			return prompt, err
		}
		argument = argument[len(flag[0]):]
	}
	if late := lateFlag.FindStringSubmatch(backticked.ReplaceAllString(argument, "code")); late != nil {
		return prompt, fmt.Errorf("%s goes right after /goal. If it is a part of the goal's text, put it in backticks", late[1])
	}
	prompt.Text = argument
	if len(given) > 0 && (asksForStatus(prompt.Text) || asksForPause(prompt.Text)) {
		return prompt, errors.New("/goal takes flags only before a goal's text, or before resume")
	}
	return prompt, nil
}

func asksForStatus(words string) bool { return words == "" || strings.EqualFold(words, "status") }

func asksForPause(words string) bool {
	return slices.Contains([]string{"pause", "stop", "cancel", "clear"}, strings.ToLower(words))
}

func setGoalFlag(prompt *client.Prompt, name, value string) error {
	switch name {
	case "--verify":
		if strings.TrimSpace(value) == "" || strings.HasPrefix(value, "--") {
			return errors.New(`--verify takes a command, as in /goal --verify "make test" Fix the tests`)
		}
		prompt.Verify = value
	case "--budget":
		amount, err := strconv.ParseFloat(strings.TrimPrefix(value, "$"), 64)
		if value == "none" {
			amount = math.Inf(1)
		} else if err != nil || amount <= 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
			return errors.New("--budget takes a number above zero, or none")
		}
		prompt.Budget = amount
	case "--budget-tokens":
		tokens, err := strconv.Atoi(value)
		if err != nil || tokens <= 0 {
			return errors.New("--budget-tokens takes a whole number above zero")
		}
		prompt.BudgetTokens = tokens
	default:
		return errors.New(`before its text, /goal takes only --verify "COMMAND", --budget AMOUNT and --budget-tokens N`)
	}
	return nil
}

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
	if m.Session.Goal == nil || asked.Verify != "" {
		m.fail(errors.New("/goal resume takes up this session's goal with the check that it had: /goal TEXT sets a new one"))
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
	if goal.Reason != "" {
		said += "\nWhy: " + text.OneLine(goal.Reason, 150)
	}
	if goal.LastCheck != nil {
		said += "\nThe last check: " + text.OneLine(cmp.Or(goal.LastCheck.Output, "it passed"), 150)
	}
	return said
}

// goalLine stays under the chat while a goal is worked on.
func goalLine(goal skeptype.Goal, width int) string {
	state := fmt.Sprintf("turn %d", goal.Turns+1)
	if goal.LastCheck != nil {
		state += " · check failed at " + goal.LastCheck.Time.Local().Format("15:04")
	}
	return spread(accent.Render("◆ Goal: ")+text.OneLine(goal.Text, 200), faint.Render(state+" "), width)
}

// goalEnding follows the turn of a goal, and is empty after any other.
func goalEnding(session *client.Session) []string {
	switch turn := session.LastTurn; {
	case turn == nil || turn.GoalStatus == "" || session.Goal == nil:
		return nil
	case turn.GoalStatus == skeptype.GoalMet:
		return []string{good.Render("✓ The goal is met, after " + text.Plural(session.Goal.Turns, "turn") + ".")}
	}
	return []string{faint.Render("  /goal resume goes on with the goal; /goal --budget N resume gives it more.")}
}
