package skeptype

// OnError is what a swarm does when an agent fails.
type OnError string

// These are the error policies of a swarm.
const (
	// Continue goes on with the other agents.
	Continue OnError = "continue"
	// AbortAll stops the other agents.
	AbortAll OnError = "abort_all"
)

// Swarm is a swarm's state or result.
type Swarm struct {
	// SwarmID names the swarm.
	SwarmID ID `json:"swarm_id"`
	// SessionID names the session that owns it.
	SessionID ID `json:"session_id"`
	// Description is a few words on its work.
	Description string `json:"description"`
	// Status is its state.
	Status Status `json:"status"`
	// Error says why it was aborted.
	Error string `json:"error,omitempty"`
	// WaitingFor says what the swarm, or else the first of its agents that waits, is waiting for.
	WaitingFor string `json:"waiting_for,omitempty"`
	// Warnings says what else its reader should know.
	Warnings []string `json:"warnings,omitempty"`
	// Remaining counts the items that a pilot has left out.
	Remaining int `json:"remaining,omitempty"`
	// Projection covers the agents that have yet to end, or that a resume would run, and the items that a pilot has left.
	// It is nil until an agent has completed.
	Projection *Projection `json:"projection,omitempty"`
	// Superseded lists the agents that had run when an amendment took them out. Their conversations can still be read.
	Superseded []ID `json:"superseded,omitempty"`
	// Usage covers all its agents, also the superseded ones.
	Usage Usage `json:"usage"`
	// CutOffTokens estimates the tokens of calls that did not end, which Usage leaves out.
	CutOffTokens int `json:"cut_off_tokens,omitempty"`
	// Summary counts the agents that have ended.
	Summary Summary `json:"summary"`
	// Running counts the agents that are at work.
	Running int `json:"running"`
	// Waiting counts those that are held up, as by a rate limit or an approval.
	Waiting int `json:"waiting"`
	// Queued counts those that the swarm has yet to start.
	Queued int `json:"queued"`
	// ResumeHint says how to rerun the agents that did not complete, or that had calls refused.
	ResumeHint string `json:"resume_hint"`
	// TokensUsed is the input and output tokens of Usage.
	TokensUsed int `json:"tokens_used"`
	// DurationMS is the length of its latest run, in milliseconds.
	DurationMS int64 `json:"duration_ms"`
	// RefusedCalls counts the tool calls of its agents that needed a person when there was nobody to ask.
	RefusedCalls int `json:"refused_calls,omitempty"`
	// Omitted counts the agents that Agents leaves out. It is zero unless a shorter list was asked for.
	Omitted int `json:"omitted,omitempty"`
	// Agents lists the agents that it resumed, and then one for each item, in order.
	Agents []SwarmAgent `json:"agents"`
}

// Total counts all its agents, listed or not.
func (s Swarm) Total() int {
	return s.Summary.Completed + s.Summary.Failed + s.Summary.Aborted + s.Running + s.Waiting + s.Queued
}

// SwarmAgent is an agent in its place in a swarm.
type SwarmAgent struct {
	// Index is its place in the latest input, from 0.
	Index int `json:"index"`
	// Item is what it works on.
	Item string `json:"item"`
	// Fields is its row by column, if the items came as a table.
	Fields map[string]string `json:"fields,omitempty"`
	Agent
	// Started reports whether the swarm has started it.
	Started bool `json:"started"`
	// Resumed reports whether it has run more than once.
	Resumed bool `json:"resumed"`
	// Count is how many identical items were merged into this one. Only a pipeline's results have it.
	Count int `json:"count,omitempty"`
	// Votes is how its item's agents split, the most first. Only the results of a pipeline's stage with votes have it.
	Votes []Vote `json:"votes,omitempty"`
}

// Summary counts a swarm's agents by how they ended.
type Summary struct {
	// Completed counts those that succeeded.
	Completed int `json:"completed"`
	// Failed counts those that failed or timed out.
	Failed int `json:"failed"`
	// Aborted counts those that were stopped, or that never started.
	Aborted int `json:"aborted"`
}

// SwarmProgress says how far a swarm has got.
type SwarmProgress struct {
	// Total counts all its agents.
	Total int `json:"total"`
	// Running counts those that are at work.
	Running int `json:"running"`
	// Summary counts those that have ended.
	Summary Summary `json:"summary"`
	// Stage is its place in its pipeline, from 1. It is zero for a swarm that is in none.
	Stage int `json:"stage,omitempty"`
}
