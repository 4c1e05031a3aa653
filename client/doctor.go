package client

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/doctor"
	"github.com/skep/skep/skeptype"
)

// DoctorOptions says which skep [Doctor] checks, and what it checks beyond the defaults.
type DoctorOptions struct {
	Options
	// Model is the model to call, by default that of the environment and config.toml.
	Model string
	// Notify lists URLs, or channels of config.toml, that are sent a test message.
	Notify []string
	// Pools lists pools that must have a worker.
	Pools []string
	// Fix checks only Temporal, and gives a cluster the namespace and search attributes that it lacks.
	Fix bool
}

// Doctor checks a set-up by using it, with one turn of a real session in this directory. It reports each check as it ends,
// and leaves out those that depend on one that failed.
func Doctor(ctx context.Context, options DoctorOptions, report func(skeptype.Check)) {
	doctor.Run(ctx, doctor.Options{
		Home: options.Home, Binary: cmp.Or(options.Binary, "skep"),
		Model: options.Model, Notify: options.Notify, Pools: options.Pools, Fix: options.Fix, Trial: options.trial,
	}, report)
}

// trial runs the doctor's turn in a session of its own, which it removes however that ends.
func (o DoctorOptions) trial(ctx context.Context, prompt string, settings Settings) (_ Turn, _ []Message, err error) {
	c, err := New(o.Options)
	if err != nil {
		return Turn{}, nil, err
	}
	defer c.Close()
	receipt, err := c.Send(ctx, Prompt{Settings: settings, Session: "doctor-" + NewID(), Text: prompt})
	if receipt.ID != "" {
		defer func() {
			cleanup := context.WithoutCancel(ctx)
			err = cmp.Or(err, c.Stop(cleanup, receipt.ID), c.Remove(cleanup, receipt.ID))
		}()
	}
	if err != nil {
		return Turn{}, nil, err
	}
	turn, err := c.WaitTurn(ctx, receipt)
	if err != nil {
		return turn, nil, err
	}
	said, err := c.Log(ctx, receipt.ID)
	return turn, said, err
}

// CheckModel has the model that settings choose call a tool and answer its result. It starts no engine.
func (c *Client) CheckModel(ctx context.Context, settings Settings) error {
	own, err := config.Load(c.home.Config())
	if err != nil {
		return err
	}
	endpoint, err := own.Endpoint(session.EnvOf(settings), settings.Model)
	if err != nil {
		return err
	}
	return doctor.RoundTrip(ctx, endpoint)
}

// CheckAgentTypes returns an error for each file that was meant to define an agent type for dir, and does not.
func (c *Client) CheckAgentTypes(dir string) []error {
	dir, _ = filepath.Abs(dir)
	return agenttype.Load(source.Places{Home: c.home, Dir: dir, User: os.Getenv("HOME")}).Broken
}
