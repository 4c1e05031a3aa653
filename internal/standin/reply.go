package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Reply is what the script answers.
type Reply struct {
	Reasoning string // Each line is a signed block of its own.
	Text      string
	Calls     []Call
	// Until, if set, holds the stream open after the reasoning.
	Until context.Context

	Cut         bool   // The stream ends before the reply does.
	Hangs       bool   // With Cut, the stream stays open instead, until the client hangs up.
	OutOfTokens bool   // The output limit ends the reply, half way through any call.
	Stop        string // a stop reason in the protocol's own words, in place of the usual one

	// The rest describes an error. It has a status, or else it comes inside the stream, after the text.
	Problem    string
	Code       string
	Status     int
	RetryAfter time.Duration
	InStream   ErrorShape
}

// ErrorShape is the form of an error inside a stream. Only Responses has more than the first.
type ErrorShape string

// These are the shapes.
const (
	NestedError    ErrorShape = "nested"
	FlatError      ErrorShape = "flat"
	FailedResponse ErrorShape = "failed"
)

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
func Fail(status int, message string) Reply { return Reply{Status: status, Problem: message} }

func (r Reply) refuse(w http.ResponseWriter) {
	if r.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(r.RetryAfter.Seconds()))))
	}
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(Args{"error": r.problem()})
}

// problem has the code in each place where some provider puts one.
func (r Reply) problem() Args {
	if r.Code == "" {
		return Args{"message": r.Problem}
	}
	return Args{"message": r.Problem, "code": r.Code, "type": r.Code, "details": Args{"error_code": r.Code}}
}

func (r Reply) thoughts() []string {
	if r.Reasoning == "" {
		return nil
	}
	return strings.Split(r.Reasoning, "\n")
}

// pieces cuts the text as a stream does.
func (r Reply) pieces() (pieces []string) {
	for piece := range slices.Chunk([]rune(r.Text), max(len(r.Text)/4, 8)) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

// sentCalls is as much of the calls as goes out.
func (r Reply) sentCalls() []Call {
	switch {
	case r.Cut:
		return nil
	case r.OutOfTokens && len(r.Calls) > 0:
		first := r.Calls[0]
		return []Call{{Name: first.Name, Arguments: first.Arguments[:len(first.Arguments)/2]}}
	}
	return r.Calls
}

// stopReason picks among a protocol's words for an answer, for calls and for the output limit.
func (r Reply) stopReason(answered, called, outOfTokens string) string {
	switch {
	case r.Stop != "":
		return r.Stop
	case r.OutOfTokens:
		return outOfTokens
	case len(r.Calls) > 0:
		return called
	}
	return answered
}
