package skeptype

import (
	"time"

	"github.com/skep/skep/internal/wire"
)

// EventType says what happened. Readers should skip types that they do not know.
type EventType string

// The types of event.
const (
	EventStep          EventType = "step"        // a model call starts; text since the last reply is void
	EventText          EventType = "text"        // a piece of a session's reply
	EventReasoning     EventType = "reasoning"   // a piece of its reasoning
	EventReply         EventType = "reply"       // the reply is whole and stored
	EventWaiting       EventType = "waiting"     // the text says for what
	EventToolCall      EventType = "tool_call"   // the text is the call's summary
	EventToolResult    EventType = "tool_result" // the text is the result's start
	EventApproval      EventType = "approval"    // the text is its id
	EventWarning       EventType = "warning"     // the text is for the person
	EventCompacted     EventType = "compacted"
	EventTurnEnded     EventType = "turn_ended"
	EventAgentStarted  EventType = "agent_started"
	EventAgentEnded    EventType = "agent_ended"
	EventTaskEnded     EventType = "task_ended" // the text is its name
	EventSwarmStarted  EventType = "swarm_started"
	EventSwarmProgress EventType = "swarm_progress"
	EventSwarmEnded    EventType = "swarm_ended"
)

// Event is news of work in progress. After a crash an event may be missing, or come twice.
type Event struct {
	Type     EventType      `json:"type"`
	Time     time.Time      `json:"time"`
	ID       wire.ID        `json:"id"` // of the session, agent, swarm or task
	Text     string         `json:"text,omitempty"`
	Tool     string         `json:"tool,omitempty"`
	Call     int            `json:"call,omitempty"` // pairs a result with its call
	Status   wire.Status    `json:"status,omitempty"`
	Progress *SwarmProgress `json:"progress,omitempty"`
}

// SwarmProgress counts a swarm's agents.
type SwarmProgress struct {
	Total   int          `json:"total"`
	Running int          `json:"running"`
	Summary wire.Summary `json:"summary"`
}
