//go:build slow

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

// The calls outlast a batch of heartbeats and a shortened stall timeout, and the queue outlasts the heartbeat timeout.
func BenchmarkRateLimit(b *testing.B) {
	const agents, atOnce, seconds = 64, 8, 10
	w := newWorld(b, steps(use("glob", args{"pattern": "a"}), say("done")))
	w.model.Behave(standin.Provider{ReplyTime: seconds * time.Second, MaxCalls: atOnce})
	w.configure(`stall_timeout = "5s"`)
	w.ok("engine", "start")
	took := timed(func() { result[client.Swarm](w, w.swarm(agents, "--concurrency", strconv.Itoa(agents)), 0) })
	const needed = 2 * agents
	refused := len(w.model.Bill().Of(standin.Refused))
	publish(b, map[string]float64{
		"x-ideal": took / (needed * seconds / atOnce), "x-calls-needed": float64(w.model.Count()-refused) / needed,
		"429s": float64(refused),
	})
}

func BenchmarkStop(b *testing.B) {
	const agents = 128
	w := newWorld(b, looping)
	w.mayCut(agents)
	w.swarm(agents, "--permission", "yolo", "--concurrency", strconv.Itoa(agents), "--detach").wait()
	w.untilEachCalls(agents, 0)
	w.untilRequests(w.model.Count() + agents)
	began := time.Now()
	took := timed(func() { w.ok("stop", "s") })
	ran, err := os.Stat(filepath.Join(w.dir, "ran"))
	require.NoError(b, err)
	publish(b, map[string]float64{"s": took, "last-command-s": max(ran.ModTime().Sub(began).Seconds(), 0)})
}

func BenchmarkOneReply(b *testing.B) {
	w := newWorld(b, steps(say("done")))
	w.mayRepeat(9)
	var up, down []float64
	for range 5 {
		down, up = append(down, timed(func() { w.ok("run", "go") })), append(up, timed(func() { w.ok("run", "go") }))
		w.ok("engine", "stop")
	}
	publish(b, map[string]float64{
		"up-s": slices.Sorted(slices.Values(up))[2], "down-s": slices.Sorted(slices.Values(down))[2],
	})
}

func BenchmarkIdle(b *testing.B) {
	w := newWorld(b, steps(say("done")))
	w.ok("run", "go")
	const seconds = 20
	time.Sleep(5 * time.Second)
	before := cpuSeconds(b, w.engine().Process)
	time.Sleep(seconds * time.Second)
	publish(b, map[string]float64{"%-of-a-core": 100 * (cpuSeconds(b, w.engine().Process) - before) / seconds})
}
