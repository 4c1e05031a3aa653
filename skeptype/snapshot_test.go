package skeptype

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAChangeReplacesAddsAndRemovesWithoutAlteringTheOldSnapshot(t *testing.T) {
	old := Snapshot{Agents: []Agent{{AgentID: "a"}, {AgentID: "b"}, {AgentID: "c"}}}
	next := old.Apply(Event{Change: &Change{
		Agents: []Agent{{AgentID: "d"}, {AgentID: "b", Status: Failed}}, Removed: []ID{"a"},
	}})
	assert.Equal(t, []Agent{{AgentID: "b", Status: Failed}, {AgentID: "c"}, {AgentID: "d"}}, next.Agents)
	assert.Equal(t, []Agent{{AgentID: "a"}, {AgentID: "b"}, {AgentID: "c"}}, old.Agents)
}

func TestAChangeRewritesAConversationFromItsFirstMessageOn(t *testing.T) {
	old := Snapshot{Conversation: Conversation{Messages: []Message{{Content: "kept"}, {Content: "pending"}}}}
	change := Change{FirstMessage: 1, Conversation: &Conversation{Messages: []Message{{Content: "stored"}}}}
	assert.Equal(t, []Message{{Content: "kept"}, {Content: "stored"}},
		old.Apply(Event{Change: &change}).Conversation.Messages)
}

func TestANewerSwarmTakesThePlaceOfTheOld(t *testing.T) {
	old := Snapshot{Swarm: &Swarm{SwarmID: "s1", Agents: []SwarmAgent{{Agent: Agent{AgentID: "s1.0"}}}}}
	assert.Len(t, old.Apply(Event{Change: &Change{Swarm: &Swarm{SwarmID: "s1"}}}).Swarm.Agents, 1)
	assert.Empty(t, old.Apply(Event{Change: &Change{Swarm: &Swarm{SwarmID: "s2"}}}).Swarm.Agents)
}

func TestTheEndOfTheLastApprovalSurvivesJSON(t *testing.T) {
	encoded, err := json.Marshal(Event{Change: &Change{Approvals: []Approval{}}})
	require.NoError(t, err)
	var event Event
	require.NoError(t, json.Unmarshal(encoded, &event))
	assert.Empty(t, Snapshot{Approvals: []Approval{{}}}.Apply(event).Approvals)
}
