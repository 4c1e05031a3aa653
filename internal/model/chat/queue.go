package chat

import (
	"sync"
	"time"
)

// streams is the calls that one endpoint is answering. A server with few slots makes the others wait in
// silence, and only this tells that from a stall.
type streams struct {
	mu   sync.Mutex
	sent map[*assembly]time.Time
}

func (s *streams) add(call *assembly, sent time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sent == nil {
		s.sent = map[*assembly]time.Time{}
	}
	s.sent[call] = sent
}

func (s *streams) remove(call *assembly) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sent, call)
}

// holdUp reports whether a call that has had no answer yet may be queued behind one that was sent before a moment.
// Later calls prove nothing: a call that they have overtaken is lost.
func (s *streams) holdUp(call *assembly, before time.Time) bool {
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
