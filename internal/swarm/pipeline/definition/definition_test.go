package definition

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/wire"
)

func anyFile(string) error { return nil }

// load reads a file that has two others beside it.
func load(t *testing.T, content string) (Pipeline, error) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"p.yaml": content, "rows.csv": "Package,Owner\nlib,core\n", "schema.json": `{ "type": "object" }`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return Load(filepath.Join(dir, "p.yaml"), anyFile)
}

const whole = `items: rows.csv
stages:
  - name: find
    type: explore
    template: |
      List the faults in {{package}}.
      Be brief.
    schema: schema.json
    timeout: 10m
  - name: confirm
    select: '.data.findings[] | select(.severity != "low")'
    template: Is this fault real? {{title}}
    schema: {type: object, required: [real], minProperties: 1, additionalProperties: true}
    votes: 3
    vote_on: .data.real
    worktree: yes
    copy: .env
  - name: report
    select: .fields
    gather: owner
    template: Write to {{owner}} of {{items}}
`

func TestAFileIsReadWithThoseBesideIt(t *testing.T) {
	p, err := load(t, whole)
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"lib", "core"}}, p.Items.Rows)
	assert.Equal(t, 15, p.Stages[1].Line("vote_on"))
	for i := range p.Stages {
		p.Stages[i].Lines = nil
	}
	assert.Equal(t, []Stage{
		{
			Name: "find", Type: "explore", Template: "List the faults in {{package}}.\nBe brief.",
			Schema: `{"type":"object"}`, Timeout: 10 * time.Minute,
		},
		{
			Name: "confirm", Select: `.data.findings[] | select(.severity != "low")`, Template: "Is this fault real? {{title}}",
			Schema: `{"type":"object","required":["real"],"minProperties":1,"additionalProperties":true}`,
			Votes:  3, VoteOn: ".data.real", Worktree: true, Copy: []string{".env"},
		},
		{Name: "report", Select: ".fields", Gather: true, GroupBy: "owner", Template: "Write to {{owner}} of {{items}}"},
	}, p.Stages)
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	clean, err := load(t, whole)
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"a byte order mark": "\uFEFF" + whole, "CRLF": strings.ReplaceAll(whole, "\n", "\r\n"), "UTF-16": wide,
		"no last line feed": strings.TrimSpace(whole), "an empty document after it": whole + "---\n",
	} {
		saved, err := load(t, content)
		require.NoError(t, err, name)
		assert.Equal(t, clean, saved, name)
	}
}

func TestListedItemsStayAsTheyAreWritten(t *testing.T) {
	p, err := load(t, "items: [1.10, 007, no, 2026-01-02, ~]\nstages: [{name: a, template: 'do {{item}}'}]")
	require.NoError(t, err)
	assert.Equal(t, []string{"1.10", "007", "no", "2026-01-02", "~"}, p.Items.Items)

	p, err = load(t, `{"items": [{"b": 1, "a": "x"}], "stages": [{"name": "a", "template": "{{a}}"}]}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"b", "a"}, p.Items.Columns)
}

func TestAStageCanMergeAnotherIn(t *testing.T) {
	p, err := load(t, "items: [a]\nstages:\n- &first {name: a, type: explore, template: 'do {{item}}'}\n- {<<: *first, name: b}")
	require.NoError(t, err)
	assert.Equal(t, "b explore", p.Stages[1].Name+" "+p.Stages[1].Type)
}

func TestEachFaultNamesItsLine(t *testing.T) {
	const first = "items: rows.csv\nstages:\n- name: a\n  template: do {{package}}\n" // The next line is the fifth.
	const second = first + "- name: b\n"
	laughs := "items:\n- &l0 [a, a, a, a, a, a, a, a, a, a]\n"
	for i := range 9 {
		laughs += fmt.Sprintf("- &l%d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), 10))
	}
	for content, want := range map[string]string{
		"":           "line 1: the file is empty",
		"- a":        "line 1: keys with values are wanted",
		"items: [a]": "line 1: there are no stages",
		"stages: [{name: a, template: '{{item}}'}]":              "line 1: there are no items",
		first + "\ttype: plan":                                   "line 5: that is not YAML",
		second + " type: plan\n  model: m":                       "line 6: that is not YAML",
		second + "  template: 'do\n  model: m\n":                 "line 6: that is not YAML",
		second + "  template: Real: {{x}}\n  model: m\n":         "line 6: that is not YAML",
		second + "  template: *gone\n  model: m\n":               "line 6: that is not YAML (unknown anchor",
		first + "---\nitems: [a]":                                "line 5: a second document",
		first + "  templat: x":                                   `line 5: there is no key "templat": did you mean template?`,
		first + "  colour: x":                                    `line 5: there is no key "colour" here: use concurrency, copy,`,
		first + "  permission: yolo":                             "line 5: a file cannot set permission",
		first + "allow: [bash]":                                  "line 5: a file cannot set allow",
		first + "  name: b":                                      "line 5: name is in line 3 too",
		first + "  select: '.a |'":                               `line 5: select: ".a |" is no jq expression`,
		first + "  select: $ENV.x | y":                           "line 5: select: ",
		first + "  select:":                                      "line 5: select: it is empty",
		first + "  schema: gone.json":                            "line 5: schema: open ",
		first + "  schema: rows.csv":                             "line 5: schema: the schema is not a JSON Schema",
		first + "  schema: {type: 5}":                            "line 5: schema: the schema is not a JSON Schema",
		first + "  schema: {properties: {a: string}}":            "line 5: schema: the schema is not a JSON Schema that can be used: a JSON string cannot stand in properties",
		first + "  schema: {properties: {a: {type: [list]}}}":    `line 5: schema: at #/properties/a of the schema, there is no type "list"`,
		first + "  schema: {type: object, requires: [a]}":        `there is no keyword "requires": did you mean required?`,
		first + "  schema: {risk: string}":                       "for an object with risk, write {type: object, required: [risk]}",
		second + "  template: Fix {{owner}}'s issue #{{output}}": "line 6: template: a # after a space begins a comment",
		first + "  votes: 0":                                     "line 5: votes: it must be a whole number from 1 to 25",
		first + "  votes: 3":                                     "line 5: the votes are on .data, which needs a schema",
		first + "  vote_on: .output":                             "line 5: vote_on says what the votes are on",
		first + "  timeout: 10":                                  `line 5: timeout: "10" is not a length of time`,
		first + "  concurrency: 513":                             "line 5: concurrency: it must be a whole number from 1 to 512",
		first + "  verify: echo 'a":                              "line 5: verify: the command is not valid",
		first + "  setup: make":                                  "line 5: setup prepares each agent's worktree",
		first + "  worktree: maybe":                              "line 5: worktree: it must be true or false",
		first + "  gather: true":                                 "line 4: the template has no {{items}}",
		first + "- name: A\n  template: '{{item}}'":              "line 5: the stage in line 3 is named A too",
		first + "- name: session\n  template: '{{item}}'":        `line 5: "session" cannot name a stage`,
		first + "- name: a.b\n  template: '{{item}}'":            `line 5: "a.b" cannot name a stage`,
		second:                                                       "line 5: a stage needs a name and a template",
		second + "  template: {{output}}":                            "line 6: template: it must be a text: put one that begins with a brace",
		second + "  template: do it":                                 "line 6: the template has no {{item}}",
		second + "  template: do {{outptu}}":                         "line 6: the template has {{outptu}}, and the columns are: Package, Owner, output",
		second + "  template: '{{items}}'\n  gather: team":           "line 7: the stage gathers by team, and the columns are",
		second + "  template: '{{items}} {{owner}}'\n  gather: true": "line 6: the template has {{owner}}, and a gathering agent has only",
		strings.Replace(first, "package", "pakage", 1):               "line 1: items: in rows.csv, the template has {{pakage}}",
		strings.Replace(first, "rows.csv", "{comand: ls}", 1):        `line 1: there is no key "comand": did you mean command?`,
		"items: [a, a]\nstages: [{name: a, template: '{{item}}'}]":   "line 1: items: items 1 and 2 are the same item",
		"items: &a [*a]":                                             "line 1: with its aliases written out",
		laughs:                                                       "with its aliases written out",
	} {
		_, err := load(t, content)
		assert.ErrorIs(t, err, wire.ErrInvalid, content)
		assert.ErrorContains(t, err, want, content)
		assert.ErrorContains(t, err, "p.yaml, line ", content)
	}
}

func TestReadingDataWhereThereIsNoSchemaIsDoubted(t *testing.T) {
	p, err := load(t, whole)
	require.NoError(t, err)
	assert.Empty(t, p.Doubts())
	p.Stages[0].Schema = ""
	assert.Equal(t, []string{"In line 11 of p.yaml, select reads .data, which only a stage with a schema gives."}, p.Doubts())
}

func TestNoFileIsOpenedThatMayNotBeReadOrMayNeverEnd(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "p.yaml")
	require.NoError(t, os.WriteFile(path, []byte("items: sub/../pipe\nstages: [{name: a, template: '{{item}}'}]"), 0o600))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	_, err := Load(path, anyFile)
	assert.ErrorContains(t, err, "pipe is no plain file")

	errDenied := errors.New("denied")
	_, err = Load(path, func(asked string) error {
		if asked == filepath.Join(dir, "pipe") {
			return errDenied
		}
		return nil
	})
	assert.ErrorIs(t, err, errDenied)
}

const top = "../../../../"

func TestTheSchemaForEditorsHasEveryKeyAndTakesTheExamples(t *testing.T) {
	written, err := os.ReadFile(top + "docs/pipeline.schema.json")
	require.NoError(t, err)
	var outline jsonschema.Schema
	require.NoError(t, json.Unmarshal(written, &outline))
	sameKeys := func(known keys, described *jsonschema.Schema) {
		assert.Equal(t, fmt.Sprint(slices.Sorted(maps.Keys(known))), fmt.Sprint(slices.Sorted(maps.Keys(described.Properties))))
	}
	sameKeys(new(loader).topKeys(nil), &outline)
	sameKeys(new(loader).stageKeys(&Stage{}), outline.Defs["stage"])

	schema, err := answer.Compile(written)
	require.NoError(t, err)
	check := func(content string) error {
		node, err := parseYAML(content)
		require.NoError(t, err)
		encoded, err := toJSON(node, asTyped)
		require.NoError(t, err)
		return schema.Check(encoded)
	}
	examples, _ := filepath.Glob(top + "examples/*.yaml")
	require.Len(t, examples, 3)
	for _, path := range examples {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.NoError(t, check(string(content)), path)
		assert.Error(t, check(strings.Replace(string(content), "template:", "prompt:", 1)), path)
	}
}
