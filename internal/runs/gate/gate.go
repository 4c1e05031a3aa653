// Package gate keeps swarms from giving the engine's own Temporal more than it can do at once.
//
// Temporal serves all in turn, so a person would wait behind every busy agent. And a workflow task that waits for long
// is timed out and replayed, which makes the engine busier still. So only a few of the swarms' agents are let in at a
// time, each from its model's reply until its workflow has taken that up. Nothing else passes through here.
package gate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const (
	// places is enough to keep every core busy, and few enough that a person hardly waits for them.
	places = 12
	// longestStay frees the place of an agent whose workflow does nothing more, as after a Terminate.
	longestStay = 2 * time.Second
	// longWait is how long an agent must have waited for the engine to count as busy.
	longWait = time.Second
)

// Gate is one engine's. A nil one lets all through.
type Gate struct {
	free        *semaphore.Weighted // It serves in the order of arrival.
	stays       sync.Map            // of *stay, by the agent's id
	expected    sync.Map            // of the swarm's id, by the id of an agent that has yet to begin
	longWaiters atomic.Int64
}

// New makes a gate that nobody has entered.
func New() *Gate { return &Gate{free: semaphore.NewWeighted(places)} }

// Enter waits for a place, if the run is that of a swarm's agent. A stop ends the wait, so that the reply which has
// been paid for reaches the workflow before its cancellation does.
func (g *Gate) Enter(ctx context.Context, run runs.Run) {
	if _, _, isMember := wire.Member(run.ID); g == nil || !isMember {
		return
	}
	if !g.free.TryAcquire(1) && !g.wait(ctx, run) {
		return
	}
	leave := sync.OnceFunc(func() { g.free.Release(1) })
	stay := &stay{leave}
	g.stays.Store(run.ID, stay)
	time.AfterFunc(longestStay, func() {
		leave()
		g.stays.CompareAndDelete(run.ID, stay)
	})
}

type stay struct{ leave func() }

// Leave is called as each of a run's activities starts. It frees an agent's place, if it has one.
func (g *Gate) Leave(id skeptype.ID) {
	if g == nil {
		return
	}
	g.expected.Delete(id)
	if found, stays := g.stays.LoadAndDelete(id); stays {
		found.(*stay).leave()
	}
}

// wait reports whether it has got a place.
func (g *Gate) wait(ctx context.Context, run runs.Run) bool {
	ctx, giveUp := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer giveUp()
	watching.Go(func() {
		defer giveUp()
		g.watch(ctx, run)
	})
	return g.free.Acquire(ctx, 1) == nil
}

// watch shows a wait that grows long. It returns when the wait is over, or the agent has been stopped.
func (g *Gate) watch(ctx context.Context, run runs.Run) {
	const looks = 5 // in a long wait
	for look := 1; proc.Sleep(ctx, longWait/looks) == nil && run.CheckStop(ctx, "") == nil; look++ {
		if look == looks {
			g.longWaiters.Add(1)
			defer g.longWaiters.Add(-1)
			run.ShowWait(skeptype.Wait{Cause: skeptype.WaitEngine, Text: "its turn on a busy engine"})
			defer run.EndWait(skeptype.WaitEngine)
		}
	}
}

func (g *Gate) isBusy() bool { return g.longWaiters.Load() > 0 }
