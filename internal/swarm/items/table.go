package items

import (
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
	records, err := readRecords(content, separatorOf(content), strings.Count(skipped, "\n"))
	if err != nil || len(records) == 0 {
		return List{}, err
	}
	c := collector{unit: "row", List: List{Columns: records[0].cells}}
	if len(c.Columns)*(len(records)-1) > maxCells {
		return List{}, errTooWide(c.unit, records[maxCells/len(c.Columns)].line)
	}
	if len(c.Columns) == 1 && !template.uses(c.Columns[0]) && !template.wantsColumns() {
		return List{}, wire.Invalidf("is row %d, %q, a heading or an item? For a heading, write {{%[2]s}} in the "+
			"template; for an item, name the file .txt", records[0].line, text.OneLine(c.Columns[0], 60))
	}
	bound, err := template.Bind(c.Columns)
	if err != nil {
		return List{}, wire.Invalidf("%w. Row %d was taken for the heading: remove any rows above the real one", err,
			records[0].line)
	}
	for _, row := range records[1:] {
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

// separatorOf is the one that the heading has most of.
func separatorOf(content string) rune {
	heading, _, _ := strings.Cut(quoted.ReplaceAllString(strings.TrimLeft(text.Head(content, 1<<16), " \t\n,;"), "x"),
		"\n")
	return slices.MaxFunc([]rune{',', '\t', ';'}, func(a, b rune) int {
		return strings.Count(heading, string(a)) - strings.Count(heading, string(b))
	})
}
