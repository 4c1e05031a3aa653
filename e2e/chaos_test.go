//go:build slow

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/client"
)

var (
	chaosSeed = flag.Uint64("seed", 1, "of the chaos tests")
)

func sized[T any](short, full T) T {
	if *fullChaos {
		return full
	}
	return short
}

// weather is all that goes wrong with an endpoint.
type weather struct {
	mu       sync.Mutex
	dice     *rand.Rand
	downTill time.Time
	furthest map[string]int // step, by prompt
	repeated []string       // though a later step shows that the reply was recorded
}

func (c *weather) roll(sides int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dice.IntN(sides)
}

func (c *weather) spoil(r *request, good reply) reply {
	roll := c.roll(20)
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.Step() < c.furthest[r.Prompt()] && r.Err() == nil {
		c.repeated = append(c.repeated, r.Prompt())
	}
	c.furthest[r.Prompt()] = max(r.Step(), c.furthest[r.Prompt()])
	switch {
	case time.Now().Before(c.downTill):
		return fail(503, "down")
	case roll == 0:
		return fail(429, "slow down")
	case roll == 1:
		return fail(500, "oops")
	}
	good.Cut = roll == 2
	return good
}

func TestChaosSwarm(t *testing.T) {
	count, kills, outage := sized(30, 500), sized(4, 50), sized(2*time.Second, 2*time.Minute)
	sky := &weather{dice: rand.New(rand.NewPCG(*chaosSeed, 0)), furthest: map[string]int{}}
	w := newWorld(t, func(r *request) reply {
		item := r.Prompt()
		if !strings.HasPrefix(item, "item") {
			return sky.spoil(r, say("OK"))
		}
		return sky.spoil(r, steps(
			sh("echo "+item+" >> ran"), use("edit_file",
				args{"path": "edited", "old_string": "END", "new_string": item + "\nEND"}), say("done"),
		)(r))
	})
	w.mayCut(16 * kills)
	w.mayRepeat(count) // the probes of an outage are all alike
	w.write("edited", "END")
	running := w.swarm(count, "--permission", "auto")
	for kill := 1; kill <= kills; kill++ {
		w.untilRequests(kill*3*count/(kills+1) + sky.roll(5))
		w.killEngine()
		if kill == kills {
			sky.mu.Lock()
			sky.downTill = time.Now().Add(outage)
			sky.mu.Unlock()
		}
	}
	assert.Equal(t, count, result[client.Swarm](w, running, 0).Summary.Completed)
	assert.ElementsMatch(t, items(count), strings.Fields(w.read("ran")))
	assert.ElementsMatch(t, append(items(count), "END"), strings.Fields(w.read("edited")))
	assert.Empty(t, sky.repeated)
	t.Logf("seed %d: kills %v", *chaosSeed, map[string]int{"engine": kills})
}

func TestChaosSpentQuota(t *testing.T) {
	var spent atomic.Bool
	w := newWorld(t, func(r *request) reply {
		if spent.Load() {
			return fail(429, "insufficient_quota: retry in 1s")
		}
		return say("done")
	})
	w.ok("run", "go")
	spent.Store(true)
	running := w.swarm(sized(4, 100))
	w.untilRequests(4)
	w.until("the wait shows", func() bool { return strings.Contains(w.ok("status", "s"), "a spent quota") })
	spent.Store(false)
	result[client.Swarm](w, running, 0)
}

func TestChaosLongSession(t *testing.T) {
	last := sized(300, 5000)
	w := newWorld(t, counting(last, 8000))
	w.mayCut(1)
	w.env = append(w.env, "SKEP_CONTEXT_TOKENS=8000")
	w.write("file", strings.Repeat("a line of text\n", last))
	running := w.start("run", "--session", "s", "go")
	w.untilRequests(last / 2)
	w.killEngine()
	assert.Equal(t, fmt.Sprintf("counted %d\n", last), running.wait().stdout)
	assert.Len(t, parse[[]client.Message](t, w.ok("log", "s", "--json")), 2*last+2)
}
