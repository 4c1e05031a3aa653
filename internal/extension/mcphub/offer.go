package mcphub

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
)

const (
	maxNameBytes   = 64 // Providers take no longer name.
	maxSchemaDepth = 10
	maxSchemaNodes = 2000
)

var notInAName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func (s *server) describeTool(listed *mcp.Tool) Tool {
	whole := rule.MCPPrefix + s.name + "__" + listed.Name
	name := notInAName.ReplaceAllString(whole, "_")
	if name != whole || len(name) > maxNameBytes {
		name = text.Head(name, maxNameBytes-7) + "_" + string(wire.HashOf(whole)[:6])
	}
	root, _ := listed.InputSchema.(node)
	plain := (&simplifier{root: root}).simplify(root, 0)
	plain["type"] = "object"
	if plain["properties"] == nil {
		plain["properties"] = node{}
	}
	parameters, _ := json.Marshal(plain)
	hints := cmp.Or(listed.Annotations, &mcp.ToolAnnotations{})
	return Tool{
		Tool: model.Tool{
			Name: name, Description: text.Clip(cmp.Or(strings.TrimSpace(listed.Description), listed.Name), 4000),
			Parameters: parameters,
		},
		ReadOnly: hints.ReadOnlyHint, Repeatable: hints.ReadOnlyHint || hints.IdempotentHint, serverName: listed.Name,
		server: s,
	}
}

// node is a JSON Schema, which a server may shape as it likes.
type node = map[string]any

// simplifier gives each value one plain type, as the strictest providers demand. The server still checks the arguments.
type simplifier struct {
	root  node
	nodes int
}

func (s *simplifier) simplify(schema node, depth int) node {
	s.nodes++
	if depth > maxSchemaDepth || s.nodes > maxSchemaNodes {
		return node{"type": "object"}
	}
	plain := node{}
	if inner := s.resolve(schema); inner != nil {
		plain = s.simplify(inner, depth+1)
	}
	for _, keyword := range []string{"description", "enum", "required", "default", "minimum", "maximum"} {
		if schema[keyword] != nil {
			plain[keyword] = schema[keyword]
		}
	}
	if properties, has := schema["properties"].(node); has {
		simplified := node{}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			property, _ := properties[name].(node)
			simplified[name] = s.simplify(property, depth+1)
		}
		plain["type"], plain["properties"] = "object", simplified
	}
	types, _ := schema["type"].([]any)
	for _, kind := range slices.Backward(append(types, schema["type"])) {
		if name, named := kind.(string); named && name != "null" {
			plain["type"] = name
		}
	}
	if element, _ := schema["items"].(node); element != nil || plain["type"] == "array" && plain["items"] == nil {
		plain["type"], plain["items"] = "array", s.simplify(element, depth+1)
	}
	plain["type"] = cmp.Or[any](plain["type"], "string")
	return plain
}

// resolve is what a schema refers to, or the first of its alternatives that is not null.
func (s *simplifier) resolve(schema node) node {
	if reference, _ := schema["$ref"].(string); strings.HasPrefix(reference, "#") {
		target := s.root
		for _, step := range strings.Split(reference, "/")[1:] {
			target, _ = target[step].(node)
		}
		return target
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		choices, _ := schema[keyword].([]any)
		for _, choice := range choices {
			if inner, _ := choice.(node); inner != nil && inner["type"] != "null" {
				return inner
			}
		}
	}
	return nil
}
