// Package nearmiss reads the calls of models that were trained on other agents' tools as calls of skep's own.
// None of it is told to the model, so it costs no tokens. It changes a call only where the meaning stays the same.
package nearmiss

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
)

// Fold is the same for names that differ only in case and punctuation, such as file_path and filePath.
// A flag stays as it is, since -c is not -C.
func Fold(name string) string {
	if strings.HasPrefix(name, "-") {
		return name
	}
	return text.FoldName(name)
}

// Translate gives a call the real name of its tool, and that tool's names for its arguments. A call of a tool that
// it does not know stays as it is. Even with an error, the name is the real one.
func Translate(call model.ToolCall) (model.ToolCall, error) {
	written := Fold(strings.TrimPrefix(call.Name, "functions."))
	known, found := toolsByName[written]
	if !found {
		return call, nil
	}
	call.Name = known.name
	c := translation{tool: known.name, written: written}
	if known.name == "apply_patch" && strings.HasPrefix(strings.TrimSpace(call.Arguments), edit.PatchStart) {
		c.Arguments = Arguments{"input": encode(call.Arguments)} // Codex's own tool takes plain text.
	} else if err := c.Parse(call.Arguments); err != nil {
		return call, err
	}
	err := c.rename(known.arguments)
	if err == nil && known.reshape != nil {
		err = known.reshape(&c)
	}
	c.drop(remarks...)
	call.Name, call.Arguments = c.tool, string(encode(c.Arguments))
	return call, err
}

// remarks are words for a person, which models add to any call.
var remarks = []string{"explanation", "justification", "reason", "instruction"}

// translation is a call on its way to skep's form.
type translation struct {
	Arguments
	tool    string
	written string // the folded name by which the model called it
}

// Arguments is those of a call, or the members of an object among them.
type Arguments map[string]json.RawMessage

// Parse reads arguments, which may be empty or encoded twice. It leaves out those that are null.
func (a *Arguments) Parse(written string) error {
	if json.Unmarshal(Unquote([]byte(cmp.Or(strings.TrimSpace(written), "{}"))), a) != nil {
		return wire.Invalidf("the arguments are not a JSON object: %s", text.OneLine(written, 200))
	}
	if *a == nil {
		*a = Arguments{}
	}
	for name, value := range *a {
		if string(value) == "null" {
			delete(*a, name)
		}
	}
	return nil
}

// JSON encodes the arguments.
func (a Arguments) JSON() json.RawMessage { return encode(a) }

func encode[T any](value T) json.RawMessage { return json.RawMessage(text.JSON(value, "")) }
