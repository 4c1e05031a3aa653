package items

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Object is a JSON object whose members keep their order.
type Object []Member

// Member is a name, and a value as JSON.
type Member struct {
	Name  string
	Value json.RawMessage
}

func encode[T string | int](value T) json.RawMessage { return json.RawMessage(text.JSON(value, "")) }

// With adds a text.
func (o Object) With(name, value string) Object { return append(o, Member{name, encode(value)}) }

func (o Object) String() string {
	members := make([]string, len(o))
	for i, member := range o {
		members[i] = string(encode(member.Name)) + ":" + string(member.Value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// ObjectOf reads valid JSON. Anything but an object has no members.
func ObjectOf(value json.RawMessage) Object { return slices.Collect(members(string(value))) }

func members(value string) iter.Seq[Member] {
	return func(yield func(Member) bool) {
		decoder := json.NewDecoder(strings.NewReader(value))
		if opening, _ := decoder.Token(); opening != json.Delim('{') {
			return
		}
		for decoder.More() {
			name, _ := decoder.Token()
			member := Member{Name: fmt.Sprint(name)}
			if decoder.Decode(&member.Value) != nil || !yield(member) {
				return
			}
		}
	}
}

// Cell is a string's own text, nothing for null, and any other value as JSON.
func Cell(value json.RawMessage) string {
	var cell string
	if json.Unmarshal(value, &cell) == nil {
		return cell
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value)
	return compact.String()
}

func parseJSON(content string, template Template) (List, error) {
	all, err := values(content)
	if err != nil {
		return List{}, err
	}
	c := collector{unit: "item"}
	// Objects that are mixed with other values can only be whole items, unless the template asks for columns.
	isObject := func(value string) bool { return value[0] == '{' }
	mixed := slices.ContainsFunc(all, func(value string) bool { return !isObject(value) })
	if slices.ContainsFunc(all, isObject) && (template.WantsColumns() || !mixed) {
		return c.addObjects(all, template)
	}
	for i, value := range all {
		if err := c.addItem(i+1, Cell([]byte(value))); err != nil {
			return List{}, err
		}
	}
	return c.List, nil
}

// key tells a column by its name and, where one object has two such names, by which of them it is.
type key struct {
	name       string
	occurrence int
}

// keyed yields an object's members with their keys.
func keyed(object string) iter.Seq2[key, Member] {
	return func(yield func(key, Member) bool) {
		seen := map[string]int{}
		for member := range members(object) {
			name := normal(member.Name)
			seen[name]++
			if !yield(key{name, seen[name]}, member) {
				return
			}
		}
	}
}

func (c *collector) addObjects(all []string, template Template) (List, error) {
	index := map[key]int{}
	for i, object := range all {
		for key, member := range keyed(object) {
			if _, known := index[key]; !known {
				index[key], c.Columns = len(c.Columns), append(c.Columns, member.Name)
			}
			if len(c.Columns) > maxColumns || len(c.Columns)*len(all) > maxCells {
				return List{}, errTooWide(c.unit, i+1)
			}
		}
	}
	bound, err := template.Bind(c.Columns)
	for i := 0; err == nil && i < len(all); i++ {
		row := make([]string, len(c.Columns))
		present := make([]bool, len(c.Columns))
		for key, member := range keyed(all[i]) {
			row[index[key]] = strings.TrimSpace(Cell(member.Value))
			present[index[key]] = true
		}
		for _, column := range bound.slots {
			if column != wholeRow && !present[column] {
				return List{}, wire.Invalidf("item %d has no %q, which the template uses", i+1, c.Columns[column])
			}
		}
		err = c.addRow(i+1, row, bound)
	}
	return c.List, err
}
