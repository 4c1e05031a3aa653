package wire

import (
	"time"

	"github.com/skep/skep/skeptype"
)

// Terms is what a prompt to a session is held to. Any part may be empty.
type Terms struct {
	Check   Check         `json:"check,omitzero"`
	Timeout time.Duration `json:"timeout,omitempty"`
	IsGoal  bool          `json:"goal,omitempty"`
}

// TurnLimit is the working time that a session's turn may take.
type TurnLimit struct {
	Turn  TurnID        `json:"turn"`
	Limit time.Duration `json:"limit"`
}

// Goal is how far a session has got with one. To a person each answer is a turn, but all are one Turn of the workflow,
// so that there is one result to wait for, to be notified of, and to undo.
type Goal struct {
	Prompt    skeptype.MessageID `json:"prompt"` // the one that set it
	Text      Text               `json:"text"`
	Turns     int                `json:"turns,omitempty"`
	PauseAt   int                `json:"pause_at"`             // the count of turns that bounds this launch
	IdleTurns int                `json:"idle_turns,omitempty"` // the latest in a row that made no tool call
	Calls     int                `json:"calls,omitempty"`      // the conversation's count as its latest turn began
}

// AfterTurn counts an answer, given the conversation's count of calls.
func (g Goal) AfterTurn(calls int) Goal {
	g.Turns++
	g.IdleTurns++
	if calls > g.Calls {
		g.IdleTurns = 0
	}
	g.Calls = calls
	return g
}

// GoalTurn asks whether an answer has met its goal.
type GoalTurn struct {
	Goal      Goal      `json:"goal"`
	Candidate Candidate `json:"candidate"`
}

// GoalVerdict has the words that start a goal's next turn, or else why it cannot go on. It is zero if the goal is met.
type GoalVerdict struct {
	Next    Text   `json:"next,omitzero"`
	Failure string `json:"failure,omitempty"`
}

// TermsBusy is why a prompt with terms is refused while an earlier one is held to its own.
const TermsBusy = `the session is at work on a goal or a checked prompt, and cannot be held to two at once: ` +
	`wait for it, stop it, or send this prompt with no goal, check or timeout`
