package answer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/wire"
)

func TestAnswers(t *testing.T) {
	schema, err := answer.Compile([]byte(
		`{"type":"object","required":["n"],"properties":{"n":{"type":"integer"},"next":{"$ref":"#"}}}`))
	require.NoError(t, err)
	for _, good := range []string{` {"n": 1} `, "See [this]:\n```json\n{\"n\": 1}\n```\nDone.", `It is {"n": 1}.`,
		"<think>\n```json\n{\"n\": 2}\n```\n</think>\n{\"n\": 1}"} {
		assert.NoError(t, schema.Check(good))
		assert.JSONEq(t, `{"n":1}`, string(answer.Data(good)))
	}
	for bad, want := range map[string]string{
		"one": "not JSON", "": "not JSON", "{}": "required", `{"n":1,"next":{"n":"2"}}`: "integer",
	} {
		assert.ErrorContains(t, schema.Check(bad), want)
	}
}

func TestOnlyATagOutsideTheJSONEndsTheReasoning(t *testing.T) {
	const finding = `{"finding":"it keeps </think> tags"}`
	for said, want := range map[string]string{
		finding:                            finding,
		"It is " + finding + ".":           finding,
		"```json\n" + finding + "\n```":    finding,
		`<think>{"n":2}</think>` + finding: finding,
		`{"n":2}, or not</think>{"n":1}`:   `{"n":1}`,
		`<think>{"n":2}</think>I gave up.`: "",

		"<think>" + finding + "</think>I gave up.":       "",
		"<think>```json\n" + finding + "\n```</think>{}": "{}",
	} {
		assert.Equal(t, want, string(answer.Data(said)), said)
	}
}

func TestSchemasThatCannotBeUsed(t *testing.T) {
	for _, schema := range []string{
		`{`, `{"type":1}`, `{"$ref":"other.json"}`, `{"$ref":"#"}`, `{"pattern":"("}`,
		`{"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/b"}]},"b":{"not":{"$ref":"#/$defs/a"}}},"items":{"$ref":"#/$defs/a"}}`,
	} {
		_, err := answer.Compile([]byte(schema))
		assert.ErrorIs(t, err, wire.ErrInvalid, schema)
	}
}

// doubling is a schema of so many definitions, each of which holds a value to the next one twice.
func doubling(levels int, form string) []byte {
	defs := []string{fmt.Sprintf(`"d%d":{}`, levels)}
	for i := range levels {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		defs = append(defs, fmt.Sprintf(`"d%d":`+form, i, `{"allOf":[`+next+`,`+next+`]}`))
	}
	return []byte(`{"$ref":"#/$defs/d0","$defs":{` + strings.Join(defs, ",") + `}}`)
}

func TestASchemaIsBoundedInDepthAndCost(t *testing.T) {
	nested := func(levels int) []byte {
		return []byte(strings.Repeat(`{"not":`, levels-1) + "{}" + strings.Repeat("}", levels-1))
	}
	for want, schema := range map[string][]byte{
		"more than 10000 subschemas": doubling(40, "%s"), "more than 64 levels": nested(7000),
	} {
		_, err := answer.Compile(schema)
		assert.ErrorContains(t, err, want)
	}
	for _, schema := range [][]byte{doubling(8, "%s"), nested(answer.MaxSchemaDepth)} {
		_, err := answer.Compile(schema)
		assert.NoError(t, err)
	}
}

func TestAnAnswerThatWouldTakeForEverToCheckIsRefused(t *testing.T) {
	for form, wrap := range map[string][2]string{
		`{"items":%s}`: {"[", "]"}, `{"properties":{"a":%s}}`: {`{"a":`, "}"},
	} {
		schema, err := answer.Compile(doubling(40, form))
		require.NoError(t, err)
		nested := func(levels int) string {
			return strings.Repeat(wrap[0], levels) + "1" + strings.Repeat(wrap[1], levels)
		}
		assert.NoError(t, schema.Check(nested(5)))
		assert.ErrorContains(t, schema.Check(nested(40)), "more than 1000000 steps")
	}
}
