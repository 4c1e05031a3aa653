package client

import (
	"context"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/skeptype"
)

// Models lists the models that are known, with settings.Env's own endpoint first. It asks that endpoint for its list,
// and warns if there is no answer. It starts no engine.
func (c *Client) Models(ctx context.Context, settings Settings) (_ []skeptype.Model, warning string, _ error) {
	return session.ListModels(ctx, c.home, session.EnvOf(settings))
}

// EndpointModels is [Client.Models] for settings.Env's own endpoint alone. If that does not answer, the error says so,
// and the list has those that the catalogue knows there.
func (c *Client) EndpointModels(ctx context.Context, settings Settings) ([]skeptype.Model, error) {
	return session.ListOwnModels(ctx, c.home, session.EnvOf(settings))
}

// RefreshModels fetches models.dev into the home, over the network of settings.Env. Nothing else ever fetches it.
func (c *Client) RefreshModels(ctx context.Context, settings Settings) error {
	return session.Catalogue(c.home).Refresh(ctx, session.EnvOf(settings))
}
