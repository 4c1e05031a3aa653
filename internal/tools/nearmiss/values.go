package nearmiss

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Unquote is the JSON that a string holds. Any other value stays as it is.
func Unquote(value json.RawMessage) json.RawMessage {
	var inner string
	if json.Unmarshal(value, &inner) == nil && json.Valid([]byte(inner)) {
		return json.RawMessage(strings.TrimSpace(inner))
	}
	return value
}

// Integer reads 60, 60.0 or "60".
func Integer(value json.RawMessage) (_ int64, ok bool) {
	written := string(Unquote(value))
	if exact, err := strconv.ParseInt(written, 10, 64); err == nil {
		return exact, true
	}
	const largestExact = 1 << 53
	number, err := strconv.ParseFloat(written, 64)
	return int64(number), err == nil && number == math.Trunc(number) && math.Abs(number) <= largestExact
}

// Boolean reads true, "True" or 1.
func Boolean(value json.RawMessage) (_, ok bool) {
	truth, err := strconv.ParseBool(strings.Trim(string(value), `"`))
	return truth, err == nil
}

// List reads a list, or a string that holds one. An object alone is a list of one.
func List(value json.RawMessage) (list []json.RawMessage, ok bool) {
	value = Unquote(value)
	if bytes.HasPrefix(value, []byte("{")) {
		return []json.RawMessage{value}, true
	}
	return list, json.Unmarshal(value, &list) == nil
}

// Move gives an argument another name. It fails if that has a different value already.
func (a Arguments) Move(from, to string) error {
	value := a[from]
	delete(a, from)
	if other, taken := a[to]; taken && !bytes.Equal(other, value) {
		return wire.Invalidf("%q and %q are the same argument, and their values differ: give only %[2]q",
			text.OneLine(from, 40), to)
	}
	a[to] = value
	return nil
}

// names lists the other names of each argument, with spaces between them.
type names map[string]string

func (a Arguments) rename(known names) error {
	for _, given := range slices.Sorted(maps.Keys(a)) {
		for own, others := range known {
			isIt := func(name string) bool { return Fold(name) == Fold(given) }
			if isIt(own) || slices.ContainsFunc(strings.Fields(others), isIt) {
				if err := a.Move(given, own); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// eachIn changes the objects of a list. What is no such list is left for the schema to refuse.
func (a Arguments) eachIn(name string, change func(Arguments) error) error {
	list, ok := List(a[name])
	for i, item := range list {
		var members Arguments
		if members.Parse(string(item)) == nil {
			if err := change(members); err != nil {
				return err
			}
			list[i] = members.JSON()
		}
	}
	if ok {
		a[name] = encode(list)
	}
	return nil
}

func (a Arguments) drop(names ...string) {
	for _, name := range names {
		delete(a, name)
	}
}

// text is empty unless the argument is a string.
func (a Arguments) text(name string) (value string) {
	_ = json.Unmarshal(a[name], &value)
	return value
}

// takeBoolean removes an argument that is true or false. One that is neither stays, and is refused by its name.
func (a Arguments) takeBoolean(name string) bool {
	truth, ok := Boolean(a[name])
	if ok {
		delete(a, name)
	}
	return truth
}

// set gives an argument a value, unless it has another.
func (a Arguments) set(name string, value json.RawMessage, because string) error {
	a[because] = value
	return a.Move(because, name)
}
