// Package mcphub keeps a worker's connections to MCP servers. All the agents in a directory share one to each.
package mcphub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
)

// Workspace is a session's servers, and where they run.
type Workspace struct {
	Servers map[string]config.MCPServer // with their variables filled in
	Dir     string
	Env     []string
	// Skipped has a warning for each server of the repository that has changed since it was trusted.
	Skipped []string
	Logins  string // the folder of their tokens
}

// Tool is a server's tool, as a model is offered it.
type Tool struct {
	model.Tool
	ReadOnly   bool
	Repeatable bool // The server claims that a second call does no harm.

	serverName string // the server's name for it
	server     *server
}

// LooksLike reports whether two tools are offered in the same way.
func (t Tool) LooksLike(other Tool) bool {
	return t.Name == other.Name && t.Description == other.Description && t.ReadOnly == other.ReadOnly &&
		bytes.Equal(t.Parameters, other.Parameters)
}

// Hub keeps the connections. Its zero value is ready.
type Hub struct {
	Marker  string // a variable for each server's process
	servers sync.Map
}

func (h *Hub) server(site Workspace, name string) *server {
	fresh := &server{name: name, config: site.Servers[name], env: slices.Clone(site.Env)}
	fresh.dir = cmp.Or(fresh.config.Dir, site.Dir)
	if h.Marker != "" {
		fresh.env = append(fresh.env, h.Marker)
	}
	settings, _ := json.Marshal(fresh.config)
	var network, login string
	if fresh.config.URL != "" { // Each shell reaches it with its own proxies and certificates.
		fresh.login = site.Login(name)
		network, login = string(config.Env(site.Env).Network().Hash), fresh.login.LoginID()
	}
	found, _ := h.servers.LoadOrStore(wire.HashOf(name, fresh.dir, string(settings), network, login), fresh)
	return found.(*server)
}

// MaxTools keeps a request within what providers take.
const MaxTools = 100

// Tools lists the tools of each server that is up, and says why each other is not. It waits a little for one that is
// starting.
func (h *Hub) Tools(ctx context.Context, site Workspace) (up map[string][]Tool, down map[string]error) {
	connections := map[string]*connection{}
	for name := range site.Servers {
		connections[name] = h.server(site, name).current()
	}
	up, down = map[string][]Tool{}, map[string]error{}
	for name, c := range connections {
		if err := c.awaitBriefly(ctx); err != nil {
			down[name] = err
		} else {
			up[name] = c.list()
		}
	}
	return up, down
}

// ServerTools lists one server's tools, and waits for as long as it may take to start.
func (h *Hub) ServerTools(ctx context.Context, site Workspace, name string) ([]Tool, error) {
	c, err := h.server(site, name).await(ctx)
	if err != nil {
		return nil, err
	}
	return c.list(), nil
}

// Find looks a tool up by the name that a model knows.
func (h *Hub) Find(ctx context.Context, site Workspace, name string) (Tool, error) {
	server, _, _ := strings.Cut(strings.TrimPrefix(name, rule.MCPPrefix), "__")
	var tools []Tool
	if _, configured := site.Servers[server]; configured {
		var err error
		tools, err = h.ServerTools(ctx, site, server)
		if err != nil {
			return Tool{}, cmp.Or(context.Cause(ctx),
				wire.Invalidf("the MCP server %s is down, and the call was not made: %w", server, err))
		}
	}
	if i := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name }); i >= 0 {
		return tools[i], nil
	}
	return Tool{}, wire.Invalidf("you have no tool %q", text.OneLine(name, 64))
}

// Close ends the servers.
func (h *Hub) Close() {
	for _, found := range h.servers.Range {
		found.(*server).close()
	}
}
