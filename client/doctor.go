package client

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/agenttype"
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

// Doctor checks a set-up by using it, with one real tool call by the model. It reports each check as it ends,
// and leaves out those that depend on one that failed.
func Doctor(ctx context.Context, options DoctorOptions, report func(skeptype.Check)) {
	doctor.Run(ctx, doctor.Options{
		Home: options.Home, Binary: cmp.Or(options.Binary, "skep"),
		Model: options.Model, Notify: options.Notify, Pools: options.Pools, Fix: options.Fix,
	}, report)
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
	return agenttype.Load(c.home, dir).Broken
}
