package tui

import (
	"slices"
	"time"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// stream is the reply that is arriving.
type stream struct {
	began           time.Time
	text, reasoning []byte
	// wasStopped says that the conversation is about to get the text, as an interrupted reply.
	wasStopped bool
}

func (s *stream) take(event client.Event) {
	switch event.Type {
	case skeptype.EventText:
		s.text = append(s.text, event.Text...)
	case skeptype.EventReasoning:
		s.reasoning = append(s.reasoning, event.Text...)
	case skeptype.EventStep:
		*s = stream{began: event.Time}
	case skeptype.EventTurnEnded:
		if event.Status == client.Aborted || event.Status == client.TimedOut {
			s.reasoning, s.wasStopped = nil, true
		} else if event.Status != client.Completed {
			*s = stream{}
		}
	}
}

// isAhead reports whether the stream has what the conversation does not have yet.
func (s *stream) isAhead(messages []client.Message) bool {
	for _, message := range slices.Backward(messages) {
		if message.Role == skeptype.RoleAssistant {
			isKept := s.wasStopped && message.Interrupted
			return message.Time.Before(s.began) && !isKept
		}
	}
	return true
}
