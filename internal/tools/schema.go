package tools

import (
	"encoding/json"
	"maps"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/skep/skep/skeptype"
)

// schema is the part of JSON Schema that every provider accepts: each value has one plain type.
type schema struct {
	Type        string   `json:"type"`
	Description string   `json:"description,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Items       *schema  `json:"items,omitempty"`
	Properties  fields   `json:"properties,omitzero"`
	Required    []string `json:"required,omitempty"`
}

type fields map[string]schema

// unlisted is the description of an argument that is taken, since other agents have it, and is not offered.
const unlisted = "-"

// listed is a copy with only the arguments that are offered.
func (f fields) listed() fields {
	listed := maps.Clone(f)
	maps.DeleteFunc(listed, func(_ string, argument schema) bool { return argument.Description == unlisted })
	return listed
}

// enumOf is the schema of a string that takes one of a few values.
func enumOf[T ~string](values ...T) *jsonschema.Schema {
	enum := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		enum.Enum = append(enum.Enum, string(value))
	}
	return enum
}

// typeSchemas has the argument types whose schema does not follow from their Go kind.
var typeSchemas = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[json.RawMessage]():       {Type: "object"},
	reflect.TypeFor[resumeList]():            {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
	reflect.TypeFor[skeptype.OnError]():      enumOf(skeptype.Continue, skeptype.AbortAll),
	reflect.TypeFor[skeptype.ScheduleType](): enumOf(skeptype.Once, skeptype.Recurring),
	reflect.TypeFor[skeptype.CronStatus]():   enumOf(skeptype.CronActive, skeptype.CronPaused),
	reflect.TypeFor[skeptype.NotifyOn]():     enumOf(skeptype.NotifyAlways, skeptype.NotifyFailure, skeptype.NotifyChange),
	reflect.TypeFor[skeptype.Status]():       enumOf(taskStates...),
	reflect.TypeFor[todoStatus]():            enumOf(todoPending, todoInProgress, todoDone),
}

// described gives descriptions to arguments by name, where one is too long for a tag or is made from a constant.
type described map[string]string

// schemaOf makes the schema of a tool's arguments. A field is required unless it is tagged omitempty,
// and its jsonschema tag is its description.
func schemaOf[A any](descriptions described) schema {
	inferred, err := jsonschema.For[A](&jsonschema.ForOptions{TypeSchemas: typeSchemas})
	if err != nil {
		panic(err) // The types are fixed, so any test meets this first.
	}
	for name, description := range descriptions {
		inferred.Properties[name].Description = description
	}
	parameters := plain(inferred)
	if parameters.Properties == nil {
		parameters.Properties = fields{}
	}
	return parameters
}

// plain drops what strict providers refuse, such as "null" as a second type.
func plain(inferred *jsonschema.Schema) schema {
	s := schema{Type: inferred.Type, Description: inferred.Description, Required: inferred.Required}
	if len(inferred.Types) > 0 {
		s.Type = inferred.Types[len(inferred.Types)-1]
	}
	for _, value := range inferred.Enum {
		s.Enum = append(s.Enum, value.(string))
	}
	if inferred.Items != nil {
		s.Items = new(plain(inferred.Items))
	}
	for name, property := range inferred.Properties {
		if s.Properties == nil {
			s.Properties = fields{}
		}
		s.Properties[name] = plain(property)
	}
	return s
}
