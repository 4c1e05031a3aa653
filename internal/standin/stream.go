package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// stream is the response to one request.
type stream struct {
	http.ResponseWriter
	request *Request
}

func (s stream) send(chunk Args) {
	encoded, _ := json.Marshal(chunk)
	fmt.Fprintf(s, "data: %s\n\n", encoded)
}

func (s stream) delta(delta Args) { s.send(Args{"choices": []Args{{"delta": delta}}}) }

// pause returns early if the client hangs up.
func (s stream) pause(until context.Context) {
	_ = http.NewResponseController(s.ResponseWriter).Flush()
	select {
	case <-until.Done():
	case <-s.request.Done():
	}
}

// A slow reply sends something at least this often.
const longestGap = 200 * time.Millisecond

// write sends all of a reply but its end, spread over the provider's time for a reply.
// It returns the tokens that went out.
func (s stream) write(reply Reply) (output int) {
	s.Header().Set("Content-Type", "text/event-stream")
	if reply.Reasoning != "" {
		s.delta(Args{"reasoning_content": reply.Reasoning})
	}
	if reply.Until != nil {
		s.pause(reply.Until)
	}
	began := time.Now()
	length := s.request.provider.ReplyTime
	deltas := reply.deltas()
	beats, sent := max(int(length/longestGap), 1), 0
	for beat := 1; beat <= beats && s.request.Err() == nil; beat++ {
		s.delta(Args{"role": "assistant"})
		for ; sent < len(deltas)*beat/beats; sent++ {
			s.delta(deltas[sent])
		}
		if length > 0 {
			next, cancel := context.WithDeadline(context.Background(),
				began.Add(length*time.Duration(beat)/time.Duration(beats)))
			s.pause(next)
			cancel()
		}
	}
	return len(reply.Text)*sent/max(len(deltas), 1)/bytesPerToken + 1
}

func (s stream) finish(reply Reply, billed Tokens) {
	reason := "stop"
	if len(reply.Calls) > 0 {
		reason = "tool_calls"
	}
	s.send(Args{"choices": []Args{{"delta": Args{}, "finish_reason": reason}}})
	s.send(Args{"choices": []Args{}, "usage": Args{
		"prompt_tokens": billed.Input, "completion_tokens": billed.Output, "prompt_tokens_details": Args{
			"cached_tokens": billed.Cached,
		},
	}})
	fmt.Fprint(s, "data: [DONE]\n\n")
}
