package skeptype

import (
	"slices"
	"time"
)

// Status is the state of a turn, an agent, a swarm, a task or a session.
type Status string

// These are the states. Not every one applies to every kind of work.
const (
	// Queued is an agent that its swarm has yet to start.
	Queued Status = "queued"
	// Pending is a task that has not started, or a notification that has not arrived.
	Pending Status = "pending"
	// Initializing is a swarm that has yet to start its first agent.
	Initializing Status = "initializing"
	// Running is work that is going on.
	Running Status = "running"
	// Waiting is work that is held up, for a reason that its [Wait] gives.
	Waiting Status = "waiting"
	// Aggregating is a swarm that is gathering its agents' results.
	Aggregating Status = "aggregating"
	// Idle is a session that has nothing to do.
	Idle Status = "idle"
	// Completed is work that has succeeded.
	Completed Status = "completed"
	// PartialFailure is a swarm that ran to its end, with agents that did not complete.
	PartialFailure Status = "partial_failure"
	// Failed is work that ended with an error.
	Failed Status = "failed"
	// TimedOut is work that used up its working time.
	TimedOut Status = "timeout"
	// Aborted is a turn, an agent or a swarm that was stopped.
	Aborted Status = "aborted"
	// Stopped is a task that was stopped, or that timed out.
	Stopped Status = "stopped"
	// Paused is a pipeline that has met one of its limits, and goes on once a person has raised or mended that.
	Paused Status = "paused"
)

// Ended reports whether the status is one that work ends with.
func (s Status) Ended() bool {
	return slices.Contains([]Status{Completed, PartialFailure, Failed, TimedOut, Aborted, Stopped, Paused}, s)
}

// WaitCause says what kind of thing work waits for.
type WaitCause string

// These are the causes of a wait.
const (
	// WaitApproval is a wait for a person's answer.
	WaitApproval WaitCause = "approval"
	// WaitRateLimit is a wait for the provider's rate limit to pass.
	WaitRateLimit WaitCause = "rate_limit"
	// WaitEndpoint is a wait for the end of an outage or of a spent quota, or for another try.
	WaitEndpoint WaitCause = "endpoint"
	// WaitTasks is a wait for background tasks. Unlike the other causes, it means that work is going on.
	WaitTasks WaitCause = "tasks"
	// WaitConfig is a wait for a broken config.toml to be repaired.
	WaitConfig WaitCause = "config"
	// WaitError is a wait to try again after an error of the machine, such as a full disk.
	WaitError WaitCause = "error"
	// WaitOpenFiles is a wait for room under the engine's limit on open files.
	WaitOpenFiles WaitCause = "open_files"
	// WaitEngine is a wait for an engine that has more agents than it can serve at once.
	WaitEngine WaitCause = "engine"
	// WaitOperator is a wait for an operator, who has paused a step in Temporal.
	WaitOperator WaitCause = "operator"
)

// Wait says what work is waiting for. Its zero value means that the work is not waiting.
type Wait struct {
	// Cause is the kind of thing that is waited for.
	Cause WaitCause `json:"cause,omitempty"`
	// Text says the same for a person, in words that follow "waiting for".
	Text string `json:"text,omitempty"`
	// Call is the tool call that needs an approval, in one line.
	Call string `json:"call,omitempty"`
	// Since is when the wait began.
	Since time.Time `json:"since,omitzero"`
}

// String gives the text with the time, or nothing if there is no wait.
func (w Wait) String() string {
	if w.Text == "" {
		return ""
	}
	return w.Text + ", since " + w.Since.Format(time.RFC3339)
}

// Receipt names work that the engine has accepted. Receipt{ID: id} stands for id's latest work.
type Receipt struct {
	// ID names the session, pipeline, swarm or agent.
	ID ID
	// Message names the prompt, if the work is one.
	Message MessageID
	// Warning says which part of the request had no effect, if any.
	Warning string
}

// Report is about one thing, so exactly one of its fields is set.
type Report struct {
	// Turn is the result of waiting for a session.
	Turn *Turn
	// Session is the state of a session.
	Session *Session
	// Swarm is the state or the result of a swarm.
	Swarm *Swarm
	// Agent is the state or the result of a subagent.
	Agent *Agent
	// Task is the state or the result of a background command.
	Task *Task
	// Pipeline is the state or the result of a pipeline.
	Pipeline *Pipeline
}
