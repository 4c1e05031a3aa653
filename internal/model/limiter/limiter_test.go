package limiter_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/limiter"
)

// ask queues a call. Its place arrives on the channel once it has one.
func ask(t *testing.T, l *limiter.Limiter, call limiter.Call) <-chan *limiter.Place {
	admitted := make(chan *limiter.Place, 1)
	go func() {
		if place, _, err := l.Acquire(t.Context(), call); err == nil {
			admitted <- place
		}
	}()
	synctest.Wait()
	return admitted
}

var agent = limiter.Call{Priority: limiter.Agent}

func TestItNarrowsLetsAPersonPassAndWidens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limiter.Limiter
		first, second, third := <-ask(t, &l, agent), <-ask(t, &l, agent), <-ask(t, &l, agent)
		assert.True(t, third.ReleaseLimited(time.Hour))
		ask(t, &l, agent)
		ask(t, &l, agent)
		person := ask(t, &l, limiter.Call{Priority: limiter.Person})
		assert.Equal(t, limiter.State{Width: 2, InFlight: 2, Queued: 3}, l.State())

		first.Release(true)
		assert.NotNil(t, <-person)
		second.Release(true)
		assert.Equal(t, limiter.State{Width: 3, InFlight: 3}, l.State())
	})
}

func TestRetryAfterHoldsForEveryCallerOfThatModelAndTierAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limiter.Limiter
		pauseOf := func(call limiter.Call) time.Duration {
			_, pause, err := l.Acquire(t.Context(), call)
			require.NoError(t, err)
			return pause
		}
		flex := limiter.Call{Model: "a", Flex: true}
		assert.False(t, (<-ask(t, &l, flex)).ReleaseLimited(time.Minute))
		assert.Equal(t, time.Minute, pauseOf(flex))
		for range 3 {
			assert.Zero(t, pauseOf(limiter.Call{Model: "a"}))
			assert.Zero(t, pauseOf(limiter.Call{Model: "b", Flex: true}))
		}
		time.Sleep(time.Minute) // of the test's own clock
		assert.Zero(t, pauseOf(flex))
	})
}

func TestTheCeilingIsForAllTheModelsTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limiter.Limiter
		first := <-ask(t, &l, limiter.Call{Model: "a", Ceiling: 1})
		second := ask(t, &l, limiter.Call{Model: "b", Ceiling: 1})
		(<-ask(t, &l, limiter.Call{Model: "b"})).Release(true)
		synctest.Wait()
		assert.Empty(t, second, "another session's call lifts no ceiling")
		first.Release(true)
		assert.NotNil(t, <-second)
	})
}

func TestACallThatAnotherCameAndWentBesideWasNotAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limiter.Limiter
		first := <-ask(t, &l, agent)
		assert.True(t, first.WasAlone())
		(<-ask(t, &l, agent)).Release(false)
		assert.False(t, first.WasAlone())
	})
}

// The provider counts a tenth more than skep estimates, and its headers come only after a second.
func TestALimitOfTokensAMinuteIsFilledAndSeldomMet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perMinute, agents, steps, estimate, counted = 100_000, 64, 5, 3000, 3300
		var (
			l       limiter.Limiter
			all     sync.WaitGroup
			mu      sync.Mutex
			refused int
		)
		provider, began := rate.NewLimiter(rate.Limit(perMinute)/60, perMinute), time.Now()
		call := func() (answered bool) {
			place, _, _ := l.Acquire(t.Context(), limiter.Call{Tokens: estimate})
			answered = provider.AllowN(time.Now(), counted)
			left := []model.Allowance{{Unit: model.Tokens, Limit: perMinute, Remaining: int(provider.Tokens())}}
			time.Sleep(time.Second)
			place.Report(left)
			if answered {
				time.Sleep(10 * time.Second)
				place.Release(true)
				return true
			}
			place.ReleaseLimited(0)
			mu.Lock()
			defer mu.Unlock()
			refused++
			return false
		}
		for range agents {
			all.Go(func() {
				for step := 0; step < steps; {
					if call() {
						step++
					}
				}
			})
		}
		all.Wait()
		ideal := time.Minute*(agents*steps*counted-perMinute)/perMinute + 11*time.Second
		assert.InEpsilon(t, ideal, time.Since(began), 0.05)
		assert.LessOrEqual(t, refused, agents, "only the first burst, before any header has come")
		assert.Zero(t, l.State().Width, "a limit of tokens is no limit of calls at once")
	})
}

func TestACallLargerThanTheLimitIsSentOnceTheBucketIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limiter.Limiter
		(<-ask(t, &l, agent)).Report([]model.Allowance{{Unit: model.Tokens, Limit: 600}})
		began := time.Now()
		<-ask(t, &l, limiter.Call{Tokens: 5000})
		assert.InEpsilon(t, time.Minute, time.Since(began), 0.01)
	})
}

func TestOneCallGoesFirstWithEachPrefix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var warmups limiter.Warmups
		follow := func() <-chan func(bool) {
			through := make(chan func(bool), 1)
			go func() { through <- warmups.Await(context.Background(), "prefix") }()
			synctest.Wait()
			return through
		}
		began := time.Now()
		first, second, third := <-follow(), follow(), follow()
		warmups.Await(t.Context(), "another")
		assert.Zero(t, len(second)+len(third))

		first(false)
		synctest.Wait()
		require.Equal(t, 1, len(second)+len(third), "after a failure, one other goes first")
		if len(third) == 1 {
			second, third = third, second
		}
		(<-second)(true)
		<-third
		<-follow()
		assert.Zero(t, time.Since(began))

		time.Sleep(6 * time.Minute)
		<-follow()
		began = time.Now()
		<-follow()
		assert.Equal(t, 5*time.Second, time.Since(began), "the cache has lapsed, and the first call is slow")
	})
}
