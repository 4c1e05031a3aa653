package task

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestHowACommandEndedDecidesItsTasksStatus(t *testing.T) {
	for _, each := range []struct {
		exit    keeper.Exit
		status  skeptype.Status
		problem string
		hasCode bool
	}{
		{keeper.Exit{Cause: keeper.Exited}, skeptype.Completed, "^$", true},
		{keeper.Exit{Cause: keeper.Exited, Code: 3}, skeptype.Failed, "^exit code 3$", true},
		{keeper.Exit{Cause: keeper.TimedOut, Reason: "timed out"}, skeptype.Stopped, "^timed out$", true},
		{keeper.Exit{Cause: keeper.Prevented, Reason: "stopped"}, skeptype.Stopped, "^stopped$", false},
		{
			keeper.Exit{Cause: keeper.NotStarted, Reason: "no shell"}, skeptype.Failed,
			"could not start: no shell", false,
		},
		{keeper.Exit{Cause: keeper.Lost}, skeptype.Failed, "was not run again", false},
	} {
		var report skeptype.Task
		applyExit(&report, each.exit)
		assert.Equal(t, each.status, report.Status, each.exit.Cause)
		assert.Regexp(t, each.problem, report.Error)
		assert.Equal(t, each.hasCode, report.ExitCode != nil, each.exit.Cause)
	}
}

func TestTasksAreListedOldestFirst(t *testing.T) {
	s := sessiontest.New(t)
	for i, id := range []skeptype.ID{"s.t9", "s.t10"} {
		require.NoError(t, SpecFile(s.Home, id).Write(Spec{ID: id, Key: "key", Created: time.Unix(int64(i), 0)}))
	}
	tasks, err := List(t.Context(), s.Runs, "s")
	require.NoError(t, err)
	require.Len(t, tasks, 2)
	assert.Equal(t, skeptype.ID("s.t9"), tasks[0].TaskID)
	assert.Equal(t, skeptype.Pending, tasks[0].Status)
}

func TestADamagedTaskHasFailedUnlessItRuns(t *testing.T) {
	s := sessiontest.New(t)
	require.NoError(t, SpecFile(s.Home, "s.t1").WriteBytes([]byte("{")))
	report, err := Status(t.Context(), s.Runs, "s.t1")
	require.NoError(t, err)
	assert.Equal(t, skeptype.Failed, report.Status)
	s.Start(t, "s.t1")
	report, err = Status(t.Context(), s.Runs, "s.t1")
	require.NoError(t, err)
	assert.Equal(t, skeptype.Running, report.Status)
}

func TestAnIDThatIsAPathNamesNoTask(t *testing.T) {
	_, err := Find(sessiontest.New(t).Home, "s./../session.json")
	assert.ErrorIs(t, err, wire.ErrInvalid)
}

func TestANoticeGivesTheExitCodeOnce(t *testing.T) {
	words := describeEnd(skeptype.Task{Status: skeptype.Failed, ExitCode: new(3), Error: "exit code 3"})
	assert.Contains(t, words, "exit code: 3")
	assert.NotContains(t, words, "reason")
}
