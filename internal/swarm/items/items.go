// Package items reads the items of a swarm as people have them, and puts them into a template.
package items

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// List is the items of a file: plain ones, or rows under columns.
type List struct {
	Items   []string
	Columns []string
	Rows    [][]string
	// Notes says what of the source was left out.
	Notes []string
}

// Parse reads decoded text, or a workbook. The file's name picks the format; where it does not, the template's
// placeholders do. Each fault is wire.ErrInvalid, and names its line or row.
func Parse(name, content string, template Template) (List, error) {
	trimmed := strings.TrimSpace(content)
	switch extension := strings.ToLower(filepath.Ext(name)); {
	case extension == ".xlsx" || extension == ".xlsm":
		return parseWorkbook(content, template)
	case trimmed == "":
		return List{}, nil
	case strings.Contains(content, "\x00"):
		return parseSeparatedByNUL(content, extension)
	case extension == ".csv" || extension == ".tsv":
		return parseTable(content, template)
	case extension == ".json" || extension == ".jsonl" || extension == ".ndjson",
		trimmed[0] == '[' && json.Valid([]byte(trimmed)):
		return parseJSON(content, template)
	case !template.WantsColumns():
		return parseLines(content)
	case trimmed[0] == '{':
		return parseJSON(content, template)
	}
	list, err := parseTable(content, template)
	if err != nil && template.Uses(itemName) {
		return parseLines(content) // The other braces are a part of the prompt.
	}
	return list, err
}

// These are the limits of a file of items. Each is checked while the file is read, before it costs memory.
const (
	MaxItemBytes = 8 << 20
	maxColumns   = 16_384 // a spreadsheet's width
	maxCells     = 2_000_000
)

func errTooMany(unit string, place int) error {
	return wire.Invalidf("there are more than the %d items that a swarm takes: split the file before %s %d",
		config.MaxItems, unit, place)
}

func errTooLong(unit string, place int) error {
	return wire.Invalidf("%s %d is over %d MB: put the bulk in a file, and name the file", unit, place,
		MaxItemBytes>>20)
}

func errTooWide(unit string, place int) error {
	return wire.Invalidf("by %s %d there are over %d columns, or over %d cells: keep the columns that matter", unit,
		place, maxColumns, maxCells)
}

// collector gathers items. It refuses those that a swarm would refuse, while it can still name their line.
type collector struct {
	List
	unit  string // what places are counted in, such as "line"
	first map[wire.Hash]int
}

func (c *collector) checkNew(place int, identity string) error {
	if c.first == nil {
		c.first = map[wire.Hash]int{}
	}
	if len(identity) > MaxItemBytes {
		return errTooLong(c.unit, place)
	}
	hash := wire.HashOf(identity)
	if earlier, seen := c.first[hash]; seen {
		return wire.Invalidf("%ss %d and %d are the same item, %q, and would give the same prompt: "+
			"remove the duplicate", c.unit, earlier, place, text.OneLine(identity, 60))
	}
	if len(c.first) == config.MaxItems {
		return errTooMany(c.unit, place)
	}
	c.first[hash] = place
	return nil
}

func (c *collector) addItem(place int, item string) error {
	item = strings.TrimSpace(item)
	if item == "" {
		return nil
	}
	c.Items = append(c.Items, item)
	return c.checkNew(place, item)
}

func (c *collector) addRow(place int, row []string, bound BoundTemplate) error {
	c.Rows = append(c.Rows, row)
	if bound.Label(row) == "" {
		return wire.Invalidf("%s %d has nothing in the columns that the template uses: fill them in, or remove it",
			c.unit, place)
	}
	return c.checkNew(place, strings.Join(bound.used(row), " | "))
}

// parseLines skips blank lines, and the spaces around an item.
func parseLines(content string) (List, error) {
	c, number := collector{unit: "line"}, 0
	for line := range strings.Lines(content) {
		number++
		if err := c.addItem(number, line); err != nil {
			return List{}, err
		}
	}
	return c.List, nil
}

// parseSeparatedByNUL reads what "find -print0" and "git ls-files -z" print. Each item is kept exactly as it is.
func parseSeparatedByNUL(content, extension string) (List, error) {
	// Text in UTF-16 has NULs too, and with no byte order mark it gets this far.
	if strings.Contains(content, "\x00\n\x00") || strings.Contains(content, "\x00\r\x00") ||
		strings.Contains(content, "\x00\x00") || content[0] == 0 ||
		slices.Contains([]string{".csv", ".tsv", ".json", ".jsonl", ".ndjson"}, extension) {
		return List{}, wire.Invalidf("the items are not UTF-8 text: save them as UTF-8")
	}
	c, number := collector{unit: "item"}, 0
	for item := range strings.SplitSeq(strings.TrimSuffix(content, "\x00\n"), "\x00") {
		number++
		if item == "" {
			continue
		}
		c.Items = append(c.Items, item)
		if err := c.checkNew(number, item); err != nil {
			return List{}, err
		}
	}
	return c.List, nil
}
