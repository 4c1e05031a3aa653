// Package client is skep's Go API. The command line is built on it, and can do nothing more.
//
// Make a [Client] with [New], start work with [Client.Send] or [Client.StartSwarm], and pass the [Receipt] to
// [Client.Wait]. The work belongs to the engine: it goes on if this program exits, and cancelling a
// context only stops the waiting. [Client.Stop] stops the work, and [Client.Resume] takes it up again.
//
// A call starts the engine if none runs, and outlasts its crashes.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc/codes"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
)

// Options says which skep to use. The zero value is the user's own.
type Options struct {
	// Home is the folder of all state. The default is $SKEP_HOME, or else ~/.skep.
	Home string
	// Binary is the skep program, from which the engine is started. The default is the one on PATH.
	Binary string
}

// Client is safe for concurrent use.
type Client struct {
	home   home.Home
	binary string

	mu       sync.Mutex
	temporal sdk.Client // nil until a call needs the engine
}

// New opens a home, and creates it if need be. It does not start the engine.
func New(options Options) (*Client, error) {
	binary, err := exec.LookPath(cmp.Or(options.Binary, "skep"))
	if err != nil {
		return nil, fmt.Errorf("%w: install skep, or set Options.Binary", err)
	}
	h, err := home.Open(options.Home)
	if err != nil {
		return nil, err
	}
	return &Client{home: h, binary: binary}, nil
}

// Close releases the connection. The engine, and its work, go on.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.temporal != nil {
		c.temporal.Close()
	}
}

// NewID makes up an id for a session or a swarm, for a caller that wants to [Client.Watch] it from its start.
func NewID() ID { return ID(strings.ToLower(rand.Text()[:8])) }

// stored is the ledger, for questions that need no engine.
func (c *Client) stored() runs.Ledger { return runs.Ledger{Home: c.home} }

func (c *Client) connect(ctx context.Context) (l runs.Ledger, err error) {
	if _, err := engine.Ensure(ctx, c.home, c.binary); err != nil {
		return l, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.temporal == nil {
		c.temporal, err = engine.Dial(c.home, slog.New(slog.DiscardHandler), func() (string, error) {
			state, err := engine.Ensure(context.Background(), c.home, c.binary)
			return state.Address, err
		})
	}
	return runs.Ledger{Home: c.home, Temporal: c.temporal}, err
}

const (
	retryPause = 50 * time.Millisecond
	// An engine can be killed while it starts. One that fails so many times in a row cannot start.
	maxFailedStarts = 3
)

// ask runs an operation that is safe to repeat, until an engine lives to answer it.
func ask[T any](ctx context.Context, c *Client, operation func(runs.Ledger) (T, error)) (answer T, err error) {
	for failedStarts := 0; ; {
		var l runs.Ledger
		l, err = c.connect(ctx)
		if err != nil {
			failedStarts++
		} else {
			answer, err = operation(l)
			if err == nil || !passing(err) && ctx.Err() == nil {
				return answer, err
			} else {
				failedStarts = 0
			}
		}
		if failedStarts == maxFailedStarts {
			return answer, err
		}
		if err := pause(ctx, retryPause); err != nil {
			return answer, err
		}
	}
}

// do is ask for an operation with no answer.
func (c *Client) do(ctx context.Context, operation func(runs.Ledger) error) error {
	_, err := ask(ctx, c, func(l runs.Ledger) (wire.None, error) { return wire.None{}, operation(l) })
	return err
}

func passing(err error) bool {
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
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Aborted, codes.ResourceExhausted, codes.NotFound:
		return true // "not found" here is a run that closed under an update
	default:
		return false
	}
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}

// UI has the engine serve the Temporal UI, and returns a link to it, or to id's workflow. The link is a secret.
func (c *Client) UI(ctx context.Context, id ID) (string, error) {
	page := "/namespaces/" + url.PathEscape(c.home.Namespace()) + "/workflows"
	if id != "" {
		if _, err := c.stored().Kind(id); err != nil {
			return "", err
		}
		record, _, _ := c.stored().Store(id).Record(id).Read()
		page += "/" + string(id)
		if len(record.Runs) > 0 {
			page += "/" + record.Runs[len(record.Runs)-1] + "/history"
		}
	}
	return ask(ctx, c, func(runs.Ledger) (string, error) { return engine.UILink(ctx, c.home, page) })
}
