package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/extension/trust"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// setUp lists all that a session in this directory would load, and all that it would pass over.
type setUp struct {
	scope   session.Scope
	onCheck func(skeptype.Check)
}

func (s setUp) check(ctx context.Context, report reporter) {
	s.list("instructions", s.scope.Instructions().Findings)
	s.list("skills", s.scope.Skills().Findings)
	s.listHooks()
	s.listProjectServers()
	s.startServers(ctx, report)
	catalog := s.scope.AgentTypes()
	for _, broken := range catalog.Broken {
		report("agents", "", broken)
	}
	if len(catalog.Types) > 0 {
		report("agents", text.Plural(len(catalog.Types), "type")+" from files", nil)
	}
}

// list fails no check, since skep works without what it passes over.
func (s setUp) list(name string, findings source.Findings) {
	for _, finding := range findings {
		s.onCheck(skeptype.Check{
			Name: name, OK: true, Skipped: finding.Fate != source.Loaded,
			Detail: s.scope.Caller.Redact(s.scope.Places().Describe(finding)),
		})
	}
}

func (s setUp) listHooks() {
	if !s.scope.Caller.Config.Hooks {
		s.list("hooks", source.Findings{{Path: s.scope.Home.Config(), Fate: source.Unused, Detail: "it turns all hooks off"}})
	}
	findings := slices.Clone(s.scope.Hooks().Findings)
	for _, each := range s.scope.Hooks().Hooks {
		if each.Folder == "" || s.isTrusted(trust.OfHook(each), &findings) {
			findings.Addf(source.Loaded, each.File, "%s: %s", each.Title(), text.OneLine(each.Command, 100))
		}
	}
	s.list("hooks", findings)
	for _, warning := range trust.RemovalWarnings(s.scope.Places()) {
		s.onCheck(skeptype.Check{Name: "hooks", OK: true, Skipped: true, Detail: warning})
	}
}

var otherAgentsServers = regexp.MustCompile(`"mcpServers":\s*\{\s*"|\[mcp_servers\.`)

func (s setUp) listProjectServers() {
	servers, findings := mcphub.LoadProject(s.scope.Places())
	for _, each := range servers {
		s.isTrusted(trust.OfServer(each), &findings)
	}
	for _, name := range []string{".claude.json", ".codex/config.toml", ".kimi-code/mcp.json"} {
		path := filepath.Join(s.scope.Places().User, name)
		if content, _ := source.Read(source.Anywhere, path); otherAgentsServers.MatchString(content) {
			findings.Addf(source.Unused, path, "its MCP servers are another agent's: add those that you want to config.toml")
		}
	}
	_, ofTrusted := s.scope.MCPServers()
	s.list("mcp", append(findings, ofTrusted...))
}

// isTrusted notes why an item is skipped, if it is.
func (s setUp) isTrusted(item trust.Item, findings *source.Findings) bool {
	standing := trust.Check(s.scope.Places(), item, item.Folder)
	if standing.Status != skeptype.Trusted {
		findings.Addf(source.Skipped, item.File, "%s", item.Warning(standing))
	}
	return standing.Status == skeptype.Trusted
}

func (s setUp) startServers(ctx context.Context, report reporter) {
	var hub mcphub.Hub
	defer hub.Close()
	workspace, total := s.scope.MCPWorkspace(), 0
	go hub.Tools(ctx, workspace) // This starts all the servers at once.
	for _, name := range slices.Sorted(maps.Keys(workspace.Servers)) {
		listed, err := hub.ServerTools(ctx, workspace, name)
		total += len(listed)
		if err != nil {
			err = errors.New(s.scope.Caller.Redact(fmt.Sprintf("%s: %v", name, err)))
		} else if total > mcphub.MaxTools {
			err = fmt.Errorf("%s brings the tools to %d, and an agent is offered the first %d: "+
				"remove a server, or use agent types that list theirs", name, total, mcphub.MaxTools)
		}
		report("mcp", name+" has "+text.Plural(len(listed), "tool"), err)
	}
}
