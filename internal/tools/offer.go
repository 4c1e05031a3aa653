package tools

import (
	"context"
	"embed"
	"encoding/json"
	"maps"
	"strings"

	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/session"
)

//go:embed *.md
var descriptions embed.FS

// Offer describes an agent's tools: skep's own, and then those of the session's MCP servers.
func (d Dispatcher) Offer(ctx context.Context, scope session.Scope) []model.Tool {
	return append(builtInTools(scope), mcpTools(scope, d.Hub.Tools(ctx, scope.MCPWorkspace()))...)
}

func builtInTools(scope session.Scope) (offered []model.Tool) {
	for _, t := range all {
		d := t.define()
		d.parameters.Properties = maps.Clone(d.parameters.Properties)
		if !d.isAvailableTo(scope) || d.customize != nil && !d.customize(d.parameters.Properties, scope) {
			continue
		}
		description, _ := descriptions.ReadFile(d.name + ".md")
		parameters, _ := json.Marshal(d.parameters)
		offered = append(offered, model.Tool{
			Name: d.name, Description: strings.TrimSpace(string(description)), Parameters: parameters,
		})
	}
	return offered
}

func mcpTools(scope session.Scope, listed []mcphub.Tool) (offered []model.Tool) {
	for _, t := range listed {
		if scope.Tools.Has(t.Name) && (t.ReadOnly || !session.IsReadOnly(scope.Type)) &&
			len(offered) < mcphub.MaxTools {
			offered = append(offered, t.Tool)
		}
	}
	return offered
}
