package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Reply is what the script answers.
type Reply struct {
	Reasoning  string
	Text       string
	Calls      []Call
	Status     int           // of an error, whose message is the text
	RetryAfter time.Duration // of an error
	Cut        bool          // the stream ends before the reply does
	// Until, if set, holds the stream open after the reasoning.
	Until context.Context
}

// Call is a tool call.
type Call struct{ Name, Arguments string }

// Args is a call's arguments, which differ from tool to tool.
type Args map[string]any

// Say is a reply of text.
func Say(format string, args ...any) Reply { return Reply{Text: fmt.Sprintf(format, args...)} }

// Use is a reply that calls a tool.
func Use(tool string, args Args) Reply { return Reply{}.And(tool, args) }

// And adds a call to a reply.
func (r Reply) And(tool string, args Args) Reply {
	encoded, _ := json.Marshal(args)
	r.Calls = append(slices.Clone(r.Calls), Call{Name: tool, Arguments: string(encoded)})
	return r
}

// Fail is an HTTP error.
func Fail(status int, message string) Reply { return Reply{Status: status, Text: message} }

func (r Reply) refuse(w http.ResponseWriter) {
	if r.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(r.RetryAfter.Seconds()))))
	}
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(Args{"error": Args{"message": r.Text}})
}

// deltas cuts the reply's text and calls into the pieces of a stream.
func (r Reply) deltas() (deltas []Args) {
	for piece := range slices.Chunk([]rune(r.Text), max(len(r.Text)/4, 8)) {
		deltas = append(deltas, Args{"content": string(piece)})
	}
	if r.Cut {
		return deltas
	}
	for i, call := range r.Calls {
		// As with some providers, the ids repeat from reply to reply.
		deltas = append(deltas,
			Args{
				"tool_calls": []Args{
					{
						"index": i, "id": fmt.Sprintf("call_%d", i), "type": "function",
						"function": Args{"name": call.Name},
					},
				},
			},
			Args{"tool_calls": []Args{{"index": i, "function": Args{"arguments": call.Arguments}}}})
	}
	return deltas
}
