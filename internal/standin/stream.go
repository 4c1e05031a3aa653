package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// protocol is one wire format, as its maker's server speaks it.
type protocol interface {
	// key finds the caller's key.
	key(http.Header) string
	// read fills a request in from its body, and says why a provider would refuse it.
	read(*Request) error
	// opening has the events of a reply up to the end of its reasoning, and body has the rest but for its ending.
	opening(*Request, Reply) []Args
	body(*Request, Reply) []Args
	// idle is an event that carries nothing.
	idle() Args
	ending(*Request, Reply) []Args
	// failure is the event of an error inside a stream.
	failure(Reply) Args
}

// stream is the response to one request.
type stream struct {
	http.ResponseWriter
	protocol
	request *Request
}

func (s stream) send(events ...Args) {
	for _, event := range events {
		if name, isNamed := event["type"]; isNamed {
			fmt.Fprintf(s, "event: %s\n", name)
		}
		encoded, _ := json.Marshal(event)
		if event == nil {
			encoded = []byte("[DONE]")
		}
		fmt.Fprintf(s, "data: %s\n\n", encoded)
	}
}

// wait returns early if the client hangs up.
func (s stream) wait(until context.Context) {
	select {
	case <-until.Done():
	case <-s.request.Done():
	}
}

func (s stream) waitUntil(moment time.Time) {
	until, cancel := context.WithDeadline(context.Background(), moment)
	defer cancel()
	s.wait(until)
}

func (s stream) flush() { _ = http.NewResponseController(s.ResponseWriter).Flush() }

// A slow reply sends something at least this often.
const longestGap = 200 * time.Millisecond

// write sends all of a reply but its end, spread over the provider's time for a reply.
// It returns the tokens that went out.
func (s stream) write(reply Reply) (output int) {
	s.Header().Set("Content-Type", "text/event-stream")
	s.send(s.opening(s.request, reply)...)
	if reply.Until != nil {
		s.flush()
		s.wait(reply.Until)
	}
	began := time.Now()
	length := s.request.provider.ReplyTime
	events := s.body(s.request, reply)
	beats, sent := max(int(length/longestGap), 1), 0
	for beat := 1; beat <= beats && s.request.Err() == nil; beat++ {
		due := len(events) * beat / beats
		s.send(s.idle())
		s.send(events[sent:due]...)
		sent = due
		if length > 0 {
			s.flush()
			s.waitUntil(began.Add(length * time.Duration(beat) / time.Duration(beats)))
		}
	}
	if reply.Hangs {
		s.flush()
		s.wait(s.request)
	}
	return len(reply.Text)*sent/max(len(events), 1)/bytesPerToken + 1
}
