package gate

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const (
	// fewAgents is how many each swarm may run, however busy others keep the engine.
	fewAgents = 16
	// A swarm that runs manyAgents grows by few at a time, so that it stops soon after the engine has become busy.
	manyAgents = 128
	// askAgainAfter lets a swarm that is held back take up its steering, and count its agents anew.
	askAgainAfter = 5 * time.Second
)

// Admit says how many more agents a swarm that runs so many may start. It may first wait a while for room.
// With none admitted, the swarm is to ask again.
func (g *Gate) Admit(ctx context.Context, swarm runs.Run, running int) int {
	if g == nil {
		return math.MaxInt
	}
	defer g.forgetExpected(swarm.ID) // An agent that never begins holds its swarm up only once.
	admitted, isHeld := g.room(swarm.ID, running)
	if isHeld {
		waiting, cancel := context.WithTimeout(ctx, askAgainAfter)
		defer cancel()
		showWait := sync.OnceFunc(func() {
			swarm.ShowWait(skeptype.Wait{
				Cause: skeptype.WaitEngine, Text: "room on a busy engine, which runs fewer agents at once than were asked for",
			})
		})
		err := proc.Poll(waiting, func() (bool, error) {
			if g.isBusy() {
				showWait()
			}
			_, isHeld := g.room(swarm.ID, running)
			return !isHeld, nil
		})
		if err != nil {
			return 0
		}
	}
	swarm.EndWait(skeptype.WaitEngine)
	return admitted
}

// room is the size of a swarm's next batch, and whether that must wait.
func (g *Gate) room(swarm skeptype.ID, running int) (agents int, isHeld bool) {
	switch {
	case g.isBusy():
		return fewAgents, running >= fewAgents
	case running >= manyAgents:
		return fewAgents, g.isExpecting(swarm)
	}
	return math.MaxInt, false
}

// Expect notes the agents that a swarm has been given to start. Until they have begun, their load cannot be judged.
func (g *Gate) Expect(swarm skeptype.ID, batch []wire.PageEntry) {
	for _, entry := range batch {
		if g != nil && entry.Agent != nil && entry.Agent.Pool == "" { // A pool's agents begin elsewhere.
			g.expected.Store(entry.Agent.ID, swarm)
		}
	}
}

func (g *Gate) isExpecting(swarm skeptype.ID) bool {
	for _, owner := range g.expected.Range {
		if owner == swarm {
			return true
		}
	}
	return false
}

func (g *Gate) forgetExpected(swarm skeptype.ID) {
	for agent := range g.expected.Range {
		g.expected.CompareAndDelete(agent, swarm)
	}
}
