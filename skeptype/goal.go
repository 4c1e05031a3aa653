package skeptype

import "time"

// GoalStatus is the state of a goal.
type GoalStatus string

// These are the states of a goal.
const (
	// GoalActive is a goal that is being worked on, or whose work waits, as for a rate limit.
	GoalActive GoalStatus = "active"
	// GoalMet is a goal whose check has passed, or with no check, one that the model says is met.
	GoalMet GoalStatus = "met"
	// GoalBlocked is a goal that the model makes no headway with. It can be resumed.
	GoalBlocked GoalStatus = "blocked"
	// GoalPaused is a goal that was stopped, or that ran into a budget, a limit or an error. It can be resumed.
	GoalPaused GoalStatus = "paused"
)

// Goal is a prompt that a session works on, turn after turn, until it is met.
type Goal struct {
	// Text is the prompt, or the start of a long one.
	Text string `json:"text"`
	// Verify is the command that decides when it is met, if there is one.
	Verify string `json:"verify,omitempty"`
	// Status is its state.
	Status GoalStatus `json:"status"`
	// Reason says why it is blocked or paused.
	Reason string `json:"reason,omitempty"`
	// Turns counts the answers that the model has given towards it.
	Turns int `json:"turns"`
	// LastCheck is what its command last found.
	LastCheck *GoalCheck `json:"last_check,omitempty"`
}

// GoalCheck is one run of a goal's command.
type GoalCheck struct {
	// Passed reports whether the goal was met.
	Passed bool `json:"passed"`
	// Output says how it failed, as the model was told.
	Output string `json:"output,omitempty"`
	// Time is when it ended.
	Time time.Time `json:"time"`
}
