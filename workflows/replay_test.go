package workflows_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/skep/skep/workflows"
)

// A failure here means that runs which a release started would be stuck. Guard the change with
// workflow.GetVersion; never record over a history.
func TestRecordedHistoriesReplay(t *testing.T) {
	histories, err := filepath.Glob("testdata/*/*.json*")
	require.NoError(t, err)
	require.NotEmpty(t, histories)
	for _, path := range histories {
		t.Run(path, func(t *testing.T) {
			replayer := worker.NewWorkflowReplayer()
			workflows.Register(replayer, nil)
			require.NoError(t, replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
				readHistory(t, path)))
		})
	}
}

func readHistory(t *testing.T, path string) *history.History {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var source io.Reader = bytes.NewReader(content)
	if filepath.Ext(path) == ".gz" {
		source, err = gzip.NewReader(source)
		require.NoError(t, err)
	}
	events, err := client.HistoryFromJSON(source, client.HistoryJSONOptions{})
	require.NoError(t, err)
	return events
}
