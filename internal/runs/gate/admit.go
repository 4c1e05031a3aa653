package gate

import (
	"context"
	"math"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/skeptype"
)

const (
	// fewAgents is how many each swarm may run, however busy others keep the engine.
	fewAgents = 16
	// askAgainAfter lets a swarm that is held back take up its steering, and count its agents anew.
	askAgainAfter = 5 * time.Second
)

// Admit says how many more agents a swarm that runs so many may start, which is any number unless the engine is busy.
// If it is, Admit waits a while, and shows that. With none admitted, the swarm is to ask again.
func (g *Gate) Admit(ctx context.Context, swarm runs.Run, running int) int {
	admitted := math.MaxInt
	if g.isBusy() {
		admitted = fewAgents
	}
	if admitted == fewAgents && running >= fewAgents {
		swarm.ShowWait(skeptype.Wait{
			Cause: skeptype.WaitEngine, Text: "room on a busy engine, which runs fewer agents at once than were asked for",
		})
		waiting, cancel := context.WithTimeout(ctx, askAgainAfter)
		defer cancel()
		if proc.Poll(waiting, func() (bool, error) { return !g.isBusy(), nil }) != nil {
			return 0
		}
	}
	swarm.EndWait(skeptype.WaitEngine)
	return admitted
}
