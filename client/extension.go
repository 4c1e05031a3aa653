package client

import (
	"context"

	"github.com/skep/skep/internal/extension/mcpauth"
	"github.com/skep/skep/internal/extension/trust"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/skeptype"
)

// Skills lists those that a person can name at the start of a prompt, in a session with the settings' Dir and Env.
func (c *Client) Skills(settings Settings) (listed []skeptype.Skill, _ error) {
	scope, err := session.ScopeOfDirectory(c.home, settings)
	if err != nil {
		return nil, err
	}
	for _, each := range scope.Skills().Skills {
		if each.ForPerson {
			listed = append(listed, skeptype.Skill{Name: each.Name, Description: each.Description, Hint: each.Hint})
		}
	}
	return listed, nil
}

// ReviewTrust describes the hooks and MCP servers of dir's repository, and says which of them run.
func (c *Client) ReviewTrust(dir string) (skeptype.Trust, error) {
	scope, err := session.ScopeOfDirectory(c.home, Settings{Dir: dir})
	if err != nil {
		return skeptype.Trust{}, err
	}
	return trust.Review(scope.Places()), nil
}

// Trust lets all that a review has shown run from now on. It is [ErrInvalid] if any of that has changed since, or if an
// agent's command has started this program.
func (c *Client) Trust(shown skeptype.Trust) error {
	scope, err := session.ScopeOfDirectory(c.home, Settings{Dir: shown.Cwd})
	if err != nil {
		return err
	}
	return trust.Grant(scope.Places(), shown)
}

// Untrust has the hooks and MCP servers of dir's repository skipped again, also by the work that is running.
func (c *Client) Untrust(dir string) error {
	scope, err := session.ScopeOfDirectory(c.home, Settings{Dir: dir})
	if err != nil {
		return err
	}
	return trust.Revoke(scope.Places())
}

// MCPLogin says which remote MCP server to log in to, and how.
type MCPLogin struct {
	// Name is that of a server in config.toml, or of a trusted one in Dir's repository.
	Name, Dir string
	// Show is given the address that the person must open in a browser.
	Show func(address string)
	// ClientID and ClientSecret are for a server that does not register clients by itself.
	ClientID, ClientSecret string
	// Port is where the browser comes back to, on this machine. Zero means any.
	Port int
}

// LoginMCP waits for a person to log in by OAuth, and saves the tokens for all sessions.
func (c *Client) LoginMCP(ctx context.Context, login MCPLogin) error {
	server, err := session.RemoteServer(c.home, login.Dir, login.Name)
	if err != nil {
		return err
	}
	return server.Login(ctx, mcpauth.Options{
		Show: login.Show, ClientID: login.ClientID, ClientSecret: login.ClientSecret, Port: login.Port,
	})
}

// LogoutMCP deletes the tokens of a server, and reports whether there were any.
func (c *Client) LogoutMCP(ctx context.Context, dir, name string) (wasLoggedIn bool, _ error) {
	server, err := session.RemoteServer(c.home, dir, name)
	if err != nil {
		return false, err
	}
	return server.Logout(ctx)
}
