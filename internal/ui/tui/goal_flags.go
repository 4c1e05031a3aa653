package tui

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
)

var (
	// goalFlag matches a flag at the start of a goal. Only its value is unquoted, since the goal's text may have any quotes.
	goalFlag = regexp.MustCompile(`^(--[^\s=]*)(?:=|\s+|$)(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s"']*))(?:\s+|$)`)
	// lateFlag matches a flag further on, where it would be read as text and have no effect.
	lateFlag   = regexp.MustCompile(`\s(--verify|--budget|--budget-tokens)(?:[=\s]|$)`)
	backticked = regexp.MustCompile("`[^`]*`")

	errNoCheck = errors.New(`--verify takes a command in straight quotes, as in /goal --verify "make test" Fix the tests`)
)

func parseGoal(argument string) (prompt client.Prompt, err error) {
	prompt.Goal = true
	given := map[string]bool{}
	for strings.HasPrefix(argument, "--") {
		flag := goalFlag.FindStringSubmatch(argument)
		if flag == nil {
			return prompt, errors.New(`a flag's quotes must close, around the whole of its value: write \" for a quote inside them`)
		}
		name, value := flag[1], strings.ReplaceAll(flag[2], `\"`, `"`)+flag[3]+flag[4]
		if given[name] {
			return prompt, fmt.Errorf("%s is given twice, and a goal takes it once", name)
		}
		given[name] = true
		if name == "--verify" && flag[4] != "" { // Nothing would tell where a command ends and the goal's text begins.
			return prompt, errNoCheck
		}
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
		if strings.TrimSpace(value) == "" {
			return errNoCheck
		}
		prompt.Verify = value
	case "--budget":
		amount, isValid := text.ParseMoney(strings.TrimPrefix(value, "$"))
		if value == "none" {
			amount = math.Inf(1)
		} else if !isValid {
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
