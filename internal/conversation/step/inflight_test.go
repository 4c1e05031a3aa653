package step

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestADrainWaitsForCallsInFlightAndAllowsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls InFlight
		end, _ := calls.begin()
		began := time.Now() // on the test's own clock
		time.AfterFunc(time.Minute, end)
		calls.Drain(t.Context())
		assert.GreaterOrEqual(t, time.Since(began), time.Minute)
		_, allowed := calls.begin()
		assert.False(t, allowed)
	})
}
