package skeptype

import (
	"cmp"
	"slices"
)

// Topic is a part of a [Snapshot] that a subscriber can ask for.
type Topic string

// These are the topics.
const (
	// TopicSession fills in Session, but for its Notifications.
	TopicSession Topic = "session"
	// TopicConversation fills in Conversation, with that of the session or agent that was subscribed to.
	TopicConversation Topic = "conversation"
	// TopicApprovals fills in Approvals.
	TopicApprovals Topic = "approvals"
	// TopicTasks fills in Tasks.
	TopicTasks Topic = "tasks"
	// TopicAgents fills in Swarm, Pipeline and Agents.
	TopicAgents Topic = "agents"
)

// Snapshot is the state of a session, swarm or agent. The parts that were not asked for stay empty, and
// so does all of it until the work exists.
type Snapshot struct {
	// Session is the state of the session that the work belongs to.
	Session *Session `json:"session,omitempty"`
	// Conversation is all that has been said.
	Conversation Conversation `json:"conversation,omitzero"`
	// Approvals lists the calls that wait for a person anywhere in the session, oldest first.
	Approvals []Approval `json:"approvals,omitempty"`
	// Tasks lists the session's background tasks, oldest first.
	Tasks []Task `json:"tasks,omitempty"`
	// Swarm is the swarm that was subscribed to, or a session's newest.
	Swarm *Swarm `json:"swarm,omitempty"`
	// Pipeline is the pipeline that was subscribed to, or a session's newest.
	Pipeline *Pipeline `json:"pipeline,omitempty"`
	// Agents has the agent that was subscribed to, or a session's agents that belong to no swarm, oldest first.
	Agents []Agent `json:"agents,omitempty"`
}

// Change has the parts of a [Snapshot] that differ from before. The others are nil.
type Change struct {
	// Session is the session's new state.
	Session *Session `json:"session,omitempty"`
	// Conversation has the messages from index FirstMessage on, and all its other fields anew.
	Conversation *Conversation `json:"conversation,omitempty"`
	// FirstMessage counts the earlier messages, which have not changed.
	FirstMessage int `json:"first_message,omitempty"`
	// Approvals is the new list. It is empty, and not nil, once the last has been answered.
	Approvals []Approval `json:"approvals,omitzero"`
	// Tasks has the tasks that are new or have changed.
	Tasks []Task `json:"tasks,omitempty"`
	// Swarm is the swarm's new state, with only those of its agents that have changed.
	Swarm *Swarm `json:"swarm,omitempty"`
	// Pipeline is the pipeline's new state.
	Pipeline *Pipeline `json:"pipeline,omitempty"`
	// Agents has the agents that are new or have changed.
	Agents []Agent `json:"agents,omitempty"`
	// RemovedTasks lists the tasks that have been cleaned away.
	RemovedTasks []ID `json:"removed_tasks,omitempty"`
	// Removed lists the agents, swarms and pipelines that have been deleted, and the agents that have been superseded.
	Removed []ID `json:"removed,omitempty"`
}

// Apply returns the snapshot as an event leaves it. Neither the old snapshot nor the event is altered.
func (s Snapshot) Apply(event Event) Snapshot {
	if event.Snapshot != nil {
		return *event.Snapshot
	}
	change := event.Change
	if change == nil {
		return s
	}
	s.Session = cmp.Or(change.Session, s.Session)
	if change.Conversation != nil {
		earlier := s.Conversation.Messages[:min(change.FirstMessage, len(s.Conversation.Messages))]
		s.Conversation = *change.Conversation
		s.Conversation.Messages = slices.Concat(earlier, change.Conversation.Messages)
	}
	if change.Approvals != nil {
		s.Approvals = change.Approvals
	}
	s.Tasks = merge(s.Tasks, change.Tasks, change.RemovedTasks, func(task Task) ID { return task.TaskID })
	s.Agents = merge(s.Agents, change.Agents, change.Removed, func(agent Agent) ID { return agent.AgentID })
	if s.Swarm != nil && slices.Contains(change.Removed, s.Swarm.SwarmID) {
		s.Swarm = nil
	}
	if s.Pipeline != nil && slices.Contains(change.Removed, s.Pipeline.PipelineID) {
		s.Pipeline = nil
	}
	s.Pipeline = cmp.Or(change.Pipeline, s.Pipeline)
	if change.Swarm != nil {
		swarm := *change.Swarm
		if s.Swarm != nil && s.Swarm.SwarmID == swarm.SwarmID {
			idOf := func(agent SwarmAgent) ID { return agent.AgentID }
			swarm.Agents = merge(s.Swarm.Agents, swarm.Agents, change.Removed, idOf)
			byIndex := func(a, b SwarmAgent) int { return a.Index - b.Index }
			if !slices.IsSortedFunc(swarm.Agents, byIndex) { // An amendment has moved the rows.
				swarm.Agents = slices.SortedFunc(slices.Values(swarm.Agents), byIndex)
			}
		}
		s.Swarm = &swarm
	}
	return s
}

// merge puts each changed item in its old place, or else at the end, and leaves out the removed ones.
func merge[T any](old, changed []T, removed []ID, idOf func(T) ID) []T {
	if len(changed)+len(removed) == 0 {
		return old
	}
	isRemoved := make(map[ID]bool, len(removed))
	for _, id := range removed {
		isRemoved[id] = true
	}
	merged := slices.DeleteFunc(slices.Clone(old), func(item T) bool { return isRemoved[idOf(item)] })
	places := make(map[ID]int, len(merged))
	for i, item := range merged {
		places[idOf(item)] = i
	}
	for _, item := range changed {
		if i, known := places[idOf(item)]; known {
			merged[i] = item
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}
