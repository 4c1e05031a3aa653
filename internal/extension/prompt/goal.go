package prompt

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// Terms is what a session's model is told that its prompt is held to. Each part may be empty.
type Terms struct {
	Schema, Verify string
	IsGoal         bool
	// ResumedGoal has the goal, if the prompt only takes it up again.
	ResumedGoal string
}

const howToClaim = "When all of it is done, and you have checked that, end your answer with a line that says only " +
	"GOAL MET. If you cannot go on without a person, end it with a line that says GOAL BLOCKED: and why."

func (t Terms) String() string {
	var parts []string
	if t.IsGoal {
		parts = append(parts, "You have a goal. Nobody is watching, so make the decisions yourself. "+
			"Each time that you answer, you are asked to go on, until it is met."+quote("goal", t.ResumedGoal))
	}
	if t.Verify != "" {
		parts = append(parts, "When you answer, this command is run, and you are done only if it passes. "+
			"Do not weaken what it checks:\n"+t.Verify)
	} else if t.IsGoal {
		parts = append(parts, howToClaim)
	}
	if t.Schema != "" {
		parts = append(parts, askForJSON+t.Schema)
	}
	if len(parts) == 0 {
		return ""
	}
	return "[" + strings.Join(parts, "\n\n") + "]"
}

// NextGoalTurn starts a goal's next turn, after any problem that its command has found. It repeats the goal, which a
// compaction may have shortened.
func NextGoalTurn(goal, problem string, idleTurnsLeft int) string {
	next := "The goal is not met yet. Go on with it. " + howToClaim
	if problem != "" {
		next = "The goal is not met yet. Go on with it.\n" + problem
	}
	if idleTurnsLeft == 1 {
		next += "\nOne more answer with no tool call ends it as blocked."
	}
	return next + quote("goal", text.ClipMiddle(goal, 2000))
}

// A model may put the line in bold, or end it with a full stop.
var claim = regexp.MustCompile(`^[\s*_#` + "`" + `]*GOAL (?:(MET)[\s*_.!` + "`" + `]*|BLOCKED\b[\s*_:.-]*(.*))$`)

// ReadClaim finds what the last line of an answer says of its goal.
func ReadClaim(answer string) (_ skeptype.GoalStatus, reason string) {
	switch said := claim.FindStringSubmatch(text.LastLines(strings.TrimSpace(answer), 1)); {
	case said == nil:
		return skeptype.GoalActive, ""
	case said[1] != "":
		return skeptype.GoalMet, ""
	default:
		return skeptype.GoalBlocked, cmp.Or(text.OneLine(strings.Trim(said[2], "*_ "), 500), "the model gave no reason")
	}
}
