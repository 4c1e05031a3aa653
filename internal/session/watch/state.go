package watch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// These are the pauses between two readings of the state. It is also never read for more than a fifth of the time.
const (
	pauseAfterNews = 80 * time.Millisecond
	pauseWhileBusy = 400 * time.Millisecond
	pauseWhileIdle = time.Second
	longestPause   = 3 * time.Second
)

// hints says what the news since the last reading suggests has changed.
type hints struct {
	// touched has the agents and tasks that may have started or ended.
	touched map[skeptype.ID]bool
	// relist is set once the session may have new children.
	relist bool
}

// stateFollower decides when to read the state again, and delivers what has changed.
type stateFollower struct {
	reader stateReader
	wake   chan struct{}
	syncs  chan chan error
	done   chan struct{}

	mu    sync.Mutex
	hints hints
}

func newStateFollower(conn runs.Connection, id skeptype.ID, options Options) *stateFollower {
	return &stateFollower{
		reader: stateReader{conn: conn, id: id, options: options},
		wake:   make(chan struct{}, 1), syncs: make(chan chan error), done: make(chan struct{}),
	}
}

// hear takes the hints from a piece of news, and asks for an early reading.
func (f *stateFollower) hear(event skeptype.Event) {
	_, _, isMember := wire.Member(event.ID)
	switch event.Type {
	case skeptype.EventText, skeptype.EventReasoning:
		return
	case skeptype.EventToolResult:
		f.addHints(false, wire.ChildID(event.ID, wire.KindTask, event.Call)) // The call may have started a task.
	case skeptype.EventAgentStarted:
		f.addHints(!isMember, event.ID)
	case skeptype.EventAgentEnded, skeptype.EventTaskEnded:
		f.addHints(false, event.ID)
	case skeptype.EventSwarmStarted, skeptype.EventPipelineStarted:
		f.addHints(true)
	}
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *stateFollower) addHints(relist bool, touched ...skeptype.ID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hints.relist = f.hints.relist || relist
	if f.hints.touched == nil {
		f.hints.touched = map[skeptype.ID]bool{}
	}
	for _, id := range touched {
		f.hints.touched[id] = true
	}
}

func (f *stateFollower) takeHints() hints {
	f.mu.Lock()
	defer f.mu.Unlock()
	taken := f.hints
	f.hints = hints{}
	return taken
}

// sendSnapshot delivers the first reading. If that fails, the snapshot has what was read, and changes bring the rest.
func (f *stateFollower) sendSnapshot(ctx context.Context, deliver func(skeptype.Event)) {
	_, err := f.reader.read(ctx, hints{})
	snapshot := f.reader.snapshot
	deliver(skeptype.Event{Type: skeptype.EventSnapshot, ID: f.reader.id, Time: time.Now(), Snapshot: &snapshot})
	f.deliverError(ctx, err, deliver)
}

func (f *stateFollower) follow(ctx context.Context, deliver func(skeptype.Event)) {
	defer close(f.done)
	for took := time.Duration(0); ; {
		synced := f.awaitNextReading(ctx, min(4*took, longestPause))
		if ctx.Err() != nil {
			return
		}
		began := time.Now()
		change, err := f.reader.read(ctx, f.takeHints())
		took = time.Since(began)
		if change != nil {
			deliver(skeptype.Event{Type: skeptype.EventChange, ID: f.reader.id, Time: time.Now(), Change: change})
		}
		f.deliverError(ctx, err, deliver)
		if synced != nil {
			synced <- err
		}
	}
}

// awaitNextReading returns the channel of a call to sync, if that is what ended the wait.
func (f *stateFollower) awaitNextReading(ctx context.Context, leastPause time.Duration) chan error {
	began, pause := time.Now(), pauseWhileBusy
	if state := f.reader.snapshot.Session; state != nil && state.Status == skeptype.Idle {
		pause = pauseWhileIdle
	}
	for wake := f.wake; ; {
		select {
		case <-wake:
			wake, pause = nil, pauseAfterNews
		case synced := <-f.syncs:
			f.addHints(true)
			return synced
		case <-time.After(max(pause, leastPause) - time.Since(began)):
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (f *stateFollower) deliverError(ctx context.Context, err error, deliver func(skeptype.Event)) {
	if err != nil && ctx.Err() == nil {
		deliver(skeptype.Event{Type: skeptype.EventError, ID: f.reader.id, Time: time.Now(), Text: err.Error()})
	}
}

var errClosed = errors.New("the subscription is closed")

func (f *stateFollower) sync(ctx context.Context) error {
	synced := make(chan error, 1)
	for request := f.syncs; ; {
		select {
		case request <- synced:
			request = nil
		case err := <-synced:
			return err
		case <-f.done:
			return errClosed
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
