package standin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// toolSchema has the keywords that providers are strict about.
type toolSchema struct {
	Type                json.RawMessage
	Properties          map[string]toolSchema
	Items               *toolSchema
	AnyOf, OneOf, AllOf []toolSchema
	Ref                 string `json:"$ref"`
}

func (s toolSchema) hasAlternatives() bool {
	return len(s.AnyOf)+len(s.OneOf)+len(s.AllOf) > 0 || s.Ref != ""
}

// checkTool has the rules of OpenAI and Anthropic together, and if it is asked to, those of the strictest.
func (p Provider) checkTool(tool Tool) error {
	var root toolSchema
	switch {
	case json.Unmarshal(tool.Parameters, &root) != nil || tool.Description == "" || string(root.Type) != `"object"`:
		return fmt.Errorf("tool %s needs a description and an object schema", tool.Name)
	case root.hasAlternatives():
		return fmt.Errorf("the schema of %s has oneOf, allOf or anyOf at the top level", tool.Name)
	}
	// skep's own tools must suit every provider, with no second try.
	return root.check(tool.Name, p.WantsPlainSchemas || !p.ServesOthers && !strings.HasPrefix(tool.Name, "mcp__"))
}

func (s toolSchema) check(path string, isStrict bool) (err error) {
	switch {
	case isStrict && (!bytes.HasPrefix(s.Type, []byte(`"`)) || s.hasAlternatives()):
		return fmt.Errorf("%s has no type of its own", path)
	case string(s.Type) == `"array"` && s.Items == nil:
		return fmt.Errorf("%s: array schema missing items", path)
	case s.Items != nil:
		err = s.Items.check(path+"[]", isStrict)
	}
	for name, property := range s.Properties {
		err = cmp.Or(err, property.check(path+"."+name, isStrict))
	}
	return err
}
