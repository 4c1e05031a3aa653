package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/text"
)

// Plain is for a provider that has refused a schema which Whole has made. It gives each value one type, and has only
// the keywords that the strictest take.
func Plain(whole json.RawMessage) json.RawMessage {
	root := parse(whole)
	return json.RawMessage(text.JSON(plain(root, root), ""))
}

var (
	plainKeywords = []string{"type", "description", "properties", "required", "items", "enum"}
	// These say nothing that a model needs.
	annotations = []string{"title", "$comment"}
)

func plain(schema, root node) node {
	schema = maps.Clone(schema)
	for _, keyword := range annotations {
		delete(schema, keyword)
	}
	kind := firstType(schema, root)
	others := slices.DeleteFunc(slices.Collect(maps.Keys(schema)), func(keyword string) bool {
		return slices.Contains(plainKeywords, keyword)
	})
	if schema["type"] != kind {
		others = append(others, "type")
	}
	if values, _ := schema["enum"].([]any); slices.ContainsFunc(values, func(value any) bool { return typeOf(value) != "string" }) {
		others = append(others, "enum")
	}
	if _, isTuple := schema["items"].([]any); isTuple {
		others = append(others, "items")
	}
	if len(others) == 1 && schema["type"] == nil && others[0] == "type" {
		own, _ := schema["description"].(string)
		schema["description"] = strings.TrimSpace(own + "\nIt may be any JSON value.")
	}
	describe(schema, others...)
	schema["type"] = kind
	if element, _ := schema["items"].(node); kind == "array" {
		schema["items"] = plain(orEmpty(element), root)
	}
	if properties, has := schema["properties"].(node); has {
		properties = maps.Clone(properties)
		for name, property := range properties {
			inner, _ := property.(node)
			properties[name] = plain(orEmpty(inner), root)
		}
		schema["properties"] = properties
	}
	return schema
}

func orEmpty(schema node) node {
	if schema == nil {
		return node{}
	}
	return schema
}

// firstType is the first that a schema allows, other than null.
func firstType(schema, root node) string {
	candidates := slices.Concat([]node{schema}, branches(schema, "anyOf"), branches(schema, "oneOf"), branches(schema, "allOf"))
	for _, candidate := range candidates {
		if target := find(root, candidate["$ref"]); target != nil {
			candidate = target
		}
		types, _ := candidate["type"].([]any)
		for _, kind := range append(types, candidate["type"]) {
			if name, _ := kind.(string); name != "" && name != "null" {
				return name
			}
		}
	}
	return "string"
}
