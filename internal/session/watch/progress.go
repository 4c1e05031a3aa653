package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const progressEvery = 500 * time.Millisecond

// progressFollower knows which swarms run, and what was last said of each.
type progressFollower struct {
	mu   sync.Mutex
	last map[skeptype.ID]*skeptype.SwarmProgress
}

// deliverIfNew passes on every event but a progress that is unchanged, or that comes after its swarm's end.
func (f *progressFollower) deliverIfNew(event skeptype.Event, deliver func(skeptype.Event)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch event.Type {
	case skeptype.EventSwarmStarted:
		f.set(event.ID, nil)
	case skeptype.EventSwarmEnded:
		delete(f.last, event.ID)
	case skeptype.EventSwarmProgress:
		last, running := f.last[event.ID]
		if !running || last != nil && *last == *event.Progress {
			return
		}
		f.set(event.ID, event.Progress)
	}
	deliver(event)
}

func (f *progressFollower) set(id skeptype.ID, progress *skeptype.SwarmProgress) {
	if f.last == nil {
		f.last = map[skeptype.ID]*skeptype.SwarmProgress{}
	}
	f.last[id] = progress
}

func (f *progressFollower) running() []skeptype.ID {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.last))
}

// findOpen adds the swarms whose start was not in the news.
func (f *progressFollower) findOpen(ctx context.Context, r runs.Client, sessionID skeptype.ID) {
	open, _ := r.List(ctx, fmt.Sprintf("%s AND WorkflowType = '%s' AND %s", runs.QueryOpen, wire.KindSwarm,
		runs.QuerySession(sessionID)))
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, id := range runs.IDs(open) {
		if record, _, _ := runs.RecordFile(r.Home, id).Read(); record.Outcome == nil && f.last[id] == nil {
			f.set(id, nil)
		}
	}
}

// followSwarms asks the swarms for their progress, since counting events would go wrong after a crash or a late start.
func (s *Subscription) followSwarms(ctx context.Context) {
	// In a cluster, the news of a swarm's start may be on another machine.
	inCluster := s.conn.Home.External()
	for first := true; proc.Sleep(ctx, progressEvery) == nil; first = false {
		record, exists, _ := session.RecordFile(s.conn.Home, s.id).Read()
		if !exists || !first && !inCluster && len(s.swarms.running()) == 0 {
			continue
		}
		r, err := s.conn.Connect(ctx)
		if err != nil {
			continue
		}
		if first || inCluster {
			s.swarms.findOpen(ctx, r, record.ID)
		}
		if first {
			s.deliverEarlierWait(ctx, r, record.ID)
		}
		for _, id := range s.swarms.running() {
			if p, err := swarm.Progress(ctx, r, id); err == nil {
				progress := skeptype.SwarmProgress{Total: p.Size, Running: len(p.Running), Summary: p.Summary}
				if p.Feed != nil {
					progress.Stage = p.Feed.Stage
				}
				s.deliverNews(skeptype.Event{
					Type: skeptype.EventSwarmProgress, ID: id, Time: time.Now(), Progress: &progress,
				})
			}
		}
	}
}

// deliverEarlierWait tells a subscriber that came late of a wait that had already begun.
func (s *Subscription) deliverEarlierWait(ctx context.Context, r runs.Client, id skeptype.ID) {
	progress, _ := runs.ProgressFile(r.Home, id).Read()
	if open, _ := r.IsOpen(ctx, id); open && progress.Waiting != "" {
		s.deliverNews(skeptype.Event{
			Type: skeptype.EventWaiting, ID: id, Time: progress.Since, Text: progress.Waiting,
			WaitCause: progress.Cause,
		})
	}
}
