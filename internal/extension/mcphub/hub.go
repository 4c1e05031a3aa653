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
	Servers map[string]config.MCPServer
	Dir     string
	Env     []string
	Lookup  func(variable string) string // for the tables' own use, so it knows keys too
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
	fresh := &server{
		name: name, config: site.Servers[name].Expanded(site.Lookup), dir: site.Dir, env: slices.Clone(site.Env),
	}
	if h.Marker != "" {
		fresh.env = append(fresh.env, h.Marker)
	}
	settings, _ := json.Marshal(fresh.config)
	var network wire.Hash
	if fresh.config.URL != "" { // Each shell reaches it with its own proxies and certificates.
		network = config.Env(site.Env).Network().Hash
	}
	found, _ := h.servers.LoadOrStore(wire.HashOf(name, site.Dir, string(settings), string(network)), fresh)
	return found.(*server)
}

// MaxTools keeps a request within what providers take.
const MaxTools = 100

// Tools lists the tools of each server that is up, by its name. It waits a little for one that is starting.
func (h *Hub) Tools(ctx context.Context, site Workspace) map[string][]Tool {
	for name := range site.Servers {
		h.server(site, name).current()
	}
	up := map[string][]Tool{}
	for name := range site.Servers {
		if c := h.server(site, name).current(); c.awaitBriefly(ctx) {
			up[name] = c.list()
		}
	}
	return up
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
