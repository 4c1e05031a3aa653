// Package answer holds an agent's answer to a JSON Schema.
package answer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// MaxSchemaBytes is far above any schema that a model could follow.
const MaxSchemaBytes = 64 << 10

// Schema is a JSON Schema that has been checked.
type Schema struct {
	resolved *jsonschema.Resolved
	outline  *node
}

// Compile checks a schema. What is wrong with it is wire.ErrInvalid.
func Compile(written []byte) (Schema, error) {
	if len(written) > MaxSchemaBytes {
		return Schema{}, wire.Invalidf("the schema is over %d KB: simplify it", MaxSchemaBytes>>10)
	}
	var (
		schema   jsonschema.Schema
		resolved *jsonschema.Resolved
		outline  *node
	)
	err := checkDepth(written)
	if err == nil {
		err = json.Unmarshal(written, &schema)
	}
	if misplaced, isMisplaced := errors.AsType[*json.UnmarshalTypeError](err); isMisplaced { // Its own words name Go's types.
		keyword := misplaced.Field[strings.LastIndex(misplaced.Field, ".")+1:]
		err = fmt.Errorf(`a JSON %s cannot stand in %s. Each subschema is an object, such as {"type": "string"}`,
			misplaced.Value, cmp.Or(keyword, "its place"))
	}
	if err == nil {
		schema.Schema = strings.Replace(schema.Schema, "https://json-schema.org/draft-07",
			"http://json-schema.org/draft-07", 1)
		resolved, err = schema.Resolve(nil)
	}
	if err == nil {
		outline, err = outlineOf(written)
	}
	if err != nil {
		return Schema{}, wire.Invalidf("the schema is not a JSON Schema that can be used: %s",
			text.OneLine(err.Error(), 300))
	}
	return Schema{resolved, outline}, nil
}

// Check says what is wrong with an answer.
func (s Schema) Check(answer string) error {
	data := Data(answer)
	if data == nil {
		return errors.New("it is not JSON")
	}
	var checked value
	if err := json.Unmarshal(data, &checked); err != nil {
		return err
	}
	if budget := maxSteps; !s.outline.fitsBudget(checked, &budget) {
		return fmt.Errorf("checking it could take more than %d steps: give a shorter answer that nests less deeply",
			maxSteps)
	}
	return s.resolved.Validate(checked)
}

var fenced = regexp.MustCompile("(?s)```(?:json)?\\s*\n(.*?)\n\\s*```")

// Data finds the JSON in an answer, which models often put in a fence or after a sentence. It is nil if there is none.
func Data(answer string) json.RawMessage {
	// A draft in the model's reasoning is no answer, but a tag inside the JSON is only text.
	// So the answer is the longest ending that has no tag outside its JSON.
	const tag = "</think>"
	pieces := strings.SplitAfter(answer, tag)
	for _, ending := range []string{answer, answer[len(pieces[0]):], pieces[len(pieces)-1]} {
		if found := findJSON(ending); bytes.Count(found, []byte(tag)) == strings.Count(ending, tag) {
			return found
		}
	}
	return nil
}

func findJSON(answer string) json.RawMessage {
	candidates := []string{answer}
	for _, block := range slices.Backward(fenced.FindAllStringSubmatch(answer, -1)) {
		candidates = append(candidates, block[1])
	}
	if from, to := strings.IndexAny(answer, "{["), strings.LastIndexAny(answer, "}]"); from >= 0 && to > from {
		candidates = append(candidates, answer[from:to+1])
	}
	for _, candidate := range candidates {
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(candidate)) == nil && compact.Len() > 0 {
			return compact.Bytes()
		}
	}
	return nil
}
