package runs

import (
	"context"
	"errors"
	"os"
	"time"

	"go.temporal.io/api/serviceerror"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc/codes"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Connection is a client program's way to the runs of a home. It outlasts crashes of the engine.
type Connection struct {
	Home home.Home
	// Connect starts the engine if none runs.
	Connect func(context.Context) (Client, error)
	// EnginePID is zero while no engine runs.
	EnginePID func() int
}

// Connection is for code in the engine, which has a client that never changes.
func (c Client) Connection() Connection {
	return Connection{Home: c.Home, Connect: func(context.Context) (Client, error) { return c, nil }, EnginePID: os.Getpid}
}

const (
	retryPause = 50 * time.Millisecond
	// An engine can be killed while it starts. One that fails so many times in a row cannot start.
	maxFailedStarts = 3
)

// Do runs an operation until an engine lives long enough to finish it. The operation must be safe to repeat.
func (c Connection) Do(ctx context.Context, operation func(Client) error) error {
	for failedStarts := 0; ; {
		client, err := c.Connect(ctx)
		if err != nil {
			failedStarts++
		} else {
			failedStarts = 0
			err = operation(client)
			if err == nil || !isTransient(err) && ctx.Err() == nil {
				return err
			}
		}
		if failedStarts == maxFailedStarts {
			return err
		}
		if err := proc.Sleep(ctx, retryPause); err != nil {
			return err
		}
	}
}

// Get is Do for an operation that has a result.
func Get[T any](ctx context.Context, c Connection, operation func(Client) (T, error)) (result T, err error) {
	err = c.Do(ctx, func(client Client) (err error) {
		result, err = operation(client)
		return err
	})
	return result, err
}

// StopBeforeEngineStarts keeps an engine that is started only to stop the work from doing some of it first.
func (c Connection) StopBeforeEngineStarts(ids ...skeptype.ID) {
	if c.EnginePID() == 0 {
		for _, id := range ids {
			StopLastRun(c.Home, id)
		}
	}
}

// isTransient reports whether an error comes from an engine or a run that is starting or ending.
func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return refusal.Type() == string(wire.FaultStopping)
	}
	if _, ok := errors.AsType[*sdk.WorkflowUpdateServiceTimeoutOrCanceledError](err); ok {
		return true
	}
	if _, ok := errors.AsType[*serviceerror.WorkflowNotReady](err); ok {
		return true
	}
	var failure serviceerror.ServiceError
	if !errors.As(err, &failure) {
		return errors.Is(err, context.DeadlineExceeded)
	}
	switch failure.Status().Code() {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Aborted, codes.ResourceExhausted,
		codes.NotFound:
		return true // "not found" here is a run that closed under an update
	default:
		return false
	}
}
