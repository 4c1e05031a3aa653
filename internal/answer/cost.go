package answer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// inPlace has the keywords whose schemas apply to the same value as the schema that holds them.
var inPlace = regexp.MustCompile(`^(/(not|if|then|else|(allOf|anyOf|oneOf|dependentSchemas|dependencies)/[^/]+))*$`)

// checkReferences refuses a schema that refers to itself without going into the value. Validating
// against that would overflow the stack, which ends the whole engine.
func checkReferences(schema json.RawMessage) error {
	targets := map[string]string{} // by the pointer of the schema that refers
	if err := collect(schema, "", targets); err != nil {
		return err
	}
	const entered, cleared = 1, 2
	state := map[string]int{}
	var loops func(at string) bool
	loops = func(at string) bool {
		if state[at] != 0 {
			return state[at] == entered
		}
		state[at] = entered
		for holder, target := range targets {
			if rest, under := strings.CutPrefix(holder, at); under && inPlace.MatchString(rest) && loops(target) {
				return true
			}
		}
		state[at] = cleared
		return false
	}
	for _, target := range targets {
		if loops(target) {
			return fmt.Errorf("#%s refers to itself without end", target)
		}
	}
	return nil
}

var escapePointer = strings.NewReplacer("~", "~0", "/", "~1")

const maxPointerBytes = 2000

func collect(value json.RawMessage, pointer string, targets map[string]string) error {
	if len(pointer) > maxPointerBytes {
		return errors.New("it nests too deeply")
	}
	members := map[string]json.RawMessage{}
	var elements []json.RawMessage
	if json.Unmarshal(value, &members) != nil && json.Unmarshal(value, &elements) == nil {
		for i, element := range elements {
			members[strconv.Itoa(i)] = element
		}
	}
	for name, member := range members {
		var written string
		if json.Unmarshal(member, &written) != nil {
			if err := collect(member, pointer+"/"+escapePointer.Replace(name), targets); err != nil {
				return err
			}
		} else if target, _ := url.PathUnescape(written); name == "$ref" && (target == "#" || strings.HasPrefix(target, "#/")) {
			targets[pointer] = target[1:]
		} else if name == "$ref" || name == "$dynamicRef" || name == "$id" && pointer != "" {
			return fmt.Errorf(`%s is not supported here: use references such as "#/$defs/name"`, name)
		}
	}
	return nil
}
