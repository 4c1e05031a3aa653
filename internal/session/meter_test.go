package session_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/store"
)

func TestWorkersThatJoinWhileAnotherChargesLoseNothing(t *testing.T) {
	const joiners = 100
	s := sessiontest.New(t)
	require.NoError(t, session.Charge(s.Home, "s", "busy", session.Spending{}))
	// This stands for another process, which no lock of this one holds back.
	busyMeter, charged := store.FileAt[session.Spending](store.Of(s.Home, "s").At("usage", "busy")), 0
	working, stop := context.WithCancel(t.Context())
	var busy sync.WaitGroup
	busy.Go(func() {
		for working.Err() == nil {
			charged++
			assert.NoError(t, busyMeter.WriteInPlace(session.Spending{CutOff: charged}))
		}
	})
	for i := range joiners {
		assert.NoError(t, session.Charge(s.Home, "s", fmt.Sprint("worker", i), session.Spending{CutOff: 1}))
	}
	stop()
	busy.Wait()
	assert.Equal(t, charged+joiners, session.Spent(s.Home, "s").Total())
}
