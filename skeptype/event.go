package skeptype

import "time"

// EventType says what happened. Readers should skip types that they do not know.
type EventType string

// These events are news of work in progress. After a crash one may be missing, or come twice.
const (
	// EventStep says that a session's model call starts. Any text since the last EventReply is void.
	EventStep EventType = "step"
	// EventText has a piece of a session's reply in Text.
	EventText EventType = "text"
	// EventReasoning has a piece of the reasoning before that reply in Text.
	EventReasoning EventType = "reasoning"
	// EventReply says that the reply is whole and stored.
	EventReply EventType = "reply"
	// EventWaiting says that work is held up. WaitCause and Text say by what.
	EventWaiting EventType = "waiting"
	// EventToolCall says that a call starts. It has Tool and Call, and the call's summary in Text.
	EventToolCall EventType = "tool_call"
	// EventToolResult says that a call has ended. It has Tool, Call and Status, and the result's start in Text.
	EventToolResult EventType = "tool_result"
	// EventApproval says that a call waits for a person. Text is the [ApprovalID].
	EventApproval EventType = "approval"
	// EventWarning has a warning for the person in Text.
	EventWarning EventType = "warning"
	// EventCompacted says that a conversation has been summarised to fit the model's window.
	EventCompacted EventType = "compacted"
	// EventGoal says in Text how a goal stands after one of its turns.
	EventGoal EventType = "goal"
	// EventTurnEnded has the turn's Status, and its error in Text.
	EventTurnEnded EventType = "turn_ended"
	// EventAgentStarted says that a subagent has started or been resumed.
	EventAgentStarted EventType = "agent_started"
	// EventAgentEnded has the agent's Status, and its error in Text.
	EventAgentEnded EventType = "agent_ended"
	// EventTaskEnded has the task's Status, and its name in Text.
	EventTaskEnded EventType = "task_ended"
	// EventSwarmStarted says that a swarm has started or been resumed.
	EventSwarmStarted EventType = "swarm_started"
	// EventSwarmProgress has a running swarm's new Progress.
	EventSwarmProgress EventType = "swarm_progress"
	// EventSwarmEnded has the swarm's Status and Progress.
	EventSwarmEnded EventType = "swarm_ended"
	// EventPipelineStarted says that a pipeline has started or been resumed. Each stage has the events of a swarm.
	EventPipelineStarted EventType = "pipeline_started"
	// EventPipelineEnded has the pipeline's Status, and its error in Text.
	EventPipelineEnded EventType = "pipeline_ended"
)

// These events keep a subscriber's [Snapshot] current, even through a crash. Pass each to [Snapshot.Apply].
const (
	// EventSnapshot has the whole Snapshot. It comes once, before any change to it.
	EventSnapshot EventType = "snapshot"
	// EventChange has a Change to the snapshot.
	EventChange EventType = "change"
	// EventError says in Text why the state could not be read. The subscription goes on, and tries again.
	EventError EventType = "error"
)

// Event is one thing that has happened in a session. Its Type says which of the later fields it has.
type Event struct {
	// Type says what happened.
	Type EventType `json:"type"`
	// Seq numbers the events of one subscription, from 1 and with no gaps.
	Seq int64 `json:"seq,omitempty"`
	// Time is when it happened.
	Time time.Time `json:"time"`
	// ID names the session, agent, swarm or task that it happened to.
	ID ID `json:"id"`
	// Text has the event's words.
	Text string `json:"text,omitempty"`
	// Tool is the name of the tool that is called.
	Tool string `json:"tool,omitempty"`
	// Call is the call's number in its conversation, which pairs a result with its call.
	Call int `json:"call,omitempty"`
	// Status says how something ended.
	Status Status `json:"status,omitempty"`
	// WaitCause says what kind of thing is waited for.
	WaitCause WaitCause `json:"wait_cause,omitempty"`
	// Progress counts a swarm's agents.
	Progress *SwarmProgress `json:"progress,omitempty"`
	// Snapshot is the state that a subscription starts from.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	// Change is a change to that state.
	Change *Change `json:"change,omitempty"`
}
