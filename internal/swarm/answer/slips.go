package answer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/skep/skep/internal/sys/text"
)

var (
	typeNames = []string{"array", "boolean", "integer", "null", "number", "object", "string"}
	// usualKeywords has those that people write by hand, and so mistype.
	usualKeywords = strings.Fields(`type properties required items enum const description additionalProperties
		minimum maximum minItems maxItems minLength maxLength pattern format anyOf allOf oneOf not if $ref title default`)
)

// FindSlip finds what a valid schema has that its author cannot have meant: a type that no answer has, or a keyword that
// would be ignored. The schema has been through Compile.
func FindSlip(written []byte) error {
	o := outline{nodes: map[string]*node{}}
	_ = json.Unmarshal(written, &o.root)
	root, _ := o.read("", o.root)
	for _, pointer := range slices.Sorted(maps.Keys(o.nodes)) {
		if err := o.nodes[pointer].findSlip(); err != nil {
			return fmt.Errorf("at %s of the schema, %w", strings.TrimSuffix("#"+text.OneLine(pointer, 200), "/"), err)
		}
	}
	if names := slices.Sorted(maps.Keys(root.keywords)); len(names) > 0 && !slices.ContainsFunc(names, isKeyword) {
		return fmt.Errorf("the schema has no type, and holds an answer to nothing: for an object with %[1]s, write "+
			"{type: object, required: [%[1]s]}", text.OneLine(names[0], 60))
	}
	return nil
}

func (n *node) findSlip() error {
	types, isList := n.keywords["type"].([]value)
	if named, isGiven := n.keywords["type"]; isGiven && !isList {
		types = []value{named}
	}
	for _, named := range types {
		if name := fmt.Sprint(named); !slices.Contains(typeNames, name) {
			return fmt.Errorf("there is no type %q: use %s", text.OneLine(name, 60), strings.Join(typeNames, ", "))
		}
	}
	for _, keyword := range slices.Sorted(maps.Keys(n.keywords)) {
		if nearest := text.Nearest(keyword, usualKeywords); nearest != "" && !isKeyword(keyword) {
			return fmt.Errorf("there is no keyword %q: did you mean %s?", text.OneLine(keyword, 60), nearest)
		}
	}
	return nil
}

// isKeyword asks the validator, which keeps aside what it does not know.
func isKeyword(name string) bool {
	var probe jsonschema.Schema
	_ = json.Unmarshal([]byte("{"+text.JSON(name, "")+":null}"), &probe)
	return len(probe.Extra) == 0
}
