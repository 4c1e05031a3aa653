// Package mcphub keeps a worker's connections to MCP servers. All the agents in a directory share one to each.
package mcphub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
)

// Config is a [mcp.NAME] table of the config.
type Config struct {
	Command []string          `toml:"command"`
	URL     string            `toml:"url"`
	Env     map[string]string `toml:"env"`     // may use ${VARIABLES}
	Headers map[string]string `toml:"headers"` // likewise
	Timeout string            `toml:"timeout"` // of a call
}

var validName = regexp.MustCompile(`^[A-Za-z0-9]+([-_][A-Za-z0-9]+)*$`)

// Check refuses a table that could not work.
func (s Config) Check(name string) error {
	const longest = 30 // leaves a tool's own name room
	switch limit, err := time.ParseDuration(cmp.Or(s.Timeout, "1s")); {
	case !validName.MatchString(name) || len(name) > longest:
		return fmt.Errorf("its name must be up to %d letters and digits, with single - or _ between them", longest)
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New("give it either a command or a url")
	case err != nil || limit <= 0:
		return errors.New(`its timeout must be a length of time, such as "90s"`)
	}
	return nil
}

func (s Config) timeout() time.Duration {
	limit, _ := time.ParseDuration(s.Timeout)
	return cmp.Or(limit, 5*time.Minute)
}

// Workspace is the servers of a session, and where they run.
type Workspace struct {
	Servers map[string]Config
	Dir     string
	Env     []string
	Lookup  func(variable string) string // for the tables' own use, so it knows keys too
}

// Tool is a server's tool, as a model is offered it.
type Tool struct {
	chat.Tool
	ReadOnly   bool
	Repeatable bool // by the server's word, a second call does no harm

	serverName string // the server's name for it
	server     *server
}

// Hub's zero value is ready.
type Hub struct {
	Marker string // a variable for each server's process
	links  sync.Map
}

func (h *Hub) server(site Workspace, name string) *server {
	settings, _ := json.Marshal(site.Servers[name].expanded(site.Lookup))
	fresh := &server{name: name, config: site.Servers[name].expanded(site.Lookup), dir: site.Dir, env: slices.Clone(site.Env)}
	if h.Marker != "" {
		fresh.env = append(fresh.env, h.Marker)
	}
	found, _ := h.links.LoadOrStore(wire.HashOf(name, site.Dir, string(settings)), fresh)
	return found.(*server)
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

func (s Config) expanded(lookup func(string) string) Config {
	expand := func(values map[string]string) map[string]string {
		values = maps.Clone(values)
		for name, value := range values {
			values[name] = variable.ReplaceAllStringFunc(value, func(used string) string { return lookup(used[2 : len(used)-1]) })
		}
		return values
	}
	s.Env, s.Headers = expand(s.Env), expand(s.Headers)
	return s
}

// MaxTools keeps a request within what providers take.
const MaxTools = 100

// Tools lists those of the servers that are up, in a fixed order. It waits a little for one that is starting.
func (h *Hub) Tools(ctx context.Context, site Workspace) (all []Tool) {
	var links []*server
	for _, name := range slices.Sorted(maps.Keys(site.Servers)) {
		links = append(links, h.server(site, name))
		links[len(links)-1].current()
	}
	for _, l := range links {
		if c := l.current(); c.awaitBriefly(ctx) {
			all = append(all, c.list()...)
		}
	}
	return all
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
			return Tool{}, cmp.Or(context.Cause(ctx), wire.Invalidf("the MCP server %s is down, and the call was not made: %w", server, err))
		}
	}
	if i := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name }); i >= 0 {
		return tools[i], nil
	}
	return Tool{}, wire.Invalidf("you have no tool %q", text.OneLine(name, 64))
}

// Close ends the servers.
func (h *Hub) Close() {
	for _, found := range h.links.Range {
		found.(*server).close()
	}
}
