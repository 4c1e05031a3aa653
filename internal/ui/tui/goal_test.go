package tui

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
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
		"--verify= Fix it":                "takes a command",
		"--verify --budget 5 x":           "takes a command",
		`--verify "make test Fix it`:      "put quotes around",
		`--verify "grep "a" f" Fix it`:    "put quotes around",
		"--verify vet --verify test x":    "--verify is given twice",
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
