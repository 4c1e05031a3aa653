package tools

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/skeptype"
)

func TestASwarmsResultHasOnlyWhatIsSet(t *testing.T) {
	member := func(agent skeptype.Agent) skeptype.SwarmAgent {
		agent.TokensUsed, agent.FilesChanged = 9, []string{"f"}
		return skeptype.SwarmAgent{Item: "i", Agent: agent, Started: agent.Status != skeptype.Aborted, Resumed: agent.Branch != ""}
	}
	swarm := skeptype.Swarm{
		SwarmID: "s.s1", Status: skeptype.Aborted, Error: "out of budget", ResumeHint: "Resume them.",
		Summary: skeptype.Summary{Completed: 2, Aborted: 1},
		Agents: []skeptype.SwarmAgent{
			member(skeptype.Agent{AgentID: "a", Status: skeptype.Completed, Output: "<ok>", Branch: "b", RefusedCalls: 1}),
			member(skeptype.Agent{AgentID: "b", Status: skeptype.Completed, Output: `{"n": 1}`, Data: json.RawMessage(`{"n":1}`)}),
			member(skeptype.Agent{AgentID: "c", Status: skeptype.Aborted, Error: "never started"}),
		},
	}
	in := &Invocation{Scope: newRig(t, t.TempDir(), skeptype.ModeAuto).scope, Agent: "s", Key: "k"}
	result, err := in.swarmResult(swarm)
	require.NoError(t, err)
	assert.JSONEq(t, `{"swarm_id":"s.s1","status":"aborted","summary":{"completed":2,"failed":0,"aborted":1},
		"resume_hint":"out of budget\nThese agents had calls refused: a\nResume them.","agents":[
		{"agent_id":"a","item":"i","status":"completed","output":"<ok>","branch":"b","resumed":true},
		{"agent_id":"b","item":"i","status":"completed","data":{"n":1}},
		{"agent_id":"c","item":"i","status":"aborted","error":"never started","started":false}]}`, result.Text)

	swarm.Agents[0].Output, in.Room = strings.Repeat("long ", 2000), 4000
	result, err = in.swarmResult(swarm)
	require.NoError(t, err)
	var short leanSwarm
	require.NoError(t, json.Unmarshal([]byte(result.Text), &short))
	assert.InDelta(t, 3950, len(result.Text), 60)
	assert.FileExists(t, short.FullResult)
	assert.JSONEq(t, `{"n":1}`, string(short.Agents[1].Data))
}
