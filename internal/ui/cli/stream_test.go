package cli

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

func TestAStreamedReportIsTheSameAsAWholeOne(t *testing.T) {
	for _, swarm := range []*client.Swarm{swarmWith(), swarmWith(""), swarmWith("", `"[]" <is> bad`, "")} {
		swarm.Description, swarm.Agents = "a list: []", append([]client.SwarmAgent{}, swarm.Agents...)
		for _, isTerminal := range []bool{false, true} {
			whole, streamed := newScreen(), newScreen()
			whole.outTerm, streamed.outTerm = isTerminal, isTerminal
			require.NoError(t, printJSON(whole.console, swarm))
			require.NoError(t, streamed.printReport(t.Context(), nil, client.Report{Swarm: swarm}))
			assert.Equal(t, whole.stdout.String(), streamed.stdout.String())
		}
	}
}

func TestAReportThatIsCutShortIsNoJSON(t *testing.T) {
	s, broken := newScreen(), errors.New("the store is gone")
	agents := func(yield func(client.SwarmAgent, error) bool) {
		_ = yield(client.SwarmAgent{Item: "first"}, nil) && yield(client.SwarmAgent{}, broken)
	}
	require.ErrorIs(t, printWithAgents(s.console, withoutAgents(client.Swarm{}), agents, false), broken)
	assert.Contains(t, s.stdout.String(), `"first"`)
	assert.NotContains(t, s.stdout.String(), "]}")
}
