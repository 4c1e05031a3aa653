package client

import (
	"context"
	"slices"

	"github.com/skep/skep/internal/session/watch"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/skeptype"
)

// Subscription follows one session until it is closed.
type Subscription struct{ inner *watch.Subscription }

// Subscribe calls handle, one event at a time, with what happens in the session that id belongs to.
// That session need not exist yet. handle runs on a goroutine of the subscription's, and holds later events back.
//
// Given topics, the first event is a [skeptype.Snapshot] of them, and later events keep it current: pass each to its
// Apply method. With the conversation among them, a reply that is being streamed is delivered from its start.
// With no topics there is only the news from now on, which is best effort.
func (c *Client) Subscribe(id ID, handle func(Event), topics ...skeptype.Topic) *Subscription {
	options := watch.Options{
		Topics: topics, MidReply: slices.Contains(topics, skeptype.TopicConversation), Summarise: tools.Summary,
		MostAgents: c.mostAgents,
	}
	return &Subscription{watch.Subscribe(c.conn, id, options, handle)}
}

// Sync returns once the events have brought the snapshot up to date with all that happened before the call.
// It must not be called from the subscription's handler.
func (s *Subscription) Sync(ctx context.Context) error { return s.inner.Sync(ctx) }

// Close delivers the news that is left, and ends the subscription. It must not be called from the handler.
func (s *Subscription) Close() { s.inner.Close() }

// Watch is [Client.Subscribe] with no topics. The function that it returns closes the subscription.
func (c *Client) Watch(id ID, handle func(Event)) (stop func()) { return c.Subscribe(id, handle).Close }

// Attach is Watch, but begins with the events of the reply that the session is in the middle of.
func (c *Client) Attach(id ID, handle func(Event)) (stop func()) {
	return watch.Subscribe(c.conn, id, watch.Options{MidReply: true}, handle).Close
}
