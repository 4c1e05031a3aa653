package schema

import (
	"encoding/json"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/sys/text"
)

// Whole keeps every keyword that the main providers take. It writes references out, gives each value the type that
// its keywords imply, and makes the top a plain object.
func Whole(written json.RawMessage) json.RawMessage {
	root := parse(written)
	delete(root, "$schema")
	delete(root, "$id")
	return json.RawMessage(text.JSON(plainTop(tidy(withoutReferences(root, len(written)))), ""))
}

const maxDepth = 40

// withoutReferences leaves a schema as it is if that has no end, or if every request would then pay for many copies.
func withoutReferences(root node, size int) node {
	room, isTooLarge := 2*size+4000, false
	var expand func(schema node, depth int) node
	expand = func(schema node, depth int) node {
		if isTooLarge = isTooLarge || room < 0 || depth > maxDepth; isTooLarge {
			return schema
		}
		schema = mapParts(schema, func(inner node) node { return expand(inner, depth+1) })
		if schema["$ref"] == nil {
			return schema
		}
		target := find(root, schema["$ref"])
		if target == nil || isTooLarge {
			isTooLarge = true
			return schema
		}
		room -= len(text.JSON(target, ""))
		delete(schema, "$ref")
		others, _ := schema["allOf"].([]any)
		schema["allOf"] = append(others, expand(target, depth+1))
		return schema
	}
	body := maps.Clone(root)
	delete(body, "$defs")
	delete(body, "definitions")
	if expanded := expand(body, 0); !isTooLarge {
		return expanded
	}
	return root
}

var unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")

// find follows a reference within the schema. It returns nil for any other.
func find(root node, reference any) node {
	written, _ := reference.(string)
	pointer, err := url.PathUnescape(written)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	var at any = root
	for _, step := range steps[1:] {
		list, _ := at.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			at = list[i]
		} else {
			object, _ := at.(node)
			at = object[unescapeStep.Replace(step)]
		}
	}
	target, _ := at.(node)
	return target
}

// tidy rewrites a schema, from the inside out, into the commonest keywords that mean the same.
func tidy(schema node) node {
	schema = mapParts(schema, tidy)
	var unmerged []any
	for _, branch := range branches(schema, "allOf") {
		if !merge(schema, branch) {
			unmerged = append(unmerged, branch)
		}
	}
	delete(schema, "allOf")
	if unmerged != nil {
		schema["allOf"] = unmerged
	}
	if only, has := schema["const"]; has {
		schema["enum"] = []any{only}
		delete(schema, "const")
	}
	if implied := impliedType(schema); implied != "" && schema["type"] == nil {
		schema["type"] = implied
	}
	if schema["type"] == "array" && schema["items"] == nil {
		schema["items"] = node{}
	}
	return schema
}

// merge adds to a schema another that must hold too, unless the two disagree on a keyword.
func merge(into, other node) (isMerged bool) {
	// A keyword such as additionalProperties means something else beside other properties.
	closes := func(a, b node) bool {
		return b["properties"] != nil && (a["additionalProperties"] != nil || a["unevaluatedProperties"] != nil)
	}
	if closes(into, other) || closes(other, into) {
		return false
	}
	merged := maps.Clone(into)
	for keyword, value := range other {
		own, has := merged[keyword]
		ownParts, _ := own.(node)
		switch {
		case keyword == "allOf":
			return false
		case !has || reflect.DeepEqual(own, value):
			merged[keyword] = value
		case keyword == "description" || keyword == "title" || keyword == "default": // The outer one is the more exact.
		case keyword == "required":
			merged[keyword] = union(own, value)
		case keyword == "properties" && ownParts != nil && !overlaps(ownParts, value):
			ownParts = maps.Clone(ownParts)
			otherParts, _ := value.(node)
			maps.Copy(ownParts, otherParts)
			merged[keyword] = ownParts
		default:
			return false
		}
	}
	maps.Copy(into, merged)
	return true
}

func overlaps(properties node, others any) bool {
	byName, _ := others.(node)
	for name, other := range byName {
		if own, has := properties[name]; has && !reflect.DeepEqual(own, other) {
			return true
		}
	}
	return false
}

func union(a, b any) (all []any) {
	first, _ := a.([]any)
	second, _ := b.([]any)
	for _, value := range slices.Concat(first, second) {
		if !slices.ContainsFunc(all, func(known any) bool { return reflect.DeepEqual(known, value) }) {
			all = append(all, value)
		}
	}
	return all
}

// impliedType is empty if the keywords allow several types.
func impliedType(schema node) string {
	values, _ := schema["enum"].([]any)
	var types []string
	for _, value := range values {
		types = append(types, typeOf(value))
	}
	slices.Sort(types)
	switch types = slices.Compact(types); {
	case len(types) == 1:
		return types[0]
	case slices.Equal(types, []string{"integer", "number"}):
		return "number"
	case len(types) > 0 || schema["anyOf"] != nil || schema["oneOf"] != nil:
		return ""
	case schema["properties"] != nil:
		return "object"
	case schema["items"] != nil:
		return "array"
	}
	return ""
}

// plainTop lists the properties of every alternative, since no provider takes alternatives at the top.
func plainTop(root node) node {
	if target := find(root, root["$ref"]); target != nil && merge(root, target) {
		delete(root, "$ref")
	}
	choices := map[string][]any{}
	for _, branch := range slices.Concat(branches(root, "anyOf"), branches(root, "oneOf"), branches(root, "allOf")) {
		if target := find(root, branch["$ref"]); target != nil {
			branch = target
		}
		properties, _ := branch["properties"].(node)
		for name, property := range properties {
			choices[name] = union(choices[name], []any{property})
		}
	}
	properties := node{}
	for name, all := range choices {
		properties[name] = node{"anyOf": all}
		if len(all) == 1 {
			properties[name] = all[0]
		}
	}
	own, _ := root["properties"].(node)
	maps.Copy(properties, own)
	root["type"], root["properties"] = "object", properties
	describe(root, "anyOf", "oneOf", "allOf", "not", "enum", "if", "then", "else", "$ref")
	return root
}
