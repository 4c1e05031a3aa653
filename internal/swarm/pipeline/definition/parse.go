package definition

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/jq"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire/rule"
)

// keys has a decoder for each key that a mapping may have.
type keys map[Key]decoder

// setByFlags has the keys that people try, and that only whoever starts a pipeline may set.
var setByFlags = map[string]string{
	"permission": "--permission", "permissions": "--permission", "allow": "--allow", "budget": "--budget",
	"pool": "--pool", "limit": "--limit", "out": "--out", "id": "--id",
}

// decode returns the line of each key.
func (known keys) decode(mapping *yaml.Node) (map[Key]int, error) {
	pairs, err := pairsOf(mapping)
	lines := map[Key]int{}
	for _, each := range pairs {
		key := Key(each.key.Value)
		if known[key] == nil {
			return nil, known.errUnknown(each.key)
		}
		lines[key] = each.key.Line
		if err := known[key](each.value); err != nil {
			return nil, errorInKey(key, each.key.Line, err)
		}
	}
	return lines, err
}

// errorInKey puts a fault at the line of a key, unless it has a more exact line already.
func errorInKey(key Key, line int, fault error) error {
	if _, hasLine := errors.AsType[lineError](fault); hasLine {
		return fault
	}
	return lineError{line, fmt.Errorf("%s: %w", key, fault)}
}

func (known keys) errUnknown(key *yaml.Node) error {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(known)) {
		names = append(names, string(name))
	}
	name := text.OneLine(key.Value, 60)
	if flag, isFlag := setByFlags[name]; isFlag {
		return errorAt(key, "a file cannot set %s: whoever starts it does, with %s", name, flag)
	}
	if nearest := text.Nearest(name, names); nearest != "" {
		return errorAt(key, "there is no key %q: did you mean %s?", name, nearest)
	}
	return errorAt(key, "there is no key %q here: use %s", name, strings.Join(names, ", "))
}

func (l *loader) parse(content string) error {
	top, err := parseYAML(content)
	if err == nil {
		err = l.parseTop(top)
	}
	if fault, hasLine := errors.AsType[lineError](err); hasLine {
		return l.ErrorAt(fault.line, fault.error)
	}
	return err
}

func (l *loader) topKeys(source **yaml.Node) keys {
	return keys{
		"$schema": decodeText(new("")), "description": decodeText(&l.Description), "stages": l.decodeStages,
		"items": func(value *yaml.Node) error {
			*source = value // They are read for the first stage's template, which may come later.
			return nil
		},
	}
}

func (l *loader) parseTop(top *yaml.Node) error {
	var source *yaml.Node
	lines, err := l.topKeys(&source).decode(top)
	switch {
	case err != nil:
		return err
	case source == nil:
		return errorAt(top, `there are no items: give a file, a list, or {command: "…"}`)
	case len(l.Stages) == 0:
		return errorAt(top, "there are no stages: list some, each with a name and a template")
	}
	l.Description = cmp.Or(l.Description, l.File)
	if err := l.decodeItems(source); err != nil {
		return errorInKey("items", lines["items"], err)
	}
	return l.checkColumns()
}

func (l *loader) decodeItems(value *yaml.Node) (err error) {
	var content string
	name := ".json"
	switch value.Kind {
	case yaml.MappingNode:
		lines, err := keys{"command": decodeCommand(&l.Command)}.decode(value)
		if l.CommandLine = lines["command"]; err == nil && l.Command == "" {
			return errors.New("there is no command")
		}
		return err
	case yaml.SequenceNode:
		content, err = toJSON(value, asWritten)
	default:
		if err := decodeText(&name)(value); err != nil {
			return err
		}
		source, openErr := l.openNamed(name)
		if openErr != nil {
			return openErr
		}
		content, err = source.Items()
	}
	if err != nil {
		return err
	}
	if l.Items, err = l.ParseItems(name, content); err != nil && value.Kind == yaml.ScalarNode {
		return fmt.Errorf("in %s, %w", name, err)
	}
	return err
}

func (l *loader) decodeStages(list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode || len(list.Content) > maxStages {
		return fmt.Errorf(`it must be a list of up to %d, each of which begins with "- name:"`, maxStages)
	}
	for _, node := range list.Content {
		var stage Stage
		lines, err := l.stageKeys(&stage).decode(resolve(node))
		if err != nil {
			return err
		}
		if stage.Name == "" || stage.Template == "" {
			return errorAt(node, "a stage needs a name and a template")
		}
		stage.Lines = lines
		if err := l.checkStage(stage); err != nil {
			return err
		}
		l.Stages = append(l.Stages, stage)
	}
	return nil
}

func (l *loader) stageKeys(s *Stage) keys {
	return keys{
		KeyName: decodeText(&s.Name), KeyType: decodeText(&s.Type), KeyTemplate: decodeText(&s.Template),
		"schema": l.decodeSchema(&s.Schema), "select": decodeExpression(&s.Select),
		"votes": decodeCount(&s.Votes, maxVotes), "vote_on": decodeExpression(&s.VoteOn), "gather": s.decodeGather,
		"max_items": decodeCount(&s.MaxItems, config.MaxItems),
		KeyVerify:   decodeCommand(&s.Verify), KeySetup: decodeCommand(&s.Setup), KeyCopy: decodeTexts(&s.Copy),
		KeyWorktree: decodeSwitch(&s.Worktree), KeyModel: decodeText(&s.Model), "timeout": s.decodeTimeout,
		"concurrency": decodeCount(&s.Concurrency, config.MaxConcurrency),
	}
}

func (s *Stage) decodeGather(value *yaml.Node) error {
	if decodeSwitch(&s.Gather)(value) == nil {
		return nil
	}
	s.Gather = true
	if decodeText(&s.GroupBy)(value) != nil {
		return errors.New("it must be true, or the name of a column")
	}
	return nil
}

func (s *Stage) decodeTimeout(value *yaml.Node) (err error) {
	if s.Timeout, err = config.ParseDuration(value.Value); err == nil && s.Timeout == 0 {
		return errors.New("it must be above zero, such as 10m")
	}
	return err
}

func decodeExpression(into *string) decoder {
	return func(value *yaml.Node) error {
		if err := decodeText(into)(value); err != nil {
			return err
		}
		_, err := jq.ParseSteady(*into)
		return err
	}
}

func decodeCommand(into *string) decoder {
	return func(value *yaml.Node) error {
		if err := decodeText(into)(value); err != nil {
			return err
		}
		if _, err := rule.Parse(*into); err != nil {
			return fmt.Errorf("the command is not valid: %w", err)
		}
		return nil
	}
}

// decodeSchema leaves out the schema's spaces, so that a change in its layout is no amendment.
func (l *loader) decodeSchema(into *string) decoder {
	return func(value *yaml.Node) error {
		written, err := l.readSchema(value)
		if err != nil {
			return err
		}
		if _, err := answer.Compile([]byte(written)); err != nil {
			return err
		}
		if err := answer.FindSlip([]byte(written)); err != nil {
			return err
		}
		var compact bytes.Buffer
		err = json.Compact(&compact, []byte(written))
		*into = compact.String()
		return err
	}
}

func (l *loader) readSchema(value *yaml.Node) (string, error) {
	if value.Kind != yaml.ScalarNode {
		return toJSON(value, asTyped)
	}
	var written string
	if err := decodeText(&written)(value); err != nil || written[0] == '{' {
		return written, err
	}
	source, err := l.openNamed(written)
	if err != nil {
		return "", err
	}
	return source.Text(1 << 20)
}
