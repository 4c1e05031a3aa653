package agenttype

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const maxFileBytes = 256 << 10

type frontMatter struct {
	Name        yaml.Node `yaml:"name"`
	Description string    `yaml:"description"`
	Tools       *names    `yaml:"tools"`
	Disallowed  names     `yaml:"disallowedTools"`
	Model       string    `yaml:"model"`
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
	layout = regexp.MustCompile(`(?s)\A(\s*---[ \t]*\n(?:.*?\n)??)---[ \t]*(?:\n(.*))?\z`)
	// Claude Code writes a description on one line with no quotes, whatever colons it has.
	bareDescription = regexp.MustCompile(`(?m)^description:[ \t]+[^"'|>\s].*(: | #).*$`)
	// Claude Code's names for models mean nothing to other providers.
	claudeModels = []string{"inherit", "sonnet", "opus", "haiku"}
	readers      = []string{"read_file", "glob", "grep", "todo", "fetch_url", "websearch", "notebookread"}
)

func parseFile(path string) (Type, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return Type{}, fmt.Errorf("it must be a plain file of up to %d KB", maxFileBytes>>10)
	}
	file, err := os.Open(path)
	if err != nil {
		return Type{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(text.Reader(file))
	parts := layout.FindStringSubmatch(strings.ReplaceAll(string(content), "\r\n", "\n"))
	if err != nil || parts == nil {
		return Type{}, cmp.Or(err, errors.New("line 1: it must start with front matter, between two lines of ---"))
	}
	quoted := bareDescription.ReplaceAllStringFunc(parts[1], func(line string) string {
		return "description: " + strconv.Quote(strings.TrimSpace(strings.TrimPrefix(line, "description:")))
	})
	var front frontMatter
	if err := yaml.Unmarshal([]byte(quoted), &front); err != nil {
		return Type{}, errors.New(text.OneLine(strings.TrimPrefix(err.Error(), "yaml: "), 200))
	}
	return front.define(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), strings.TrimSpace(parts[2]))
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
	if !slices.Contains(claudeModels, strings.ToLower(f.Model)) {
		defined.Model = f.Model
	}
	if f.Tools != nil {
		defined.Tools.Limited, defined.Tools.Only = true, f.Tools.mapped()
		if !slices.ContainsFunc(defined.Tools.Only, func(tool string) bool { return !slices.Contains(readers, tool) }) {
			defined.Base = skeptype.TypeExplore
		}
	}
	return defined, nil
}
