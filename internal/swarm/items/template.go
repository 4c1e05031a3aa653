package items

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Placeholder is where a template takes its whole item.
const (
	Placeholder = "{{" + itemName + "}}"
	itemName    = "item"
)

// Template is a prompt with placeholders. Braces around anything but a name, such as {{.Field}}, are text.
type Template string

var placeholder = regexp.MustCompile(`\{\{\s*([\pL\pN_][^{}\n]*?)\s*\}\}`)

// normal makes names match in any letter case and spacing.
func normal(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFKC.String(name)), func(r rune) bool {
		return unicode.IsSpace(r) || r == '_' || r == '-'
	}), "")
}

// Names lists those of the placeholders.
func (t Template) Names() (names []string) {
	for _, match := range placeholder.FindAllStringSubmatch(string(t), maxPlaceholders+1) {
		names = append(names, match[1])
	}
	return names
}

// Uses reports whether the template has a placeholder with a name.
func (t Template) Uses(name string) bool {
	return slices.ContainsFunc(t.Names(), func(used string) bool { return SameName(used, name) })
}

// SameName reports whether a placeholder would take two names for one.
func SameName(a, b string) bool { return normal(a) == normal(b) }

// WantsColumns reports whether the template has a placeholder beside {{item}}.
func (t Template) WantsColumns() bool {
	return slices.ContainsFunc(t.Names(), func(name string) bool { return normal(name) != itemName })
}

// fits reports whether the template names columns, and some cells have all their names.
func (t Template) fits(cells []string) bool {
	has := map[string]bool{}
	for _, cell := range cells {
		has[normal(cell)] = true
	}
	names := t.Names()
	return slices.ContainsFunc(names, func(name string) bool { return normal(name) != itemName }) &&
		!slices.ContainsFunc(names, func(name string) bool { return normal(name) != itemName && !has[normal(name)] })
}

// BoundTemplate is a template whose placeholders have been matched with columns.
type BoundTemplate struct {
	columns []string
	texts   []string // the texts around the slots
	slots   []int    // columns, or wholeRow
}

const (
	wholeRow        = -1
	maxPlaceholders = 1000
)

// Bind matches the placeholders with columns. With no columns, a row is one plain item.
func (t Template) Bind(columns []string) (BoundTemplate, error) {
	bound, from := BoundTemplate{columns: columns}, 0
	places := map[string][]int{}
	for i, column := range columns {
		places[normal(column)] = append(places[normal(column)], i)
	}
	found := placeholder.FindAllStringSubmatchIndex(string(t), maxPlaceholders+1)
	if len(found) > maxPlaceholders {
		return bound, wire.Invalidf("the template has over %d placeholders: put the bulk in a file, and name the file",
			maxPlaceholders)
	}
	for _, at := range found {
		name, slot := string(t[at[2]:at[3]]), wholeRow
		matches := places[normal(name)]
		if len(matches) > 0 {
			slot = matches[0]
		}
		switch {
		case len(matches) > 1:
			return bound, wire.Invalidf("two columns are named %q: rename one", name)
		case slot >= 0, normal(name) == itemName:
		case columns == nil:
			continue
		default:
			return bound, wire.Invalidf("the template has {{%s}}, and the columns are: %s", text.OneLine(name, 60),
				text.OneLine(strings.Join(columns, ", "), 400))
		}
		bound.texts = append(bound.texts, string(t[from:at[0]]))
		bound.slots = append(bound.slots, slot)
		from = at[1]
	}
	bound.texts = append(bound.texts, string(t[from:]))
	if len(bound.slots) == 0 {
		return bound, wire.Invalidf(
			"the template has no %s, nor a column's name in such braces: put it where each item belongs", Placeholder)
	}
	return bound, nil
}

func (b BoundTemplate) value(slot int, row []string) string {
	switch {
	case slot != wholeRow:
		return row[slot]
	case len(row) == 1:
		return row[0]
	}
	var object Object
	for i, column := range b.columns {
		object = object.With(column, row[i])
	}
	return object.String()
}

// used has each value that the prompt takes, once.
func (b BoundTemplate) used(row []string) (values []string) {
	for i, slot := range b.slots {
		if slices.Index(b.slots, slot) == i {
			values = append(values, b.value(slot, row))
		}
	}
	return values
}

// Label is the item that a row is known by: the cells that the template uses.
func (b BoundTemplate) Label(row []string) string {
	return strings.Join(slices.DeleteFunc(b.used(row), func(value string) bool {
		return strings.TrimSpace(value) == ""
	}), ", ")
}

// Prompt fills the template in. A row's own text is never expanded. It stops soon after passing most bytes.
func (b BoundTemplate) Prompt(row []string, most int) string {
	var prompt strings.Builder
	for i, slot := range b.slots {
		if prompt.Len() <= most {
			prompt.WriteString(b.texts[i] + b.value(slot, row))
		}
	}
	return prompt.String() + b.texts[len(b.slots)]
}
