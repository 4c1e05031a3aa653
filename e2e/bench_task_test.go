//go:build slow

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/skep/skep/internal/sys/proc"
)

// The two kinds of step alternate, so that both meet the same load.
func BenchmarkForegroundCommand(b *testing.B) {
	const pairs = 50
	arrivals := make([]time.Time, 2*pairs+3)
	w := newWorld(b, func(r *request) reply {
		arrivals[r.Step()] = time.Now()
		switch {
		case r.Step() == len(arrivals)-1:
			return say("done")
		case r.Step()%2 == 0:
			return sh("true")
		}
		return use("glob", args{"pattern": "*"})
	})
	w.yolo()
	var spent [2]float64
	for step := 2; step < len(arrivals)-1; step++ {
		spent[step%2] += arrivals[step+1].Sub(arrivals[step]).Seconds() * 1000 / pairs
	}
	publish(b, map[string]float64{"command-ms": spent[0], "activity-ms": spent[1], "extra-ms": spent[0] - spent[1]})
}

// Proportional set size counts the pages that the engine and the keeper share once.
func BenchmarkCommandsAtOnce(b *testing.B) {
	release := make(chan struct{})
	w := newWorld(b, func(r *request) reply { hold(r, release); return sh("echo >> log; sleep 9999") })
	memory := func() (total float64) {
		for _, process := range (proc.Tree{Leader: w.engine().Process, Marker: "SKEP_TEST_WORLD=" + w.dir}).Members() {
			total += megabytes(b, process, "smaps_rollup", "Pss")
		}
		return total
	}
	w.swarm(128, "--concurrency", "128", "--permission", "yolo", "--detach").wait()
	w.untilRequests(128)
	before := memory()
	close(release)
	w.until("all the commands run", func() bool { return strings.Count(w.read("log"), "\n") == 128 })
	publish(b, map[string]float64{"added-MB": memory() - before})
}

func BenchmarkTaskNotice(b *testing.B) {
	told := make(chan time.Time, 1)
	w := newWorld(b, func(r *request) reply {
		if len(notices(r)) > 0 {
			told <- time.Now()
		}
		// Long enough for the engine to be looking as seldom as it ever does.
		return steps(use("bash", background("sleep 5; touch ready; "+gate("go"))))(r)
	})
	w.detach()
	w.until("the task is about to end", func() bool { return w.exists("ready") })
	ended := time.Now()
	w.write("go", "")
	publish(b, map[string]float64{"s": (<-told).Sub(ended).Seconds()})
}
