//go:build slow

package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
)

// Each benchmark is one run, and reports its own figures: docs/performance.md explains them.

func publish(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}

// floor is how long bare Temporal takes for 128 agents of five 1 s calls, or for what the flags say.
func floor(b *testing.B, flags ...string) time.Duration {
	program := filepath.Join(b.TempDir(), "floor")
	require.NoError(b, build(program, "./floor"))
	command := exec.Command(program, flags...)
	command.Env = []string{"SKEP_HOME=" + b.TempDir()}
	printed, err := command.Output()
	require.NoError(b, err)
	took, err := time.ParseDuration(string(printed))
	require.NoError(b, err)
	return took
}

// megabytes reads a figure from a file of Linux's /proc.
func megabytes(b *testing.B, process proc.Process, file, field string) float64 {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", process.PID, file))
	require.NoError(b, err, "memory is measured on Linux only")
	kilobytes, err := strconv.ParseFloat(
		regexp.MustCompile(field + `:\s+(\d+)`).FindStringSubmatch(string(content))[1], 64)
	require.NoError(b, err)
	return kilobytes / 1024
}

// cpuSeconds is the user and system time that a process has had.
func cpuSeconds(b *testing.B, process proc.Process) (sum float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.PID))
	require.NoError(b, err)
	for _, field := range strings.Fields(string(stat))[13:15] {
		hundredths, _ := strconv.ParseFloat(field, 64)
		sum += hundredths / 100
	}
	return sum
}

// swarmRun is how 128 agents of five calls each have fared, in seconds from the command's start.
type swarmRun struct{ took, allStarted, peakMB float64 }

func swarmOf128(b *testing.B, latency time.Duration) (run swarmRun) {
	w := newWorld(b, func(r *request) reply {
		time.Sleep(latency)
		if r.Step() < 4 {
			return use("read_file", args{"path": "file", "offset": r.Step() + 1})
		}
		return say("done")
	})
	w.write("file", "a\nb\nc\nd\ne\n")
	w.ok("engine", "start")
	defer w.ok("engine", "stop")
	began := time.Now()
	run.took = timed(func() { result[client.Swarm](w, w.swarm(128, "--concurrency", "128"), 0) })
	for _, r := range w.model.Requests() {
		if r.Step() == 0 {
			run.allStarted = max(run.allStarted, r.Arrived.Sub(began).Seconds())
		}
	}
	run.peakMB = megabytes(b, w.engine().Process, "status", "VmHWM")
	return run
}

func BenchmarkSwarmOf128(b *testing.B) {
	bare, took, peak := math.MaxFloat64, math.MaxFloat64, 0.0
	for range 3 {
		bare = min(bare, floor(b).Seconds())
		run := swarmOf128(b, time.Second)
		took, peak = min(took, run.took), max(peak, run.peakMB)
	}
	publish(b, map[string]float64{"s": took, "floor-s": bare, "x-floor": took / bare, "peak-MB": peak})
}

func BenchmarkSwarmOfSlowCalls(b *testing.B) {
	run := swarmOf128(b, 10*time.Second)
	publish(b, map[string]float64{"x-ideal": run.took / 50, "all-started-s": run.allStarted})
}

func BenchmarkRestart(b *testing.B) {
	for _, agents := range []int{16, 128} {
		b.Run(fmt.Sprint(agents, "-agents"), func(b *testing.B) {
			w := newWorld(b, func(r *request) reply {
				time.Sleep(time.Second)
				return use("read_file", args{"path": "file", "offset": r.Step() + 1})
			})
			w.mayCut(agents)
			w.swarm(agents, "--concurrency", strconv.Itoa(agents), "--detach").wait()
			w.untilEachCalls(agents, 0)
			w.untilRequests(w.model.Count() + agents*3/2) // so that some are in a call, and some between two
			w.killEngine()
			began, before := time.Now(), w.model.Count()
			w.ok("engine", "start")
			w.untilEachCalls(agents, before)
			publish(b, map[string]float64{"s": time.Since(began).Seconds()})
		})
	}
}

// historyPerStep is the bytes of history from each model call of a 100-step turn to the next.
func historyPerStep(t testing.TB) (sizes []int) {
	w := newWorld(t, func(r *request) reply {
		if r.Step() <= 100 {
			return use("read_file", args{"path": "file", "limit": 1000 + r.Step()})
		}
		return say("done")
	})
	w.write("file", "some text\n")
	w.ok("run", "go")
	for _, event := range w.runs("", 1)[0].history.GetEvents() {
		if event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == wire.CallModel.Name {
			sizes = append(sizes, 0)
		}
		if len(sizes) > 0 {
			sizes[len(sizes)-1] += proto.Size(event)
		}
	}
	return sizes
}

func BenchmarkHistoryGrowth(b *testing.B) {
	sizes := historyPerStep(b)
	publish(b, map[string]float64{
		"B-at-10": float64(sizes[9]), "B-at-100": float64(sizes[99]), "x": float64(sizes[99]) / float64(sizes[9]),
	})
}
