package definition

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skep/skep/internal/sys/text"
)

// lineError is a fault in a line of the file.
type lineError struct {
	line int
	error
}

func (e lineError) Unwrap() error { return e.error }

func errorAt(node *yaml.Node, format string, args ...any) error {
	return lineError{node.Line, fmt.Errorf(format, args...)}
}

var syntaxPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// parseYAML returns the top of the file's one document.
func parseYAML(content string) (*yaml.Node, error) {
	documents, err := decodeAll(content)
	switch {
	case err != nil:
		line, problem := locate(content, err)
		return nil, lineError{line, fmt.Errorf("that is not YAML (%s). Indent with spaces, and put a text in "+
			"single quotes if it has a colon or begins with a brace", text.OneLine(problem, 200))}
	case len(documents) == 0:
		return nil, lineError{1, errors.New("the file is empty: give it items and stages")}
	case len(documents) > 1:
		return nil, errorAt(documents[1], "a second document begins here: give each pipeline a file of its own")
	}
	top := documents[0].Content[0]
	return top, checkSize(top, new(maxNodes), 0)
}

// decodeAll leaves out the documents that are empty.
func decodeAll(content string) (documents []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if document.Content[0].ShortTag() != nullTag {
			documents = append(documents, &document)
		}
	}
}

// locate finds the first line up to which a file has a syntax error. The parser names only the start of the block that
// the error is in, which may be the whole list of stages.
func locate(content string, err error) (line int, problem string) {
	lines := strings.SplitAfter(content, "\n")
	last := sort.Search(len(lines)-1, func(last int) bool {
		_, early := decodeAll(strings.Join(lines[:last+1], ""))
		return early != nil && early.Error() == err.Error()
	})
	return last + 1, syntaxPrefix.ReplaceAllString(err.Error(), "")
}

const (
	maxNodes = 1_000_000
	maxDepth = 100
	nullTag  = "!!null"
)

// checkSize follows the aliases, which can make a small file endless. So nothing after it needs a limit of its own.
func checkSize(node *yaml.Node, budget *int, depth int) error {
	const bytesInNode = 16
	*budget -= 1 + len(resolve(node).Value)/bytesInNode
	if *budget < 0 || depth > maxDepth {
		return errorAt(node, "with its aliases written out, the file has over %d values, or nests over %d deep: "+
			"put the bulk in files of their own", maxNodes, maxDepth)
	}
	for _, child := range resolve(node).Content {
		if err := checkSize(child, budget, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

type pair struct{ key, value *yaml.Node }

// pairsOf lists the keys of a mapping, with those that it merges in by "<<".
func pairsOf(mapping *yaml.Node) (pairs []pair, _ error) {
	if mapping.Kind != yaml.MappingNode {
		return nil, errorAt(mapping, "keys with values are wanted here")
	}
	var merged []*yaml.Node
	lines := map[string]int{}
	for both := range slices.Chunk(mapping.Content, 2) {
		key, value := resolve(both[0]), resolve(both[1])
		switch earlier, isRepeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return nil, errorAt(key, "a text that begins with a brace must be in quotes")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case isRepeated:
			return nil, errorAt(key, "%s is in line %d too: keep one", text.OneLine(key.Value, 60), earlier)
		default:
			pairs, lines[key.Value] = append(pairs, pair{key, value}), key.Line
		}
	}
	for _, other := range merged {
		inherited, err := pairsOf(resolve(other))
		if err != nil {
			return nil, err
		}
		for _, each := range inherited {
			if _, isOverridden := lines[each.key.Value]; !isOverridden {
				pairs, lines[each.key.Value] = append(pairs, each), each.key.Line
			}
		}
	}
	return pairs, nil
}

// toJSON writes a node as JSON, with its keys in order. scalar writes each single value.
func toJSON(node *yaml.Node, scalar func(*yaml.Node) string) (string, error) {
	var parts []string
	switch node = resolve(node); node.Kind {
	case yaml.ScalarNode:
		return scalar(node), nil
	case yaml.SequenceNode:
		for _, child := range node.Content {
			part, err := toJSON(child, scalar)
			if err != nil {
				return "", err
			}
			parts = append(parts, part)
		}
		return "[" + strings.Join(parts, ",") + "]", nil
	}
	pairs, err := pairsOf(node)
	for _, each := range pairs {
		part, err := toJSON(each.value, scalar)
		if err != nil {
			return "", err
		}
		parts = append(parts, text.JSON(each.key.Value, "")+":"+part)
	}
	return "{" + strings.Join(parts, ",") + "}", err
}

// asWritten keeps an item such as 1.10 or 007 as it stands.
func asWritten(node *yaml.Node) string { return text.JSON(node.Value, "") }

// asTyped keeps numbers, truth values and null.
func asTyped(node *yaml.Node) string {
	switch written := strings.ToLower(node.Value); node.ShortTag() {
	case nullTag:
		return "null"
	case "!!bool", "!!int", "!!float":
		if json.Valid([]byte(written)) {
			return written
		}
	}
	return asWritten(node)
}

// A decoder sets something from the value of a key.
type decoder func(value *yaml.Node) error

// cutByComment matches what is left of a text such as "Fix issue #{{number}}".
var cutByComment = regexp.MustCompile(`^#(\{\{|\d)`)

func decodeText(into *string) decoder {
	return func(value *yaml.Node) error {
		if value.Kind != yaml.ScalarNode {
			return errors.New("it must be a text: put one that begins with a brace or a bracket in single quotes")
		}
		if isPlain := value.Style == 0; isPlain && cutByComment.MatchString(value.LineComment) {
			return errors.New("a # after a space begins a comment, which would cut the text short: put it all in single quotes")
		}
		if *into = strings.TrimSpace(value.Value); *into == "" || value.ShortTag() == nullTag {
			return errors.New("it is empty: fill it in, or leave it out")
		}
		return nil
	}
}

func decodeTexts(into *[]string) decoder {
	return func(value *yaml.Node) (err error) {
		nodes := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			nodes = value.Content
		}
		*into = make([]string, len(nodes))
		for i := 0; i < len(nodes) && err == nil; i++ {
			err = decodeText(&(*into)[i])(resolve(nodes[i]))
		}
		return err
	}
}

func decodeCount(into *int, most int) decoder {
	return func(value *yaml.Node) (err error) {
		if *into, err = strconv.Atoi(value.Value); err != nil || *into < 1 || *into > most {
			return fmt.Errorf("it must be a whole number from 1 to %d", most)
		}
		return nil
	}
}

func decodeSwitch(into *bool) decoder {
	return func(value *yaml.Node) error {
		if value.ShortTag() == nullTag || value.Decode(into) != nil {
			return errors.New("it must be true or false")
		}
		return nil
	}
}
