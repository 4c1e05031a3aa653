//go:build slow

package e2e

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skep/skep/client"
)

// schedule is when each call of a stage would end, with no overhead, if so many run at once in the order of their arrival.
func schedule(arrivals, lengths []float64, concurrency int) (ends []float64) {
	order, free := make([]int, len(arrivals)), make([]float64, concurrency)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(arrivals[a], arrivals[b]) })
	ends = make([]float64, len(arrivals))
	for _, i := range order {
		slices.Sort(free)
		ends[i] = max(free[0], arrivals[i]) + lengths[i]
		free[0] = ends[i]
	}
	return ends
}

// Most calls take one to four seconds, and one in twenty takes twelve.
func BenchmarkPipelineOfUnevenCalls(b *testing.B) {
	const count, concurrency = 200, 16
	dice, lengths := rand.New(rand.NewPCG(1, 2)), map[string][]float64{}
	streamed, withBarriers := make([]float64, count), 0.0
	for _, stage := range []string{"find", "confirm", "report"} {
		for range count {
			length := 1 + 3*dice.Float64()
			if dice.IntN(20) == 0 {
				length = 12
			}
			lengths[stage] = append(lengths[stage], length)
		}
		streamed = schedule(streamed, lengths[stage], concurrency)
		withBarriers += slices.Max(schedule(make([]float64, count), lengths[stage], concurrency))
	}
	w := newWorld(b, func(r *request) reply {
		number, _ := strconv.Atoi(strings.TrimLeft(jobOf(r), "abcdefghijklmnopqrstuvwxyz "))
		time.Sleep(time.Duration(lengths[itemOf(r)][number] * float64(time.Second)))
		return staged(r)
	})
	w.ok("engine", "start")
	before := cpuSeconds(b, w.engine().Process)
	took := timed(func() { result[client.Pipeline](w, w.pipeline(count, threeMaps), 0) })
	inPipeline := (cpuSeconds(b, w.engine().Process) - before) / (3 * count)

	before = cpuSeconds(b, w.engine().Process)
	w.mayRepeat(count)
	result[client.Swarm](w, w.swarm(count, "--template", "find {{item}}"), 0)
	inSwarm := (cpuSeconds(b, w.engine().Process) - before) / count
	ideal := slices.Max(streamed)
	publish(b, map[string]float64{
		"ideal-s": ideal, "x-ideal": took / ideal, "barriers-x-ideal": withBarriers / ideal, "cpu-x-swarm": inPipeline / inSwarm,
	})
}

// The model is instant, so the engine's CPU is all that an item costs beyond its tokens.
func BenchmarkPipelineItemCost(b *testing.B) {
	const count = 200
	measure := func(run func(*world) (tokens int)) (cpu, tokens float64) {
		w := newWorld(b, staged)
		w.ok("engine", "start")
		defer w.ok("engine", "stop")
		before := cpuSeconds(b, w.engine().Process)
		used := run(w)
		return (cpuSeconds(b, w.engine().Process) - before) / (3 * count), float64(used)
	}
	inPipeline, inSwarm, tokens := math.MaxFloat64, math.MaxFloat64, 0.0
	for range 2 {
		pipelineCPU, pipelineTokens := measure(func(w *world) int {
			return result[client.Pipeline](w, w.pipeline(count, threeMaps), 0).TokensUsed
		})
		swarmCPU, swarmTokens := measure(func(w *world) int {
			return result[client.Swarm](w, w.swarm(3*count, "--template", "find {{item}}"), 0).TokensUsed
		})
		inPipeline, inSwarm, tokens = min(inPipeline, pipelineCPU), min(inSwarm, swarmCPU), pipelineTokens/swarmTokens
	}
	publish(b, map[string]float64{"ms": 1000 * inPipeline, "cpu-x-swarm": inPipeline / inSwarm, "tokens-x-swarm": tokens})
}
