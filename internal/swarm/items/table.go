package items

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Excel names its separator in a first line, and Windows PowerShell its type.
var preamble = regexp.MustCompile(`^\s*("?sep=.?"?|#TYPE [^\n]*)\n`)

type record struct {
	line  int
	cells []string // without the empty ones at the end
	width int      // with them
}

func parseTable(content string, template Template) (List, error) {
	skipped := preamble.FindString(text.Head(content, 1<<16))
	content = content[len(skipped):]
	records, err := readRecords(content, separatorOf(content, template), strings.Count(skipped, "\n"))
	if err != nil || len(records) == 0 {
		return List{}, err
	}
	return listOf(records, template)
}

// maxTitleRows bounds the search for a heading.
const maxTitleRows = 100

// headingsIn lists the first records that have all the columns that the template names.
func headingsIn(records []record, template Template) (places []int) {
	for i, each := range records[:min(len(records), maxTitleRows+1)] {
		if template.fits(each.cells) {
			places = append(places, i)
		}
	}
	return places
}

// withoutTitle drops the rows above the heading, where only one row can be that.
func withoutTitle(records []record, template Template) (_ []record, notes []string, _ error) {
	switch places := headingsIn(records, template); {
	case len(places) == 0 || places[0] == 0:
		return records, nil, nil
	case len(places) > 1:
		return nil, nil, wire.Invalidf("is row %d or row %d the heading? Both have the template's columns: "+
			"remove the rows above the real one", records[places[0]].line, records[places[1]].line)
	default:
		note := fmt.Sprintf("row %d is the heading, so what is above it was skipped", records[places[0]].line)
		return records[places[0]:], []string{note}, nil
	}
}

// listOf makes a row of each record below the heading.
func listOf(records []record, template Template) (List, error) {
	records, notes, err := withoutTitle(records, template)
	if err != nil {
		return List{}, err
	}
	c := collector{unit: "row", List: List{Columns: records[0].cells, Notes: notes}}
	if len(c.Columns)*(len(records)-1) > maxCells {
		return List{}, errTooWide(c.unit, records[maxCells/len(c.Columns)].line)
	}
	if len(c.Columns) == 1 && !template.Uses(c.Columns[0]) && !template.WantsColumns() {
		return List{}, wire.Invalidf("is row %d, %q, a heading or an item? For a heading, write {{%[2]s}} in the "+
			"template; for an item, name the file .txt", records[0].line, text.OneLine(c.Columns[0], 60))
	}
	bound, err := template.Bind(c.Columns)
	if err != nil {
		return List{}, wire.Invalidf(
			"%w. Row %d was taken for the heading, since no other has all the template's columns", err, records[0].line)
	}
	for _, row := range records[1:] {
		if row.width == maxColumns && len(row.cells) > len(c.Columns) {
			return List{}, wire.Invalidf("row %d has a cell to the right of the heading's last: give its column a name",
				row.line)
		}
		if row.width < len(c.Columns) || len(row.cells) > len(c.Columns) {
			return List{}, wire.Invalidf(
				"row %d has %s, and the heading has %d: put a cell that holds a separator in quotes",
				row.line, text.Plural(row.width, "cell"), len(c.Columns))
		}
		if err := c.addRow(row.line, append(row.cells, make([]string, len(c.Columns)-len(row.cells))...),
			bound); err != nil {
			return List{}, err
		}
	}
	return c.List, nil
}

func withoutEmptyEnd(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

var quoted = regexp.MustCompile(`"[^"]*"`)

var separators = []rune{',', '\t', ';'}

// separatorOf is the one that the heading has most of. A title above the heading may have none, or another.
func separatorOf(content string, template Template) rune {
	head := strings.TrimLeft(text.Head(content, 1<<16), " \t\n,;")
	heading, _, _ := strings.Cut(quoted.ReplaceAllString(head, "x"), "\n")
	for _, line := range strings.SplitN(head, "\n", maxTitleRows+1) {
		if template.fits(strings.FieldsFunc(line, func(r rune) bool { return r == '"' || slices.Contains(separators, r) })) {
			heading = quoted.ReplaceAllString(line, "x")
			break
		}
	}
	return slices.MaxFunc(separators, func(a, b rune) int {
		return strings.Count(heading, string(a)) - strings.Count(heading, string(b))
	})
}
