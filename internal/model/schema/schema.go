// Package schema puts another program's JSON Schema into the forms that providers take for a tool's parameters.
// Whatever a form has no keyword for goes into a description, so the model is always told all of it.
package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/text"
)

// node is a JSON Schema, which its author may shape as they like.
type node = map[string]any

func parse(written json.RawMessage) node {
	root := node{}
	decoder := json.NewDecoder(strings.NewReader(string(written)))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil || root == nil {
		return node{}
	}
	return root
}

// These keywords hold one schema, a list of them, or an object of them. Any other holds data.
var (
	holdsOne = []string{
		"items", "additionalProperties", "additionalItems", "contains", "propertyNames", "not", "if", "then", "else",
		"unevaluatedProperties", "unevaluatedItems",
	}
	holdsList   = []string{"anyOf", "oneOf", "allOf", "prefixItems", "items"}
	holdsByName = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)

// mapParts is a copy of a schema, with a change made to each schema that is directly inside it.
func mapParts(schema node, change func(node) node) node {
	apply := func(part any) any {
		if inner, isSchema := part.(node); isSchema {
			return change(inner)
		}
		return part
	}
	changed := maps.Clone(schema)
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		list, isList := schema[keyword].([]any)
		byName, isObject := schema[keyword].(node)
		switch {
		case isList && slices.Contains(holdsList, keyword):
			list = slices.Clone(list)
			for i, part := range list {
				list[i] = apply(part)
			}
			changed[keyword] = list
		case isObject && slices.Contains(holdsByName, keyword):
			byName = maps.Clone(byName)
			for name, part := range byName {
				byName[name] = apply(part)
			}
			changed[keyword] = byName
		case slices.Contains(holdsOne, keyword):
			changed[keyword] = apply(schema[keyword])
		}
	}
	return changed
}

// branches lists the schemas under a keyword that holds a list.
func branches(schema node, keyword string) (all []node) {
	list, _ := schema[keyword].([]any)
	for _, part := range list {
		if inner, isSchema := part.(node); isSchema {
			all = append(all, inner)
		}
	}
	return all
}

// describe moves some keywords of a schema into its description.
func describe(schema node, keywords ...string) {
	moved := node{}
	for _, keyword := range keywords {
		if value, has := schema[keyword]; has {
			moved[keyword] = value
			delete(schema, keyword)
		}
	}
	if len(moved) > 0 {
		own, _ := schema["description"].(string)
		schema["description"] = strings.TrimSpace(own + "\nIt must fit this JSON Schema: " + text.JSON(moved, ""))
	}
}

// typeOf is the JSON Schema type of a value.
func typeOf(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case json.Number:
		if strings.ContainsAny(string(value), ".eE") {
			return "number"
		}
		return "integer"
	case []any:
		return "array"
	case node:
		return "object"
	}
	return "null"
}
