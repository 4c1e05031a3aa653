// Package client is skep's Go API. The command line is built on it, and can do nothing more.
//
// Make a [Client] with [New], start work with [Client.Send] or [Client.StartSwarm], and pass the [Receipt] to
// [Client.Wait]. The work belongs to the engine: it goes on if this program exits, and cancelling a
// context only stops the waiting. [Client.Stop] stops the work, and [Client.Resume] takes it up again.
//
// [Client.Subscribe] follows work as it goes. Results and events are the types of package skeptype.
//
// A call starts the engine if none runs, and outlasts its crashes.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"os/exec"
	"strings"

	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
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
	engine *engine.Link
	conn   runs.Connection

	mostAgents int // in a swarm's report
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
	link := &engine.Link{Home: h, Binary: binary}
	return &Client{home: h, engine: link, conn: link.Connection(), mostAgents: math.MaxInt}, nil
}

// Close releases the connection. The engine, and its work, go on.
func (c *Client) Close() { c.engine.Close() }

// EnginePID is that of the engine, or 0 while none runs.
func (c *Client) EnginePID() int { return c.conn.EnginePID() }

// NewID makes up an id for a session or a swarm, for a caller that wants to [Client.Watch] it from its start.
func NewID() ID { return ID(strings.ToLower(rand.Text()[:8])) }

// UI has the engine serve the Temporal UI, and returns a link to it, or to id's workflow or cron. The link is a secret.
func (c *Client) UI(ctx context.Context, id ID) (string, error) {
	page, err := c.pageOf(id)
	if err != nil {
		return "", err
	}
	return runs.Get(ctx, c.conn, func(runs.Client) (string, error) { return engine.UILink(ctx, c.home, page) })
}

func (c *Client) pageOf(id ID) (string, error) {
	if id == "" {
		return wire.WorkflowsPage(c.home.Namespace()), nil
	}
	if _, err := session.KindOf(c.home, id); err != nil && c.checkCron(CronID(id)) == nil {
		return wire.SchedulePage(c.home.Namespace(), CronID(id)), nil
	} else if err != nil {
		return "", err
	}
	record, _, _ := runs.RecordFile(c.home, id).Read()
	return wire.RunPage(c.home.Namespace(), id, record.LastRun()), nil
}
