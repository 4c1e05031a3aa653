package tui

import (
	"slices"
	"sync"
	"time"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// feed gathers events between two ticks, so that a hundred agents cost the loop no more than one.
type feed struct {
	stop func()

	mu     sync.Mutex
	events []client.Event
}

func follow(backend Backend, id client.ID) *feed {
	f := &feed{}
	f.stop = backend.Attach(id, func(event client.Event) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.events = append(f.events, event)
	})
	return f
}

func (f *feed) drain() (events []client.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	events, f.events = f.events, nil
	return events
}

// stream is the reply that is arriving.
type stream struct {
	began           time.Time
	text, reasoning []byte
}

// take reports whether an event was only a piece of the reply.
func (s *stream) take(event client.Event) bool {
	switch event.Type {
	case skeptype.EventText:
		s.text = append(s.text, event.Text...)
		return true
	case skeptype.EventReasoning:
		s.reasoning = append(s.reasoning, event.Text...)
		return true
	case skeptype.EventStep:
		*s = stream{began: event.Time}
	case skeptype.EventTurnEnded:
		if event.Status != client.Completed {
			*s = stream{}
		}
	}
	return false
}

// isAhead reports whether the stream has what the conversation does not have yet.
func (s *stream) isAhead(messages []client.Message) bool {
	for _, message := range slices.Backward(messages) {
		if message.Role == wire.RoleAssistant {
			return message.Time.Before(s.began)
		}
	}
	return true
}
