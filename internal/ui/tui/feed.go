package tui

import (
	"context"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// Subscription is what the interface needs of a *client.Subscription.
type Subscription interface {
	Sync(context.Context) error
	Close()
}

// Connect makes a client the interface's backend.
func Connect(c *client.Client) Backend { return clientBackend{c.WithMostAgents(client.ViewedAgents)} }

type clientBackend struct{ *client.Client }

func (b clientBackend) Send(ctx context.Context, prompt client.Prompt) (client.Receipt, error) {
	prompt.Chat = true
	return b.Client.Send(ctx, prompt)
}

func (b clientBackend) ShowCommand(ctx context.Context, id client.ID, line, output string, settings client.Settings) error {
	settings.Chat = true
	return b.Client.ShowCommand(ctx, id, line, output, settings)
}

func (b clientBackend) Subscribe(id client.ID, handle func(client.Event), topics ...skeptype.Topic) Subscription {
	return b.Client.Subscribe(id, handle, topics...)
}

// feed gathers a subscription's events between two ticks, so that a hundred agents cost the loop no more than one.
type feed struct {
	Subscription
	ready chan struct{} // closed once the snapshot has come

	mu     sync.Mutex
	events []client.Event
}

func subscribe(backend Backend, id client.ID, topics ...skeptype.Topic) *feed {
	f := &feed{ready: make(chan struct{})}
	f.Subscription = backend.Subscribe(id, func(event client.Event) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.events = append(f.events, event)
		if event.Type == skeptype.EventSnapshot {
			close(f.ready)
		}
	}, topics...)
	return f
}

func (f *feed) drain() (events []client.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	events, f.events = f.events, nil
	return events
}

// firstSnapshot wakes the loop as soon as there is something to show, without waiting for a tick.
func (m *model) firstSnapshot() tea.Cmd {
	ready := m.feed.ready
	return func() tea.Msg {
		select {
		case <-ready:
		case <-m.ctx.Done():
		}
		return applyMsg(func() tea.Cmd {
			m.takeEvents()
			return nil
		})
	}
}

// takeEvents applies all that has come since it was last called.
func (m *model) takeEvents() {
	for _, event := range m.feed.drain() {
		switch {
		case event.Type == skeptype.EventSnapshot || event.Type == skeptype.EventChange:
			m.accept(m.Apply(event))
			m.isLoading = false
		case event.Type == skeptype.EventError:
			m.notice = notice{text: event.Text, failed: true}
		case event.Type == skeptype.EventWarning:
			m.notice.warn(event.Text)
		case event.Type == skeptype.EventCompacted && event.ID == m.id:
			m.notice = notice{text: "The conversation was compacted. It all stays in this view, and in the log."}
		default:
			m.stream.take(event)
		}
	}
}

// ownFeed is the state of a screen that follows something other than the open session.
type ownFeed struct {
	skeptype.Snapshot
	feed *feed
}

func (o *ownFeed) takeEvents(m *model) {
	for _, event := range o.feed.drain() {
		o.Snapshot = o.Apply(event)
		if event.Type == skeptype.EventError {
			m.notice = notice{text: event.Text, failed: true}
		}
	}
}

// close does not hold the loop up.
func (f *feed) close() { go f.Close() }
