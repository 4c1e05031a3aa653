package wire

import (
	"time"

	"github.com/skep/skep/skeptype"
)

// SwarmInput starts a run of a swarm. Its agents are in its plan, in the store.
type SwarmInput struct {
	ID          skeptype.ID      `json:"id"`
	Description string           `json:"description,omitempty"`
	Size        int              `json:"size"` // how many of the input's first items to run
	Concurrency int              `json:"concurrency"`
	OnError     skeptype.OnError `json:"on_error"`
	Out         bool             `json:"out,omitempty"`        // Its results go to a file.
	Instruction Text             `json:"instruction,omitzero"` // for the agents of a rerun
	Timeout     time.Duration    `json:"timeout,omitempty"`    // for the agents of a rerun
	// Instructed counts the entries that the instruction is for, since an amendment may add more. Zero means all.
	Instructed int `json:"instructed,omitempty"`
	// Amended says that the entries are no longer just the input's items in order, so the run begins with a survey.
	Amended bool `json:"amended,omitempty"`
	// Seen is what the run's progress begins with. An amendment sets it, so that what had failed is not tried again.
	Seen int `json:"seen,omitempty"`
	// Feed is set if the swarm is a pipeline's stage. It is what the run's progress begins with.
	Feed    *Feed          `json:"feed,omitempty"`
	Carried *SwarmProgress `json:"carried,omitempty"`
}

// SwarmProgress is a swarm's checkpoint, and the answer to QueryProgress.
type SwarmProgress struct {
	Phase   skeptype.Status  `json:"phase"`
	Size    int              `json:"size"`
	Cursor  int              `json:"cursor"` // every entry before it was started or skipped
	Running []Child          `json:"running,omitempty"`
	Summary skeptype.Summary `json:"summary"`
	Tally   Tally            `json:"tally,omitzero"`
	Halted  string           `json:"halted,omitempty"` // why no more agents start
	Started time.Time        `json:"started"`

	End   int  `json:"end,omitempty"`   // the number after the last entry to run; zero means Size
	Seen  int  `json:"seen,omitempty"`  // entries before it have had their turn, and start again only if they are due
	Stale bool `json:"stale,omitempty"` // The plan has changed since it was last surveyed.

	Feed *Feed `json:"feed,omitempty"` // the latest that its pipeline has sent, if it is a stage
}

// Steering is the argument of UpdateSteer. Its zero fields change nothing.
type Steering struct {
	Concurrency int              `json:"concurrency,omitempty"`
	OnError     skeptype.OnError `json:"on_error,omitempty"`
	Timeout     time.Duration    `json:"timeout,omitempty"` // for the agents that have yet to start
	Size        int              `json:"size,omitempty"`    // It only raises the run's limit. The plan's own bounds that.
	Out         bool             `json:"out,omitempty"`
	GoOn        bool             `json:"go_on,omitempty"` // A swarm that has halted starts agents again.
}

// SurveyRequest asks how a running swarm stands, now that its plan has changed.
type SurveyRequest struct {
	Seen    int           `json:"seen"`
	Limit   int           `json:"limit"` // as SwarmInput.Size
	Running []skeptype.ID `json:"running,omitempty"`
}

// Survey is the answer.
type Survey struct {
	Size int `json:"size"`
	End  int `json:"end"`
	// Summary counts the agents that have had their turn, and that are neither running nor due.
	Summary skeptype.Summary `json:"summary"`
	// Again lists the running agents whose end will change the survey.
	Again []skeptype.ID `json:"again,omitempty"`
}

// PageRequest asks for a swarm's next agents.
type PageRequest struct {
	From  int `json:"from"`
	Seen  int `json:"seen,omitempty"`
	Limit int `json:"limit,omitempty"` // as SwarmInput.Size; formats 1 to 5 gave none
	// Running counts the swarm's agents. A busy engine answers with fewer entries, or with none.
	Running int `json:"running,omitempty"`
}

// PageEntry is one entry of a swarm: an agent to start, or else one that has completed, or one to skip.
type PageEntry struct {
	Agent *AgentInput `json:"agent,omitempty"`
	Skip  bool        `json:"skip,omitempty"` // It is not to run, or has been counted already.
	// Asked marks an agent that has been asked for by itself. The swarm's instruction is then not for it.
	Asked bool `json:"asked,omitempty"`
}

// IsUnsuccessful reports whether work has ended without completing.
func IsUnsuccessful(status skeptype.Status) bool {
	return status.Ended() && status != skeptype.Completed
}

// CountAgent adds an agent to a summary, if it has ended.
func CountAgent(summary *skeptype.Summary, status skeptype.Status) {
	switch status {
	case skeptype.Completed:
		summary.Completed++
	case skeptype.Failed, skeptype.TimedOut:
		summary.Failed++
	case skeptype.Aborted:
		summary.Aborted++
	}
}
