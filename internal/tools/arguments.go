package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools/nearmiss"
	"github.com/skep/skep/internal/wire"
)

// decodeArguments reads a call's arguments. One that the tool lacks is refused, since ignoring it could do harm;
// only a description, which models add to anything, is let through.
func decodeArguments[A any](parameters schema, arguments string) (args A, err error) {
	raw, err := parameters.conformObject("", arguments)
	if err != nil {
		return args, err
	}
	err = json.Unmarshal(raw, &args)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return args, wire.Invalidf("the argument %q cannot be a JSON %s: it must be %s", mismatch.Field,
			text.OneLine(mismatch.Value, 40), parameters.at(mismatch.Field).form())
	}
	if err != nil {
		return args, wire.Invalidf("%w", err)
	}
	return args, nil
}

// conformObject gives an object's members the schema's spelling and types. place names the object, in an error.
func (s schema) conformObject(place, written string) (json.RawMessage, error) {
	var given nearmiss.Arguments
	if err := given.Parse(written); err != nil {
		return nil, err
	}
	own := slices.Sorted(maps.Keys(s.Properties))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(own, func(own string) bool { return nearmiss.Fold(own) == nearmiss.Fold(name) })
		if i < 0 && string(given[name]) == `""` {
			delete(given, name) // It says nothing.
		} else if i < 0 && name != "description" {
			return nil, wire.Invalidf("there is no argument %q%s: the arguments are %s", text.OneLine(name, 40), place,
				cmp.Or(strings.Join(slices.Sorted(maps.Keys(s.Properties.listed())), ", "), "none"))
		} else if i >= 0 {
			if err := given.Move(name, own[i]); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range own {
		var err error
		if given[name] != nil {
			given[name], err = s.Properties[name].conform(name, given[name])
		} else if slices.Contains(s.Required, name) {
			err = wire.Invalidf("the argument %q is missing%s", name, place)
		}
		if err != nil {
			return nil, err
		}
	}
	return given.JSON(), nil
}

// conform converts a value to the schema's type, if that loses nothing. Any other is left for the decoder to refuse.
func (s schema) conform(name string, value json.RawMessage) (json.RawMessage, error) {
	switch s.Type {
	case "integer":
		if number, ok := nearmiss.Integer(value); ok {
			return strconv.AppendInt(nil, number, 10), nil
		}
	case "boolean":
		if truth, ok := nearmiss.Boolean(value); ok {
			return strconv.AppendBool(nil, truth), nil
		}
	case "string":
		return s.conformString(value), nil
	case "object":
		if s.Properties != nil {
			return s.conformObject(" in "+name, string(value))
		}
	case "array":
		return s.conformList(name, value)
	}
	return value, nil
}

func (s schema) conformString(value json.RawMessage) json.RawMessage {
	if bytes.ContainsAny(value[:1], "-0123456789") {
		return strconv.AppendQuote(nil, string(value))
	}
	for _, choice := range s.Enum {
		if nearmiss.Fold(strconv.Quote(choice)) == nearmiss.Fold(string(value)) {
			return strconv.AppendQuote(nil, choice)
		}
	}
	return value
}

func (s schema) conformList(name string, value json.RawMessage) (json.RawMessage, error) {
	list, ok := nearmiss.List(value)
	if unquoted := nearmiss.Unquote(value); s.Items.Type != "object" && unquoted[0] == '{' {
		return unquoted, nil // Some lists may be objects instead.
	} else if !ok {
		return value, nil
	}
	for i, item := range list {
		var err error
		list[i], err = s.Items.conform(fmt.Sprintf("%s[%d]", name, i), item)
		if err != nil {
			return nil, err
		}
	}
	return json.RawMessage(text.JSON(list, "")), nil
}

// at is the schema of a member, named as in "edits.old_string".
func (s schema) at(path string) schema {
	for name := range strings.SplitSeq(path, ".") {
		if member, found := cmp.Or(s.Items, &s).Properties[name]; found {
			s = member
		}
	}
	return s
}

func (s schema) form() string {
	switch s.Type {
	case "integer":
		return "a whole number"
	case "boolean":
		return "true or false"
	case "array":
		return "a list, in which each item is " + s.Items.form()
	case "object":
		return "an object"
	}
	return "a string"
}

// millis is a length of time as the model gives it.
type millis int64

// longestDuration keeps a huge number from overflowing into a short or negative time.
const longestDuration = 365 * 24 * time.Hour

func (m millis) duration() time.Duration {
	return time.Duration(max(min(int64(m), longestDuration.Milliseconds()), -1)) * time.Millisecond
}

func notNegative[N ~int | ~int64](name string, value N) error {
	if value < 0 {
		return wire.Invalidf("%s cannot be negative", name)
	}
	return nil
}
