package gate

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// crowd is a gate at which a swarm's agents have arrived, one after another.
type crowd struct {
	*Gate
	home    home.Home
	entered atomic.Int64
}

// withCrowd runs a test on a clock that moves only while all are waiting.
func withCrowd(t *testing.T, agents int, test func(*testing.T, *crowd)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		c := &crowd{Gate: New(), home: home.Home{Dir: dir}}
		require.NoError(t, runs.RecordFile(c.home, "s").Write(runs.Record{}))
		for number := range agents {
			require.NoError(t, runs.RecordFile(c.home, wire.MemberID("s", number)).Write(runs.Record{}))
			go func() {
				c.Enter(t.Context(), c.run(wire.MemberID("s", number)))
				c.entered.Add(1)
			}()
			synctest.Wait()
		}
		test(t, c)
	})
}

func (c *crowd) run(id skeptype.ID) runs.Run {
	return runs.Run{Client: runs.Client{Home: c.home}, ID: id}
}

func (c *crowd) inside() int {
	synctest.Wait()
	return int(c.entered.Load())
}

func (c *crowd) waitOf(id skeptype.ID) skeptype.WaitCause {
	progress, _ := runs.ProgressFile(c.home, id).Read()
	return progress.Wait().Cause
}

func TestAnAgentEntersWhenAnotherLeaves(t *testing.T) {
	withCrowd(t, places+2, func(t *testing.T, c *crowd) {
		assert.Equal(t, places, c.inside())
		c.Leave("s.0")
		c.Leave("s.0")
		assert.Equal(t, places+1, c.inside(), "a place is freed once")
	})
}

func TestAPersonsOwnWorkNeverWaits(t *testing.T) {
	withCrowd(t, 2*places, func(t *testing.T, c *crowd) {
		began := time.Now()
		c.Enter(t.Context(), c.run("chat"))
		c.Enter(t.Context(), c.run("chat.a1"))
		assert.Zero(t, time.Since(began))
	})
}

func TestAnAgentThatNeverLeavesLosesItsPlace(t *testing.T) {
	withCrowd(t, 2*places, func(t *testing.T, c *crowd) {
		last := wire.MemberID("s", 2*places-1)
		time.Sleep(longestStay - 1)
		assert.Equal(t, places, c.inside())
		assert.Equal(t, skeptype.WaitEngine, c.waitOf(last))
		time.Sleep(time.Nanosecond)
		assert.Equal(t, 2*places, c.inside())
		assert.Empty(t, c.waitOf(last))
	})
}

func TestABusyEngineTakesOnFewAgentsAndSaysSo(t *testing.T) {
	withCrowd(t, 6*places, func(t *testing.T, c *crowd) {
		admit := func(ctx context.Context, running int) int { return c.Admit(ctx, c.run("s"), running) }
		assert.Equal(t, math.MaxInt, admit(t.Context(), 100), "none has waited long yet")
		time.Sleep(longWait + 1)
		assert.Equal(t, fewAgents, admit(t.Context(), 0), "no swarm is starved")
		assert.Zero(t, admit(t.Context(), 100))
		assert.Equal(t, skeptype.WaitEngine, c.waitOf("s"))

		assert.Equal(t, fewAgents, admit(t.Context(), 100), "the crowd has passed meanwhile")
		assert.Equal(t, 6*places, c.inside())
		assert.Empty(t, c.waitOf("s"))
	})
}

func TestAWideSwarmGrowsOnlyAsItsAgentsBegin(t *testing.T) {
	withCrowd(t, 0, func(t *testing.T, c *crowd) {
		expect := func(id skeptype.ID) {
			c.Expect("s", []wire.PageEntry{{}, {Agent: &wire.AgentInput{AgentSpec: wire.AgentSpec{ID: id}}}})
		}
		began := time.Now()
		expect("s.0")
		time.AfterFunc(time.Second, func() { c.Leave("s.0") })
		assert.Equal(t, fewAgents, c.Admit(t.Context(), c.run("s"), manyAgents))
		assert.GreaterOrEqual(t, time.Since(began), time.Second)

		expect("s.1")
		assert.Zero(t, c.Admit(t.Context(), c.run("s"), manyAgents))
		assert.Equal(t, fewAgents, c.Admit(t.Context(), c.run("s"), manyAgents), "one that never begins is given up")
	})
}
