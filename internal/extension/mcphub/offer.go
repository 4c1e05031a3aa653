package mcphub

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/schema"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
)

const maxNameBytes = 64 // Providers take no longer name.

var notInAName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func (s *server) describeTool(listed *mcp.Tool) Tool {
	whole := rule.MCPPrefix + s.name + "__" + listed.Name
	name := notInAName.ReplaceAllString(whole, "_")
	if name != whole || len(name) > maxNameBytes {
		name = text.Head(name, maxNameBytes-7) + "_" + string(wire.HashOf(whole)[:6])
	}
	written, _ := json.Marshal(listed.InputSchema)
	hints := cmp.Or(listed.Annotations, &mcp.ToolAnnotations{})
	return Tool{
		Tool: model.Tool{
			Name: name, Description: text.Clip(cmp.Or(strings.TrimSpace(listed.Description), listed.Name), 4000),
			Parameters: schema.Whole(written),
		},
		ReadOnly: hints.ReadOnlyHint, Repeatable: hints.ReadOnlyHint || hints.IdempotentHint, serverName: listed.Name,
		server: s,
	}
}
