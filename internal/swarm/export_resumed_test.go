package swarm

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestWaitingForAResumedAgentIncludesItsSwarmsResultsFile(t *testing.T) {
	request := requestOf(1)
	request.Out = filepath.Join(t.TempDir(), "out.csv")
	s, agent := planSwarm(t, request), wire.MemberID(swarmID, 0)
	impatient, giveUp := context.WithCancel(t.Context())
	giveUp()
	wouldWait := func() bool { return AwaitExport(impatient, s.Runs, agent) != nil }
	s.Start(t, "s")
	assert.False(t, wouldWait(), "nobody has resumed it")

	require.NoError(t, noteExportDue(s.Home, agent))
	s.Start(t, agent)
	s.End(t, agent, wire.Outcome{Status: skeptype.Completed, Output: wire.InlineText("at last")})
	assert.True(t, wouldWait())
	require.NoError(t, ExportAfterResume(t.Context(), s.Runs, agent))
	assert.False(t, wouldWait())
	written, err := os.ReadFile(request.Out)
	require.NoError(t, err)
	assert.Contains(t, string(written), "at last")

	require.NoError(t, noteExportDue(s.Home, agent))
	s.Temporal.Terminate("s")
	assert.False(t, wouldWait(), "a session that is gone will write nothing")
}
