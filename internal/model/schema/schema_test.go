package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const definitions = `"$defs": {"n": {"type": "integer", "minimum": 2}, "tree": {"type": "object", "properties": {"a": {"$ref": "#/$defs/tree"}}}}`

func withProperty(property string) json.RawMessage {
	return json.RawMessage(`{"type": "object", "properties": {"p": ` + property + `}, ` + definitions + `}`)
}

// forms has properties as servers write them, and as they are offered.
var forms = map[string]string{
	`{"anyOf": [{"type": "string"}, {"type": "integer"}]}`: `{"anyOf": [{"type": "string"}, {"type": "integer"}]}`,
	`{"oneOf": [{"const": "a"}, {"$ref": "#/$defs/n"}]}`:   `{"oneOf": [{"type": "string", "enum": ["a"]}, {"type": "integer", "minimum": 2}]}`,
	`{"anyOf": [{"type": "integer"}, {"type": "array", "items": {"$ref": "#/properties/p/anyOf/0"}}]}`: `{
		"anyOf": [{"type": "integer"}, {"type": "array", "items": {"type": "integer"}}]}`,
	`{"enum": [1, 2]}`:                              `{"type": "integer", "enum": [1, 2]}`,
	`{"enum": [1, "a"]}`:                            `{"enum": [1, "a"]}`,
	`{"type": ["string", "null"], "pattern": "^a"}`: `{"type": ["string", "null"], "pattern": "^a"}`,
	`{"type": "array"}`:                             `{"type": "array", "items": {}}`,
	`{"$ref": "#/$defs/n", "description": "d"}`:     `{"type": "integer", "minimum": 2, "description": "d"}`,
	`{"$ref": "#/$defs/n", "minimum": 1}`:           `{"minimum": 1, "allOf": [{"type": "integer", "minimum": 2}]}`,
	`{"$ref": "#/$defs/tree"}`:                      `{"$ref": "#/$defs/tree"}`,
	`{"type": "object", "default": {"$ref": "x"}}`:  `{"type": "object", "default": {"$ref": "x"}}`,
	`{"allOf": [{"properties": {"a": {"type": "integer"}}, "required": ["a"]}, {"properties": {"b": {"const": true}}, "required": ["b"]}]}`: `{
		"type": "object", "required": ["a", "b"], "properties": {"a": {"type": "integer"}, "b": {"type": "boolean", "enum": [true]}}}`,
	`{"allOf": [{"properties": {"a": {}}, "additionalProperties": false}, {"properties": {"b": {}}}]}`: `{
		"type": "object", "properties": {"a": {}}, "additionalProperties": false, "allOf": [{"type": "object", "properties": {"b": {}}}]}`,
}

func propertyOf(t *testing.T, schema json.RawMessage) string {
	var root struct{ Properties map[string]json.RawMessage }
	require.NoError(t, json.Unmarshal(schema, &root))
	return string(root.Properties["p"])
}

func TestWholeKeepsEveryKeyword(t *testing.T) {
	for written, want := range forms {
		assert.JSONEq(t, want, propertyOf(t, Whole(withProperty(written))), written)
	}
}

func accepts(t *testing.T, written json.RawMessage, value string) bool {
	var (
		schema   jsonschema.Schema
		instance any
	)
	require.NoError(t, errors.Join(json.Unmarshal(written, &schema), json.Unmarshal([]byte(`{"p":`+value+`}`), &instance)))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	return resolved.Validate(instance) == nil
}

// Whole takes a schema with properties to be that of an object, as its author did. Nothing else may differ.
func TestWholeAcceptsTheSameValues(t *testing.T) {
	for written := range forms {
		values := []string{`{}`, `{"a":1}`, `{"a":1,"b":true}`, `{"a":{"a":1}}`, `{"a":{}}`}
		if !strings.Contains(written, `"properties"`) {
			values = append(values, `1`, `2`, `3`, `1.5`, `"a"`, `"b"`, `null`, `[1]`, `true`)
		}
		for _, value := range values {
			original := withProperty(written)
			assert.Equal(t, accepts(t, original, value), accepts(t, Whole(original), value), "%s on %s", written, value)
		}
	}
}

func TestAlternativesAtTheTopGoIntoTheDescription(t *testing.T) {
	whole := Whole(json.RawMessage(`{"$schema": "x", "oneOf": [{"properties": {"id": {"type": "integer"}}, "required": ["id"]},
		{"properties": {"id": {"type": "string"}, "org": {"type": "string"}}, "required": ["org"]}]}`))
	var got struct {
		Type, Description string
		Properties, OneOf json.RawMessage
	}
	require.NoError(t, json.Unmarshal(whole, &got))
	assert.Equal(t, "object", got.Type)
	assert.Nil(t, got.OneOf)
	assert.JSONEq(t, `{"id": {"anyOf": [{"type": "integer"}, {"type": "string"}]}, "org": {"type": "string"}}`, string(got.Properties))
	assert.Regexp(t, `"oneOf".*"required":\["id"\].*"required":\["org"\]`, got.Description)
	for _, nothing := range []string{`null`, `true`, `{}`} {
		assert.JSONEq(t, `{"type": "object", "properties": {}}`, string(Whole(json.RawMessage(nothing))))
	}
}

func TestPlainHasOneTypeAndSaysTheRest(t *testing.T) {
	const fit = `It must fit this JSON Schema: `
	for written, want := range map[string][2]string{
		`{"anyOf": [{"type": "null"}, {"type": "integer"}]}`: {"integer", fit + `{"anyOf":[{"type":"null"},{"type":"integer"}]}`},
		`{"enum": [1, 2], "description": "d"}`:               {"integer", "d\n" + fit + `{"enum":[1,2]}`},
		`{"type": ["string", "null"]}`:                       {"string", fit + `{"type":["string","null"]}`},
		`{"$ref": "#/$defs/tree"}`:                           {"object", fit + `{"$ref":"#/$defs/tree"}`},
		`{}`:                                                 {"string", "It may be any JSON value."},
	} {
		var got map[string]string
		require.NoError(t, json.Unmarshal([]byte(propertyOf(t, Plain(Whole(withProperty(written))))), &got))
		assert.Equal(t, map[string]string{"type": want[0], "description": want[1]}, got)
	}
	simple := Whole(withProperty(`{"type": "string", "enum": ["a"]}`))
	assert.Equal(t, string(simple), string(Plain(simple)), "a refusal of it is then not taken for one of schemas")
}

func TestDefinitionsThatDoubleAreNotWrittenOut(t *testing.T) {
	var all []string
	for i := range 40 {
		all = append(all, fmt.Sprintf(`"d%d": {"allOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/$defs/d%[2]d"}]}`, i, i+1))
	}
	written := `{"properties": {"p": {"$ref": "#/$defs/d0"}}, "$defs": {"d40": {}, ` + strings.Join(all, ",") + `}}`
	assert.Less(t, len(Plain(Whole(json.RawMessage(written)))), 2*len(written))
}

func TestALargeDefinitionIsNotCopiedManyTimes(t *testing.T) {
	written := `{"properties": {"p": {"anyOf": [` + strings.Repeat(`{"$ref": "#/$defs/e"},`, 30) + `{}]}},
		"$defs": {"e": {"enum": [` + strings.Repeat(`"a long value",`, 600) + `"z"]}}}`
	assert.Less(t, len(Whole(json.RawMessage(written))), 2*len(written))
}

func TestAlternativesAtTheTopAreFoundThroughReferences(t *testing.T) {
	whole := Whole(json.RawMessage(`{"oneOf": [{"$ref": "#/$defs/tree"}], ` + definitions + `}`))
	var got struct{ Properties json.RawMessage }
	require.NoError(t, json.Unmarshal(whole, &got))
	assert.JSONEq(t, `{"a": {"$ref": "#/$defs/tree"}}`, string(got.Properties))
}
