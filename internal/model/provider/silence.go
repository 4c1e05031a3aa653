package provider

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/stopwatch"
)

// These are the longest waits for a reply to begin, where a queue is to be expected.
const (
	flexWait  = 15 * time.Minute
	localWait = 30 * time.Minute // Another program may have the slots, and a CPU reads a long prompt slowly.
)

// silence ends a call that has stalled, and tells that from one that waits in the endpoint's own queue.
type silence struct {
	watch  *stopwatch.Stopwatch
	active *activeStreams
	sent   time.Time
	begun  atomic.Bool
}

func watchSilence(
	ctx context.Context, target model.Target, active *activeStreams, onQueue func(bool),
) (context.Context, *silence) {
	s := &silence{active: active, sent: time.Now()}
	var expected time.Duration
	limit := target.StallTimeout
	if target.ChosenTier() != "" { // Its stream may open at once, and only then wait.
		expected, limit = flexWait, max(limit, flexWait)
	} else if target.Server != "" {
		expected = localWait
	}
	ctx, s.watch = stopwatch.Start(ctx, stopwatch.Options{
		Limit:   limit,
		Expired: model.Failf(model.Transient, "the endpoint sent nothing for %v", limit),
		Paused: func() bool {
			queued := !s.begun.Load() &&
				(time.Since(s.sent) < expected || active.hasOneSentBefore(s.sent.Add(target.StallTimeout)))
			if onQueue != nil {
				onQueue(queued)
			}
			return queued
		},
	})
	return ctx, s
}

func (s *silence) reset() { s.watch.Reset() }

func (s *silence) begin() {
	s.begun.Store(true)
	s.active.streams.Store(s, s.sent)
}

func (s *silence) stop() {
	s.active.streams.Delete(s)
	s.watch.Stop()
}

// activeStreams has the calls that one endpoint is answering, each with the time at which it was sent.
// A server with few slots makes the others wait in silence.
type activeStreams struct{ streams sync.Map }

// hasOneSentBefore reports whether a call may be queued behind another. Calls that were sent much later prove nothing:
// a call that they have overtaken is lost.
func (a *activeStreams) hasOneSentBefore(moment time.Time) bool {
	for _, sent := range a.streams.Range {
		if sent.(time.Time).Before(moment) {
			return true
		}
	}
	return false
}
