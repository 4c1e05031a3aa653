package session

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/skeptype"
)

func TestASessionOfAnOlderFormatMayBeOpenUntilItIsSeenClosed(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	require.NoError(t, RecordFile(h, "old").Write(Record{ID: "old"}))
	require.NoError(t, runs.RecordFile(h, "old").Write(runs.Record{}))
	candidates := func() []skeptype.ID {
		sessions, err := mayBeOpen(h)
		require.NoError(t, err)
		return sessions
	}
	assert.Equal(t, []skeptype.ID{"old"}, candidates())
	require.NoError(t, CompleteIndex(h))
	assert.Equal(t, []skeptype.ID{"old"}, candidates())
	require.NoError(t, forgetRuns(h, func(skeptype.ID) bool { return true }))
	assert.Empty(t, candidates())
}
