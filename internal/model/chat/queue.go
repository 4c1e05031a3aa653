package chat

import (
	"sync"
	"time"
)

// activeStreams is the calls that one endpoint is answering. A server with few slots makes the others wait in
// silence, and only this tells that from a stall.
type activeStreams struct {
	mu   sync.Mutex
	sent map[*replyBuilder]time.Time
}

func (s *activeStreams) add(call *replyBuilder, sent time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sent == nil {
		s.sent = map[*replyBuilder]time.Time{}
	}
	s.sent[call] = sent
}

func (s *activeStreams) remove(call *replyBuilder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sent, call)
}

// isQueued reports whether a call that has had no answer yet may be queued behind one that was sent before a moment.
// Later calls prove nothing: a call that they have overtaken is lost.
func (s *activeStreams) isQueued(call *replyBuilder, before time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, begun := s.sent[call]; begun {
		return false
	}
	for _, sent := range s.sent {
		if sent.Before(before) {
			return true
		}
	}
	return false
}
