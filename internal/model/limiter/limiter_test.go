package limiter_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/model/limiter"
)

func TestItNarrowsLetsAPersonPassAndWidens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limiter.Limiter
		admitted := make(chan limiter.Priority, 10)
		ask := func(priority limiter.Priority) {
			go func() {
				if _, err := l.Acquire(t.Context(), priority, 0); err == nil {
					admitted <- priority
				}
			}()
			synctest.Wait()
		}
		for range 3 {
			ask(limiter.Agent)
			<-admitted
		}
		assert.True(t, l.ReleaseLimited(time.Hour))
		ask(limiter.Agent)
		ask(limiter.Agent)
		ask(limiter.Person)
		assert.Equal(t, limiter.State{Width: 2, InFlight: 2, Queued: 3}, l.State())
		l.Release(true)
		assert.Equal(t, limiter.Person, <-admitted)
		l.Release(true)
		assert.Equal(t, limiter.State{Width: 3, InFlight: 3}, l.State())
	})
}

func TestRetryAfterHoldsForEveryCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limiter.Limiter
		acquire := func() time.Duration {
			pause, err := l.Acquire(t.Context(), limiter.Person, 0)
			require.NoError(t, err)
			return pause
		}
		acquire()
		assert.False(t, l.ReleaseLimited(time.Minute))
		assert.Equal(t, time.Minute, acquire())
		time.Sleep(time.Minute) // of the test's own clock
		assert.Zero(t, acquire())
	})
}
