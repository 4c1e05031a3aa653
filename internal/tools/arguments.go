package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// decodeArguments reads a call's arguments. One that the tool lacks is refused, since ignoring it could do harm;
// only a description, which models add to anything, is let through.
func decodeArguments[A any](parameters schema, arguments string) (args A, err error) {
	raw := []byte(cmp.Or(strings.TrimSpace(arguments), "{}"))
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return args, wire.Invalidf("the arguments are not a JSON object: %s", text.OneLine(arguments, 200))
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := parameters.Properties[name]; !known && name != "description" {
			return args, wire.Invalidf("there is no argument %q: the arguments are %s", text.OneLine(name, 40),
				cmp.Or(strings.Join(slices.Sorted(maps.Keys(parameters.Properties)), ", "), "none"))
		}
	}
	for _, name := range parameters.Required {
		if given[name] == nil {
			return args, wire.Invalidf("the argument %q is missing", name)
		}
	}
	err = json.Unmarshal(raw, &args)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return args, wire.Invalidf("the argument %q cannot be a JSON %s: follow the tool's schema", mismatch.Field,
			text.OneLine(mismatch.Value, 40))
	}
	if err != nil {
		return args, wire.Invalidf("%w", err)
	}
	return args, nil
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
