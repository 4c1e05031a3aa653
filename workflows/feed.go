package workflows

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
)

// The swarm of a pipeline's stage is fed: the pipeline adds entries to its plan, and then signals how far that goes.
// The swarm starts nothing before the first signal, since an amendment may have made its entries obsolete.
//
// No swarm of formats 1 to 7 was a stage, so none of this needs a version.

func (s *swarm) listenForFeeds(work workflow.Context) {
	feeds := workflow.GetSignalChannel(work, wire.SignalFeed)
	for workflow.Await(work, func() bool { return feeds.Len() > 0 }) == nil {
		s.takeUnreadFeeds(work)
	}
}

// takeUnreadFeeds is also called before the run closes. A swarm that is ending drops them, and its pipeline sees that.
func (s *swarm) takeUnreadFeeds(ctx workflow.Context) {
	if s.Feed == nil {
		return
	}
	feeds := workflow.GetSignalChannel(ctx, wire.SignalFeed)
	for feeds.Len() > 0 {
		var feed wire.Feed
		feeds.ReceiveAsync(&feed)
		if s.work.Err() != nil {
			continue
		}
		if feed.Version > s.Feed.Version {
			s.Halted = ""
		}
		s.Feed, s.End, s.Size, s.in.Concurrency = &feed, feed.End, feed.Size, feed.Concurrency
		s.Stale, s.Halted = s.Stale || feed.Survey, cmp.Or(s.Halted, feed.Halt)
	}
}

// awaitsItems reports whether the swarm must stay open for entries that its pipeline may yet add.
func (s *swarm) awaitsItems() bool {
	return s.Feed != nil && s.Feed.Open && s.Halted == "" && s.work.Err() == nil
}

// isOverfed reports whether the history has grown long. Feeds add to it even while no agent starts or ends.
func (s *swarm) isOverfed(ctx workflow.Context) bool { return s.Feed != nil && historyIsLong(ctx) }
