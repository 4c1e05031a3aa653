package agenttype

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type frontMatter struct {
	Name        yaml.Node `yaml:"name"`
	Description string    `yaml:"description"`
	Tools       *names    `yaml:"tools"`
	Disallowed  names     `yaml:"disallowedTools"`
	Model       string    `yaml:"model"`
	Mode        string    `yaml:"permissionMode"`
}

// names is a list, or one line with commas.
type names []string

var (
	scope     = regexp.MustCompile(`\([^)]*\)`)
	separator = regexp.MustCompile(`[\s,]+`)
)

func (n *names) UnmarshalYAML(node *yaml.Node) (err error) {
	listed := []string{node.Value}
	if node.Kind != yaml.ScalarNode {
		err = node.Decode(&listed)
	}
	*n = separator.Split(scope.ReplaceAllString(strings.Join(listed, ","), ""), -1)
	return err
}

// claudeTools has skep's tools for each of Claude Code's. A name that is not here, nor skep's own, matches no tool.
var claudeTools = map[string][]string{
	"read": {"read_file"}, "write": {"write_file"}, "edit": {"edit_file"}, "multiedit": {"edit_file"}, "ls": {"glob"},
	"bash": {"bash", "task_output", "task_stop"}, "webfetch": {"fetch_url"}, "todowrite": {"todo"},
}

func (n names) mapped() (tools []string) {
	for _, name := range n {
		if own, known := claudeTools[strings.ToLower(name)]; known {
			tools = append(tools, own...)
		} else if name != "" {
			tools = append(tools, strings.ToLower(name))
		}
	}
	return tools
}

var (
	// Claude Code's aliases mean nothing to any provider.
	claudeAlias = regexp.MustCompile(`^(?i:inherit|default|best|fable|opus|opusplan|sonnet|haiku)(\[1m\])?$`)
	readers     = []string{"read_file", "glob", "grep", "todo", "fetch_url", "skill", "websearch", "notebookread"}
)

func parseFile(path string) (Type, error) {
	content, err := source.Read(source.Anywhere, path)
	if err != nil {
		return Type{}, err
	}
	front, body, err := source.ParseFrontMatter[frontMatter](content)
	if err != nil {
		return Type{}, err
	}
	return front.define(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), body)
}

func (f frontMatter) define(fileName, body string) (Type, error) {
	defined := Type{
		Name: Normal(cmp.Or(f.Name.Value, fileName)), Description: text.OneLine(f.Description, 500),
		Base:         skeptype.TypeCoder,
		Instructions: cmp.Or(body, f.Description), Tools: wire.Toolset{Except: f.Disallowed.mapped()},
	}
	switch line := max(f.Name.Line, 1); {
	case wire.CheckName(string(defined.Name)) != nil:
		return defined, fmt.Errorf("line %d: the name must be up to 64 letters, digits, - and _", line)
	case defined.Name == skeptype.TypeLead || slices.Contains(builtIn, defined.Name):
		return defined, fmt.Errorf("line %d: %s is built in: choose another name", line, defined.Name)
	case defined.Instructions == "":
		return defined, errors.New("line 1: it has neither a description nor instructions")
	}
	if !claudeAlias.MatchString(f.Model) {
		defined.Model = strings.TrimSuffix(f.Model, "[1m]")
	}
	if f.Mode == "plan" { // Any other mode would grant something, which no file may.
		defined.Base = skeptype.TypePlan
	}
	if f.Tools != nil {
		defined.Tools.Limited, defined.Tools.Only = true, f.Tools.mapped()
		if !slices.ContainsFunc(defined.Tools.Only, func(tool string) bool { return !slices.Contains(readers, tool) }) {
			defined.Base = skeptype.TypeExplore
		}
	}
	return defined, nil
}
