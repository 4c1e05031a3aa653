package model

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// FailureKind sorts failures by what can be done about them.
type FailureKind string

// These are the kinds of failure.
const (
	Unreachable   FailureKind = "unreachable"   // no connection
	Transient     FailureKind = "transient"     // a 5xx, or a stream that was cut, stalled or garbled
	Empty         FailureKind = "empty"         // a whole reply with nothing in it
	RateLimited   FailureKind = "rate_limited"  // passes by itself, soon
	NoCapacity    FailureKind = "no_capacity"   // the flex tier is full, which says nothing of any other call
	Crowded       FailureKind = "crowded"       // a local server's calls do not fit in its memory together
	OutOfQuota    FailureKind = "out_of_quota"  // passes when someone pays, or a period ends
	Overflow      FailureKind = "overflow"      // the conversation is longer than the model's window
	Rejected      FailureKind = "rejected"      // this request, and only it
	Misconfigured FailureKind = "misconfigured" // a bad key, address or model: every request
)

// Failure is the error of a model call. It never holds the key.
type Failure struct {
	Kind       FailureKind
	Status     int // zero if there was no HTTP error
	Message    string
	RetryAfter time.Duration // zero if the provider did not say
	Window     int           // of an overflow, if it has shown how many tokens the endpoint takes
}

// Failf makes a failure that has no HTTP status.
func Failf(kind FailureKind, format string, args ...any) *Failure {
	return &Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string {
	if f.Status == 0 {
		return f.Message
	}
	return fmt.Sprintf("HTTP %d: %s", f.Status, f.Message)
}

// IsBadRequest reports whether the endpoint found fault with what the request says.
func (f *Failure) IsBadRequest() bool {
	return f.Kind == Rejected && (f.Status == http.StatusBadRequest || f.Status == http.StatusUnprocessableEntity)
}

// IsFailure reports whether an error is a Failure of one kind.
func IsFailure(err error, kind FailureKind) bool {
	failure, failed := errors.AsType[*Failure](err)
	return failed && failure.Kind == kind
}
