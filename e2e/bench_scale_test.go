//go:build slow

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

// A step is timed from a reply to the next request's arrival, so the stand-in's own work on a long request does not
// count.
func BenchmarkStep(b *testing.B) {
	const last = 1020
	bare := floor(b, "-agents", "1", "-steps", "200", "-latency", "0s").Seconds() / 200
	var replied time.Time
	var took []float64
	w := newWorld(b, func(r *request) reply {
		took = append(took, r.Arrived.Sub(replied).Seconds())
		defer func() { replied = time.Now() }()
		if len(took) > last {
			return say("done")
		}
		return use("read_file", args{"path": "file", "limit": len(took)})
	})
	w.env = append(w.env, "SKEP_CONTEXT_TOKENS=10000000")
	w.write("file", "text\n")
	w.ok("run", "go")
	median := func(around int) float64 { return slices.Sorted(slices.Values(took[around-8 : around+9]))[8] }
	publish(b, map[string]float64{
		"floor-ms": 1000 * bare, "x-at-10": median(10) / bare, "x-at-1000": median(1000) / bare,
		"KB-at-1000": float64(len(w.lastRequest().Body) >> 10),
	})
}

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

func BenchmarkItems(b *testing.B) {
	perItem := func(count int) (seconds, peak float64) {
		w := newWorld(b, steps(say("done")))
		w.ok("engine", "start")
		seconds = timed(func() {
			result[client.Swarm](w, w.swarm(count, "--concurrency", "64", "--out", "out.csv"), 0)
		})
		defer w.ok("engine", "stop")
		return seconds / float64(count), megabytes(b, w.engine().Process, "status", "VmHWM")
	}
	few, _ := perItem(1000)
	many, peak := perItem(10_000)
	publish(b, map[string]float64{
		"ms-at-1000": 1000 * few, "ms-at-10000": 1000 * many, "x": many / few, "peak-MB": peak,
	})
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
	ticks := func() (sum float64) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", w.engine().Process.PID))
		require.NoError(b, err)
		for _, field := range strings.Fields(string(stat))[13:15] { // user and system time, in hundredths of a second
			spent, _ := strconv.ParseFloat(field, 64)
			sum += spent
		}
		return sum
	}
	const seconds = 20
	time.Sleep(5 * time.Second)
	before := ticks()
	time.Sleep(seconds * time.Second)
	publish(b, map[string]float64{"%-of-a-core": (ticks() - before) / seconds})
}
