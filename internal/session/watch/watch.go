// Package watch is the one subscription that front ends use: a snapshot, and then numbered events.
//
// News comes from the session's feed, which is quick, but may lose events in a crash and has none from other hosts.
// So the snapshot is never built from the news. The news only says what to read again from the store, and whatever is
// at work is also read again on a timer. The cost of that follows what is running, and not what has been done.
package watch

import (
	"context"
	"sync"
	"time"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/feed"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const feedEvery = 20 * time.Millisecond

// Options says what a subscription delivers beyond the news from now on.
type Options struct {
	// Topics picks the parts of the snapshot. With none there is no snapshot, and no change.
	Topics []skeptype.Topic
	// MidReply also delivers the pieces so far of a reply that is being streamed.
	MidReply bool
	// MostAgents bounds a swarm's list of agents. At zero, it lists none.
	MostAgents int
	Summarise  conversation.Summariser
}

// Subscription delivers the events of one session, in order and one at a time.
type Subscription struct {
	conn   runs.Connection
	id     skeptype.ID
	state  *stateFollower // nil with no topics
	swarms progressFollower
	close  func()

	mu     sync.Mutex
	seq    int64
	handle func(skeptype.Event)
}

// Subscribe starts to call handle with what happens in the session that id belongs to, which need not exist yet.
func Subscribe(conn runs.Connection, id skeptype.ID, options Options, handle func(skeptype.Event)) *Subscription {
	s := &Subscription{conn: conn, id: id, handle: handle, close: func() {}}
	if !wire.WellFormed(id) {
		return s
	}
	if len(options.Topics) > 0 {
		s.state = newStateFollower(conn, id, options)
	}
	// The feed is opened first, so that nothing falls between the snapshot and the news.
	tail := feed.Of(conn.Home, id).Tail()
	var earlier []skeptype.Event
	if options.MidReply {
		earlier = tail.Unfinished()
	}
	ctx, cancel := context.WithCancel(context.Background())
	var group sync.WaitGroup
	group.Go(func() {
		defer tail.Close()
		if s.state != nil {
			s.state.sendSnapshot(ctx, s.deliver)
			group.Go(func() { s.state.follow(ctx, s.deliver) })
		}
		s.deliverNews(earlier...)
		group.Go(func() { s.followSwarms(ctx) })
		for last := false; !last; {
			last = proc.Sleep(ctx, feedEvery) != nil
			s.deliverNews(tail.Read()...)
		}
	})
	s.close = sync.OnceFunc(func() {
		cancel()
		group.Wait()
	})
	return s
}

// Close delivers the news that is left, and ends the subscription.
func (s *Subscription) Close() { s.close() }

// Sync returns once the snapshot has been brought up to date with all that happened before the call.
func (s *Subscription) Sync(ctx context.Context) error {
	if s.state == nil {
		return nil
	}
	return s.state.sync(ctx)
}

func (s *Subscription) deliverNews(events ...skeptype.Event) {
	for _, event := range events {
		if s.state != nil {
			s.state.hear(event)
		}
		s.swarms.deliverIfNew(event, s.deliver)
	}
}

func (s *Subscription) deliver(event skeptype.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seq++
	event.Seq = s.seq
	s.handle(event)
}
