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

// Fault is the type of a Temporal application error.
type Fault string

// The faults that workflows and clients tell apart.
const (
	FaultRequest   Fault = "RequestFailed"  // this conversation cannot go on; others can
	FaultEndpoint  Fault = "EndpointFailed" // no conversation on this endpoint can go on
	FaultBudget    Fault = "OutOfBudget"    // nor can any other of the session
	FaultWorkspace Fault = "WorkspaceGone"  // nor can any other in that directory
	FaultStopped   Fault = "Stopped"        // by a stop on record; the message is the id that the stop names
	FaultElsewhere Fault = "Elsewhere"      // its details say which host has the command
	FaultTimeout   Fault = "OutOfTime"
	FaultStopping  Fault = "Stopping" // the session's run is closing; send to the next one
	FaultInvalid   Fault = "Invalid"
	FaultNotAsked  Fault = "NotAsked" // the call is not waiting for an answer, or not yet
)
