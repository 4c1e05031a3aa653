package skeptype

import "encoding/json"

// Pipeline is a pipeline's state or result.
type Pipeline struct {
	// PipelineID names the pipeline.
	PipelineID ID `json:"pipeline_id"`
	// SessionID names the session that owns it.
	SessionID ID `json:"session_id"`
	// Description is a few words on its work.
	Description string `json:"description"`
	// Status is its state.
	Status Status `json:"status"`
	// Error says why it is paused, was aborted or has failed.
	Error string `json:"error,omitempty"`
	// WaitingFor says what the pipeline, or else the first of its agents that waits, is waiting for.
	WaitingFor string `json:"waiting_for,omitempty"`
	// Warnings says what else its reader should know.
	Warnings []string `json:"warnings,omitempty"`
	// Limit is how many items each stage takes, if it is a pilot.
	Limit int `json:"limit,omitempty"`
	// Stages lists its stages, in order.
	Stages []Stage `json:"stages"`
	// Output is the last stage's answer, if that has just one.
	Output string `json:"output,omitempty"`
	// Data is that answer as JSON, if the stage has a schema.
	Data json.RawMessage `json:"data,omitempty"`
	// Projection covers the agents of all stages that have yet to run, also on the items that a pilot has left.
	Projection *Projection `json:"projection,omitempty"`
	// Usage covers all its agents, also those that an amendment has superseded.
	Usage Usage `json:"usage"`
	// CutOffTokens estimates the tokens of calls that did not end, which Usage leaves out.
	CutOffTokens int `json:"cut_off_tokens,omitempty"`
	// TokensUsed is the input and output tokens of Usage.
	TokensUsed int `json:"tokens_used"`
	// DurationMS is the length of its latest run, in milliseconds.
	DurationMS int64 `json:"duration_ms"`
	// RefusedCalls counts the tool calls of its agents that needed a person when there was nobody to ask.
	RefusedCalls int `json:"refused_calls,omitempty"`
}

// Summary adds up those of its stages.
func (p Pipeline) Summary() (all Summary) {
	for _, stage := range p.Stages {
		all.Completed += stage.Summary.Completed
		all.Failed += stage.Summary.Failed
		all.Aborted += stage.Summary.Aborted
	}
	return all
}

// Remaining adds up those of its stages.
func (p Pipeline) Remaining() (items int) {
	for _, stage := range p.Stages {
		items += stage.Remaining
	}
	return items
}

// Stage is one stage of a pipeline.
type Stage struct {
	// Name is the one in the pipeline's file.
	Name string `json:"name"`
	// SwarmID names the swarm that runs its agents.
	SwarmID ID `json:"swarm_id"`
	// Status is its state. It is Queued until the stage is given its first item.
	Status Status `json:"status"`
	// Summary counts the agents that have ended. Its Failed also counts the ItemFailures.
	Summary Summary `json:"summary"`
	// Running counts the agents that are at work.
	Running int `json:"running"`
	// Waiting counts those that are held up, as by a rate limit or an approval.
	Waiting int `json:"waiting"`
	// Queued counts those that have yet to start.
	Queued int `json:"queued"`
	// Items counts the different items that it has been given so far.
	Items int `json:"items"`
	// Merged counts the further ones that were identical to one of those.
	Merged int `json:"merged,omitempty"`
	// Remaining counts the items that a pilot has left out.
	Remaining int `json:"remaining,omitempty"`
	// ItemFailures counts the failures that are no agent's own, such as a tie or an expression's error.
	ItemFailures int `json:"item_failures,omitempty"`
	// Failures lists the first 1,000 of those.
	Failures []ItemFailure `json:"failures,omitempty"`
	// Votes says how its agents voted, if the stage has votes.
	Votes *Voting `json:"votes,omitempty"`
	// Worktree reports whether its agents have worktrees, so that the swarm can be reviewed and merged.
	Worktree bool `json:"worktree,omitempty"`
	// Usage covers all its agents.
	Usage Usage `json:"usage"`
}

// Total counts its agents so far, and its ItemFailures.
func (s Stage) Total() int {
	return s.Summary.Completed + s.Summary.Failed + s.Summary.Aborted + s.Running + s.Waiting + s.Queued
}

// ItemFailure is an item that a stage could not take or decide.
type ItemFailure struct {
	// Item is its start.
	Item string `json:"item"`
	// AgentID names the agent whose result it came from, or the first that voted on it.
	AgentID ID `json:"agent_id,omitempty"`
	// Error says what went wrong.
	Error string `json:"error"`
}

// Voting sums up a stage's votes.
type Voting struct {
	// Unanimous counts the items on which all agents agreed.
	Unanimous int `json:"unanimous"`
	// Majority counts those on which most did.
	Majority int `json:"majority"`
	// Undecided counts those that have no majority.
	Undecided int `json:"undecided"`
	// Splits lists the first 1,000 items that were not unanimous.
	Splits []Split `json:"splits,omitempty"`
}

// Split is how the agents of one item voted.
type Split struct {
	// Item is its start.
	Item string `json:"item"`
	// Votes has each answer, the commonest first.
	Votes []Vote `json:"votes"`
}

// Vote is one answer to an item, and who gave it.
type Vote struct {
	// Value is what the stage's vote_on selects of the answer.
	Value json.RawMessage `json:"value"`
	// Count is how many agents gave it.
	Count int `json:"count"`
	// Agents names them.
	Agents []ID `json:"agents"`
}

// PipelinePreview says what a request for a pipeline would do.
type PipelinePreview struct {
	// Differences says how the request differs from the pipeline that has its id.
	Differences []string `json:"differences,omitempty"`
	// Stages lists the stages, in order.
	Stages []StagePreview `json:"stages"`
	// Projection covers the agents that would run. Where no result says otherwise, it takes each to select one item.
	Projection *Projection `json:"projection,omitempty"`
	// Warnings says what the start would warn of.
	Warnings []string `json:"warnings,omitempty"`
}

// StagePreview says what one stage would do with the items that are known beforehand.
type StagePreview struct {
	// Name is the one in the pipeline's file.
	Name string `json:"name"`
	// Outline says in a few words how it works.
	Outline string `json:"outline"`
	// Kept counts the agents that have completed already.
	Kept int `json:"kept"`
	// Rechecked counts those of them whose work a changed check would be tried on. Each that fails it goes on, and is paid for.
	Rechecked int `json:"rechecked,omitempty"`
	// ToRun counts the agents that would run.
	ToRun int `json:"to_run"`
	// MoreMayCome reports whether work that has yet to be done may give it further items.
	MoreMayCome bool `json:"more_may_come"`
	// Prompt is the first that would run, if one is known.
	Prompt string `json:"prompt,omitempty"`
}
