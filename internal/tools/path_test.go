package tools

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestOverlappingAttemptsAllReportAnApprovedEdit(t *testing.T) {
	const call = `edit_file {"path": "a", "old_string": "old", "new_string": "new"}`
	r := newRig(t, projectOf(t, map[string]string{"a": "old"}), skeptype.ModeManual)
	r.decision = &wire.Decision{Allow: true, Shown: wire.DigestDetail(r.call(call).Approval.Detail)}
	for range 50 {
		require.NoError(t, os.WriteFile(filepath.Join(r.scope.Dir, "a"), []byte("old"), 0o600))
		first := r.invocation(call)
		var attempts sync.WaitGroup
		for range 8 {
			attempts.Go(func() {
				in := *first
				result, err := in.dispatch(t.Context())
				assert.NoError(t, err)
				assert.Equal(t, "Made 1 replacement in a, at line 1.", result.Text)
			})
		}
		attempts.Wait()
	}
}

func TestACallThatIsCutOffStillHasItsAnswer(t *testing.T) {
	for want, decision := range map[string]*wire.Decision{
		"The person answered: blue":                         {Allow: true, Text: "blue"},
		"Error: the person denied this call, and said: ask": {Text: "ask"},
		"Error: " + errInterrupted.Error():                  nil,
	} {
		r := newRig(t, t.TempDir(), skeptype.ModeManual)
		r.decision = decision
		in := r.invocation(`ask_user {"question": "Which?"}`)
		result, err := in.finish(in.conclude(t.Context(), func() bool { return true }))
		require.NoError(t, err)
		assert.Equal(t, want, result.Text)
	}
}

func TestNoCronIsCreatedAfterItsCallWasReportedAsInterrupted(t *testing.T) {
	r := newRig(t, t.TempDir(), skeptype.ModeYolo)
	in := r.invocation(`cron_create {"prompt": "Look.", "schedule_type": "once", "scheduled_at": "+1h"}`)
	_, err := in.conclude(t.Context(), func() bool { return true })
	require.ErrorIs(t, err, errInterrupted)

	_, err = in.dispatch(t.Context())
	assert.ErrorIs(t, err, store.ErrCutOff)
	_, err = in.crons().Read(in.cronID())
	assert.Error(t, err)
}
