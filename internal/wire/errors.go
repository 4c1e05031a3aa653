package wire

import (
	"errors"
	"fmt"
)

// ErrInvalid matches every error that is the caller's mistake. Trying again unchanged cannot help.
var ErrInvalid = errors.New("invalid input")

type invalid struct{ error }

func (invalid) Is(target error) bool { return target == ErrInvalid }
func (e invalid) Unwrap() error      { return e.error }

// Invalidf makes an error that matches ErrInvalid.
func Invalidf(format string, args ...any) error { return invalid{fmt.Errorf(format, args...)} }

// Fault is the Type of a Temporal application error, by which workflows and clients tell errors apart.
type Fault string

// These are the faults that workflows and clients tell apart.
const (
	FaultRequest   Fault = "RequestFailed"  // this conversation cannot go on; others can
	FaultEndpoint  Fault = "EndpointFailed" // no conversation on this endpoint can go on
	FaultBudget    Fault = "OutOfBudget"    // no conversation of the session can go on
	FaultWorkspace Fault = "WorkspaceGone"  // no conversation in that directory can go on
	FaultStopped   Fault = "Stopped"        // a stop is on record; the message is the id that it names
	FaultElsewhere Fault = "Elsewhere"      // its details say which host has the command
	FaultTimeout   Fault = "OutOfTime"
	FaultStopping  Fault = "Stopping" // the session's run is closing; send to the next one
	FaultInvalid   Fault = "Invalid"
	FaultNotAsked  Fault = "NotAsked" // the call is not waiting for an answer, or not yet
)

// FailedCheck begins the error of an agent whose answers did not pass their check.
const FailedCheck = "after 3 tries: "
