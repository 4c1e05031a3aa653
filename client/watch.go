package client

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/feed"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const (
	eventsEvery   = 20 * time.Millisecond
	progressEvery = 500 * time.Millisecond
)

// Watch calls handle, one event at a time, with what happens from now on in the session that id belongs
// to, which need not exist yet. Events are best effort: results come from [Client.Wait].
// The function that it returns delivers what is left, and ends the watch.
func (c *Client) Watch(id ID, handle func(Event)) (stop func()) { return c.watch(id, handle, false) }

// Attach is Watch, but begins with the events of the reply that the session is in the middle of.
func (c *Client) Attach(id ID, handle func(Event)) (stop func()) { return c.watch(id, handle, true) }

func (c *Client) watch(id ID, handle func(Event), midReply bool) (stop func()) {
	if !wire.WellFormed(id) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	w := &watcher{client: c, handle: handle, swarms: map[ID]*skeptype.SwarmProgress{}}
	tail := feed.Of(c.home, id).Tail()
	if midReply {
		for _, event := range tail.Unfinished() {
			handle(event)
		}
	}
	var group sync.WaitGroup
	group.Go(func() {
		defer tail.Close()
		for last := false; !last; {
			last = pause(ctx, eventsEvery) != nil
			for _, event := range tail.Read() {
				w.deliver(event)
			}
		}
	})
	group.Go(func() { w.followSwarms(ctx, id) })
	return sync.OnceFunc(func() {
		cancel()
		group.Wait()
	})
}

type watcher struct {
	client *Client
	handle func(Event)

	mu     sync.Mutex
	swarms map[ID]*skeptype.SwarmProgress // that run, with what was last said of each
}

func (w *watcher) deliver(event Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch event.Type {
	case skeptype.EventSwarmStarted:
		w.swarms[event.ID] = nil
	case skeptype.EventSwarmEnded:
		delete(w.swarms, event.ID)
	case skeptype.EventSwarmProgress:
		last, running := w.swarms[event.ID]
		if !running || last != nil && *last == *event.Progress {
			return
		}
		w.swarms[event.ID] = event.Progress
	}
	w.handle(event)
}

func (w *watcher) running() (ids []ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id := range w.swarms {
		ids = append(ids, id)
	}
	return ids
}

// followSwarms asks for progress, since counting events would go wrong after a crash or a late start.
func (w *watcher) followSwarms(ctx context.Context, id ID) {
	for first := true; pause(ctx, progressEvery) == nil; first = false {
		session, exists, _ := w.client.stored().Store(id).Session().Read()
		// In a cluster, the news of a swarm's start may be on another machine.
		afar := w.client.home.External()
		if !exists || !first && !afar && len(w.running()) == 0 {
			continue
		}
		l, err := w.client.connect(ctx)
		if err != nil {
			continue
		}
		if first || afar {
			w.findSwarms(ctx, l, session.ID)
		}
		if first {
			w.findWait(ctx, l, session.ID)
		}
		for _, swarm := range w.running() {
			if p, err := l.Progress(ctx, swarm); err == nil {
				w.deliver(Event{Type: skeptype.EventSwarmProgress, ID: swarm, Time: time.Now(), Progress: &skeptype.SwarmProgress{Total: p.Size, Running: len(p.Running), Summary: p.Summary}})
			}
		}
	}
}

func (w *watcher) findSwarms(ctx context.Context, l runs.Ledger, session ID) {
	open, _ := l.List(ctx, fmt.Sprintf("%s AND WorkflowType = '%s' AND %s", runs.QueryOpen, wire.KindSwarm, runs.QuerySession(session)))
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, swarm := range runs.IDs(open) {
		if record, _, _ := l.Store(swarm).Record(swarm).Read(); record.Outcome == nil && w.swarms[swarm] == nil {
			w.swarms[swarm] = nil
		}
	}
}

// findWait tells a watcher that came late of a wait that had begun.
func (w *watcher) findWait(ctx context.Context, l runs.Ledger, session ID) {
	progress, _ := l.Store(session).Progress(session).Read()
	if open, _ := l.IsOpen(ctx, session); open && progress.Waiting != "" {
		w.deliver(Event{Type: skeptype.EventWaiting, ID: session, Time: progress.Since, Text: progress.Waiting})
	}
}
