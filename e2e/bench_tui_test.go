//go:build slow

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// timed includes tmux's own delay, of a few milliseconds.
func timed(do func()) float64 {
	began := time.Now()
	do()
	return time.Since(began).Seconds()
}

func BenchmarkInterface(b *testing.B) {
	w := newWorld(b, func(r *request) reply {
		switch {
		case r.Prompt() == "long" && r.Step() < 40:
			var many reply
			for i := range 49 {
				many = many.And("read_file", args{"path": "file", "limit": 1 + i + 50*r.Step()})
			}
			return many
		case r.Prompt() == "long":
			return say("the end")
		}
		time.Sleep(time.Second)
		return reply{
			Text:  strings.Repeat("word ", 200),
			Calls: use("read_file", args{"path": "file", "limit": 1 + r.Step()}).Calls,
		}
	})
	w.write("file", "text\n")
	figures := map[string]float64{"cold-frame-s": timed(func() { w.terminal(80, 24).until("swarm off") })}
	w.ok("run", "--session", "long", "long")
	figures["warm-frame-s"] = timed(func() { w.terminal(80, 24).until("swarm off") })
	figures["attach-2000-s"] = timed(func() { w.terminal(200, 60, "attach", "long").until("the end") })

	w.swarm(128, "--concurrency", "128", "--detach").wait()
	screen := w.terminal(200, 60, "attach", "s")
	screen.until("128 running")
	var echoes []float64
	for i := range 40 {
		echoes = append(echoes, timed(func() { screen.keys("x"); screen.until("› " + strings.Repeat("x", i+1)) }))
	}
	slices.Sort(echoes)
	figures["echo-median-s"], figures["echo-worst-s"] = echoes[len(echoes)/2], slices.Max(echoes)
	publish(b, figures)
}
