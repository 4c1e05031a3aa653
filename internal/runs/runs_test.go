package runs

import (
	"context"
	"io/fs"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func newRun(t *testing.T) Run {
	return Run{Client: Client{Home: home.Home{Dir: t.TempDir()}}, ID: "s", RunID: "first", Kind: wire.KindAgent}
}

func enter(t *testing.T, run Run, start wire.RunStart) Record {
	require.NoError(t, run.Enter(start, func(*Record) error { return nil }))
	record, err := RecordFile(run.Home, run.ID).Require()
	require.NoError(t, err)
	return record
}

func TestOnlyANewRunThatContinuesNoOtherCountsAsALaunch(t *testing.T) {
	run := newRun(t)
	enter(t, run, wire.RunStart{})
	assert.Equal(t, 1, enter(t, run, wire.RunStart{}).Launches, "a retry")
	run.RunID = "continued"
	assert.Equal(t, 1, enter(t, run, wire.RunStart{Continued: true}).Launches)
	run.RunID = "resumed"
	assert.Equal(t, 2, enter(t, run, wire.RunStart{}).Launches)
}

func TestATerminatedRunCannotOverwriteItsSuccessorsRecord(t *testing.T) {
	old := newRun(t)
	enter(t, old, wire.RunStart{})
	next := old
	next.RunID = "second"
	enter(t, next, wire.RunStart{})
	require.NoError(t, old.RecordOutcome(wire.Outcome{Status: skeptype.Failed}, Work{}, nil))
	assert.Nil(t, enter(t, next, wire.RunStart{}).Outcome)
}

func TestAWaitEndsOnlyForItsOwnCause(t *testing.T) {
	run := newRun(t)
	enter(t, run, wire.RunStart{})
	run.ShowWait(skeptype.Wait{Cause: skeptype.WaitApproval, Text: "a person"})
	run.EndWait(skeptype.WaitError)
	progress, _ := ProgressFile(run.Home, run.ID).Read()
	assert.Equal(t, "a person", progress.Wait().Text)
	run.EndWait(skeptype.WaitApproval)
	progress, _ = ProgressFile(run.Home, run.ID).Read()
	assert.Zero(t, progress.Wait())
}

func TestStopsAreListedBySession(t *testing.T) {
	h := newRun(t).Home
	own := StopRecord{ID: "s.s1", Run: "run", Acknowledged: true}
	require.NoError(t, AddStop(h, own))
	require.NoError(t, AddStop(h, StopRecord{ID: "s2", Turn: "1"}))
	stops, err := StopRecords(h, "s.a1")
	require.NoError(t, err)
	assert.Equal(t, []StopRecord{own}, stops)
}

func TestDamageEndsWorkAndAnyOtherErrorIsRetried(t *testing.T) {
	run := newRun(t)
	var final *temporal.ApplicationError
	require.ErrorAs(t, run.ClassifyError(t.Context(), &disk.Damage{Path: "x", Cause: fs.ErrNotExist}), &final)
	assert.True(t, final.NonRetryable())
	assert.Equal(t, syscall.ENOSPC, run.ClassifyError(t.Context(), syscall.ENOSPC))
}

func TestAnOperationIsRepeatedOnlyWhileTheEngineIsAway(t *testing.T) {
	conn := Connection{Connect: func(context.Context) (Client, error) { return Client{}, nil }}
	refusal := wire.Invalidf("no")
	results := []error{serviceerror.NewUnavailable("restarting"), context.DeadlineExceeded, refusal, nil}
	err := conn.Do(t.Context(), func(Client) error {
		next := results[0]
		results = results[1:]
		return next
	})
	assert.Equal(t, refusal, err)
}

func TestAnEngineThatCannotStartIsGivenUpOn(t *testing.T) {
	tries := 0
	conn := Connection{Connect: func(context.Context) (Client, error) {
		tries++
		return Client{}, fs.ErrPermission
	}}
	require.ErrorIs(t, conn.Do(t.Context(), nil), fs.ErrPermission)
	assert.Equal(t, maxFailedStarts, tries)
}
