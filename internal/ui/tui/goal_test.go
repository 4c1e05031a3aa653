package tui

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

func TestAGoalsFlagsComeBeforeItsText(t *testing.T) {
	for typed, want := range map[string]client.Prompt{
		`--verify "go test ./..." --budget=$2.50 Don't stop "early"`: {
			Verify: "go test ./...", Text: `Don't stop "early"`, Settings: client.Settings{Budget: 2.5},
		},
		`--verify "grep \"a\.b\" f" Fix it`: {Verify: `grep "a\.b" f`, Text: "Fix it"},
		`--verify 'grep "a b" f' Fix it`:    {Verify: `grep "a b" f`, Text: "Fix it"},
		"--budget none resume":              {Text: "resume", Settings: client.Settings{Budget: math.Inf(1)}},
		"Make `skep run --budget 5` work":   {Text: "Make `skep run --budget 5` work"},
	} {
		prompt, err := parseGoal(typed)
		require.NoError(t, err, typed)
		want.Goal = true
		assert.Equal(t, want, prompt, typed)
	}
}

func TestAGoalsFlagIsRefusedUnlessItWouldDoAsTyped(t *testing.T) {
	for typed, problem := range map[string]string{
		"--nope 1 x":                      "takes only",
		"--verify":                        "takes a command",
		`--verify " " x`:                  "takes a command",
		"--verify make test Fix it":       "in straight quotes",
		"--verify “make test” Fix it":     "in straight quotes",
		"--verify= Fix it":                "takes a command",
		"--verify --budget 5 x":           "takes a command",
		`--verify "make test Fix it`:      "quotes must close",
		`--verify "grep "a" f" Fix it`:    "quotes must close",
		`--verify "a" --verify "b" x`:     "--verify is given twice",
		"--budget 0 x":                    "above zero",
		"--budget NaN x":                  "above zero",
		"--budget Inf x":                  "above zero",
		"--budget-tokens 9 --budget 0 x":  "above zero",
		"--budget 5 --budget-tokens -1 x": "above zero",
		"--budget 5":                      "only before a goal's text",
		"--budget 5 status":               "only before a goal's text",
		"--budget 5 Pause":                "only before a goal's text",
		"Fix it\n--verify make":           "--verify goes right after",
		"Fix `a` --budget 5 and `b`":      "--budget goes right after",
		"resume --budget-tokens=100":      "--budget-tokens goes right after",
	} {
		_, err := parseGoal(typed)
		assert.ErrorContains(t, err, problem, typed)
	}
}

func TestOnlyAGoalThatHasStoppedIsResumed(t *testing.T) {
	for status, goal := range map[string]*skeptype.Goal{
		"no goal": nil, "is met": {Status: skeptype.GoalMet}, "is active": {Status: skeptype.GoalActive},
	} {
		m, _ := newTestModel(t)
		m.Session.Goal = goal
		m.press("/goal resume\r")
		assert.Regexp(t, "nothing to resume.*"+status, m.notice.text)
	}
}

func TestARunningGoalTakesANewBudgetAndNoPrompt(t *testing.T) {
	m, backend := newTestModel(t)
	m.exists = true
	pursuing(m)
	m.press("/goal --budget 50 resume\r")
	assert.Equal(t, []client.Settings{{Budget: 50}}, backend.changes)
	assert.Contains(t, m.shown(), "with its new budget")
}

func TestAGoalShowsItsCheckFromStartToEnd(t *testing.T) {
	m, _ := newTestModel(t)
	pursuing(m)
	m.Session.Goal.Verify, m.Session.Goal.LastCheck = "make test", &skeptype.GoalCheck{Passed: true}
	assert.Contains(t, m.shown(), "Its check: make test")
	assert.NotContains(t, m.shown(), "check failed")

	m.Session.Status, m.Session.Goal.Status = client.Idle, skeptype.GoalMet
	m.Session.LastTurn = &client.Turn{Status: client.Completed, GoalStatus: skeptype.GoalMet}
	assert.Regexp(t, `The goal is met.*\s+Its check: make test`, m.shown())
}

func TestAPausedGoalNamesTheBudgetThatItHas(t *testing.T) {
	m, _ := newTestModel(t)
	m.Session.Goal, m.Session.BudgetTokens = &skeptype.Goal{Status: skeptype.GoalPaused}, 1000
	m.Session.LastTurn = &client.Turn{Status: client.Failed, GoalStatus: skeptype.GoalPaused}
	assert.Contains(t, m.shown(), "/goal --budget-tokens N resume")
	assert.NotContains(t, m.shown(), "--budget N")
}
