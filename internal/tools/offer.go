package tools

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/skeptype"
)

//go:embed *.md
var descriptionFiles embed.FS

// descriptions are templates, so that each says only what is true for its reader.
var descriptions = template.Must(template.ParseFS(descriptionFiles, "*.md"))

// reader is what a description may depend on.
type reader struct{ KeepsServices, IsReadOnly bool }

func describe(name string, scope session.Scope) string {
	var description strings.Builder
	_ = descriptions.ExecuteTemplate(&description, name+".md", reader{ // The tests run every template.
		KeepsServices: scope.Type == skeptype.TypeLead && scope.Session.Cron == "",
		IsReadOnly:    session.IsReadOnly(scope.Type),
	})
	return strings.TrimSpace(description.String())
}

// Offer describes an agent's tools: skep's own, and then those of the session's MCP servers.
func (d Dispatcher) Offer(ctx context.Context, scope session.Scope, modelName string) []model.Tool {
	return append(builtInTools(scope, modelName), mcpTools(scope, d.steadyMCPTools(ctx, scope))...)
}

// steadyMCPTools goes on offering the tools of a server that is down, since a change in the list would empty the
// provider's cache. A call to one says that its server is down.
func (d Dispatcher) steadyMCPTools(ctx context.Context, scope session.Scope) (all []mcphub.Tool) {
	site := scope.MCPWorkspace()
	up, down := d.Hub.Tools(ctx, site)
	for name, cause := range down {
		scope.WarnOfFailure("server "+name, fmt.Sprintf("the tools of the MCP server %s cannot be used: %v", name, cause))
	}
	scope.WarnOnce(site.Skipped...)
	for _, name := range slices.Sorted(maps.Keys(site.Servers)) {
		file := store.FileAt[[]mcphub.Tool](store.Of(scope.Home, scope.Session.ID).At("mcp", name))
		offered, _, _ := file.Read() // Without it, the list only changes.
		if listed, isUp := up[name]; isUp && !slices.EqualFunc(listed, offered, mcphub.Tool.LooksLike) {
			offered = listed
			_ = file.Write(listed)
		}
		all = append(all, offered...)
	}
	return all
}

func builtInTools(scope session.Scope, modelName string) (offered []model.Tool) {
	for _, t := range all {
		d := t.define()
		d.parameters.Properties = d.parameters.Properties.listed()
		if !d.isAvailableTo(scope) || d.onlyFor != nil && !d.onlyFor.MatchString(modelName) ||
			d.customize != nil && !d.customize(d.parameters.Properties, scope) {
			continue
		}
		parameters, _ := json.Marshal(d.parameters)
		offered = append(offered, model.Tool{
			Name: d.name, Description: describe(d.name, scope), Parameters: parameters,
		})
	}
	return offered
}

func mcpTools(scope session.Scope, listed []mcphub.Tool) (offered []model.Tool) {
	for _, t := range listed {
		if scope.Tools.Has(t.Name) && (t.ReadOnly || !session.IsReadOnly(scope.Type)) {
			offered = append(offered, t.Tool)
		}
	}
	if len(offered) > mcphub.MaxTools {
		scope.WarnOnce(fmt.Sprintf("an agent is offered %d MCP tools, so %s and those after it are left out: remove a server",
			mcphub.MaxTools, offered[mcphub.MaxTools].Name))
	}
	return offered[:min(len(offered), mcphub.MaxTools)]
}
