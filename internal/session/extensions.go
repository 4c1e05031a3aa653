package session

import (
	"maps"
	"slices"
	"sync"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/hook"
	"github.com/skep/skep/internal/extension/instructions"
	"github.com/skep/skep/internal/extension/mcpauth"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/extension/skill"
	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/extension/trust"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Places is where the session's extensions are found. They come from its own directory even for an agent in a worktree,
// which has neither the ignored files nor the person's changes.
func (s Scope) Places() source.Places {
	// Nobody has asked for a file that a repository points to, so yolo does not lift what is hidden.
	s.Dir, s.Policy.Mode = s.Session.Dir, skeptype.ModeAuto
	guard := sync.OnceValue(s.Guard)
	return source.Places{
		Home: s.Home, Dir: s.Dir, User: s.Caller.Env.Get("HOME"), IsDenied: func(path string) bool { return !guard().MayShow(path) },
	}
}

// Instructions reads those of the person and the project.
func (s Scope) Instructions() instructions.Instructions { return instructions.Load(s.Places()) }

// SaveSkill stores a skill that is being used, so that it outlasts its file. A zero Use gives a zero Skill.
func (s Scope) SaveSkill(use skill.Use) (wire.Skill, error) {
	if use == (skill.Use{}) {
		return wire.Skill{}, nil
	}
	hash, err := store.Of(s.Home, s.Session.ID).Put(s.Caller.Redact(use.Text))
	return wire.Skill{Name: use.Name, Hash: hash}, err
}

func (s Scope) loadHooks() hook.Set {
	if !s.Caller.Config.Hooks {
		return hook.Set{}
	}
	return hook.Load(s.Places())
}

// Hooks lists the agent's, trusted or not. A scope that is no agent's has none.
func (s Scope) Hooks() hook.Set {
	if s.hooks == nil {
		return hook.Set{}
	}
	return s.hooks()
}

// HasHooks reports whether a hook may run at one of the events.
func (s Scope) HasHooks(events ...wire.HookEvent) bool {
	return slices.ContainsFunc(s.loadHooks().Hooks, func(h hook.Hook) bool { return slices.Contains(events, h.Event) })
}

// MCPWorkspace is the session's MCP servers. They run in the session's directory, even for an agent in a worktree.
func (s Scope) MCPWorkspace() mcphub.Workspace {
	workspace, _ := s.MCPServers()
	return workspace
}

// MCPServers has those of the config, the caller's, and the repository's that are trusted. It also says why a trusted
// one is passed over. Rules go by a server's name, so a repository cannot take a name that the person has given.
func (s Scope) MCPServers() (site mcphub.Workspace, findings source.Findings) {
	site = mcphub.Workspace{
		Servers: map[string]config.MCPServer{}, Dir: s.Session.Dir, Env: s.Caller.CommandEnv(), Logins: s.Home.Logins(),
	}
	maps.Copy(site.Servers, s.Caller.MCP)
	for name, server := range s.Caller.Config.MCP {
		site.Servers[name], _ = server.Expanded(s.Caller.Env.Get)
	}
	places := s.Places()
	ofProject, _ := mcphub.LoadProject(places) // The files' own findings come with those of trust.
	for _, server := range ofProject {
		item := trust.OfServer(server)
		standing := trust.Check(places, item, server.Dir)
		expanded, unset := server.Expanded(append(slices.Clip(s.Caller.Env), "CLAUDE_PROJECT_DIR="+server.Dir).Get)
		expanded.Stamp = standing.Stamp
		switch _, isTaken := site.Servers[server.Name]; {
		case standing.Status == skeptype.TrustChanged:
			site.Skipped = append(site.Skipped, item.Warning(standing))
		case standing.Status != skeptype.Trusted:
		case isTaken:
			findings.Addf(source.Skipped, server.File, "the server %s is skipped, since another has that name", server.Name)
		case len(unset) > 0:
			findings.Addf(source.Skipped, server.File, "the server %s is skipped, since %s is not set", server.Name, unset[0])
		default:
			site.Servers[server.Name] = expanded
		}
	}
	return site, findings
}

// RemoteServer finds a server to log in to, as a session in dir would.
func RemoteServer(h home.Home, dir, name string) (mcpauth.Server, error) {
	scope, err := ScopeOfDirectory(h, skeptype.Settings{Dir: dir})
	if err != nil {
		return mcpauth.Server{}, err
	}
	site := scope.MCPWorkspace()
	switch server, exists := site.Servers[config.MCPServerName(name)]; {
	case !exists:
		return mcpauth.Server{}, wire.Invalidf(`there is no MCP server %q: the servers are [%s]. Add it to %s, or if it is `+
			`this repository's, run "skep trust"`, text.OneLine(name, 64), text.Some(slices.Sorted(maps.Keys(site.Servers)), 20), h.Config())
	case server.URL == "":
		return mcpauth.Server{}, wire.Invalidf("%s is a program on this machine, and only a server with a url has a login", name)
	}
	return site.Login(config.MCPServerName(name)), nil
}

// RunnableWarnings says which hooks and servers will not run, though their files ask for that.
func (s Scope) RunnableWarnings() []string {
	places := s.Places()
	items, findings := trust.Items(places)
	if !s.Caller.Config.Hooks {
		items = slices.DeleteFunc(items, func(item trust.Item) bool { return item.Kind == skeptype.TrustHook })
		_, findings = mcphub.LoadProject(places)
	}
	_, ofServers := s.MCPServers()
	return slices.Concat(places.Warnings(append(findings, ofServers...)), trust.Warnings(places, items), trust.RemovalWarnings(places))
}

// SetUpWarnings says all that a person's set-up asks for and does not get.
func (s Scope) SetUpWarnings() []string {
	places, findings := s.Places(), append(s.Instructions().Findings, s.Skills().Findings...)
	if len(s.Caller.Config.Permissions.Deny) == 0 {
		for _, path := range hook.Load(places).FilesThatDeny {
			findings.Addf(source.Skipped, path, "its deny rules have no effect, and skep has none: write them in %s", places.Show(s.Home.Config()))
		}
	}
	return append(s.RunnableWarnings(), places.Warnings(findings)...)
}
