package items

import (
	"encoding/csv"
	"errors"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
)

// table gathers records within the limits. It trims the cells, and leaves out empty rows.
type table struct {
	records []record
	cells   int
}

func (t *table) add(line int, cells []string) error {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	kept := withoutEmptyEnd(cells)
	t.cells += len(kept)
	switch {
	case len(kept) == 0:
		return nil
	case len(t.records) > config.MaxItems: // The heading is one of the records.
		return errTooMany("row", line)
	case len(cells) > maxColumns, t.cells > maxCells+maxColumns:
		return errTooWide("row", line)
	}
	t.records = append(t.records, record{line: line, cells: slices.Clone(kept), width: len(cells)})
	return nil
}

// readRecords numbers the lines from after those that were skipped.
func readRecords(content string, separator rune, skipped int) ([]record, error) {
	var t table
	reader := csv.NewReader(strings.NewReader(content))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	reader.ReuseRecord = true
	for {
		// The reader would hold all of a record before it could be refused.
		if refuse := checkRecordSize(content[reader.InputOffset():], byte(separator)); refuse != nil {
			return nil, refuse("row", skipped+1+strings.Count(content[:reader.InputOffset()], "\n"))
		}
		cells, err := reader.Read()
		broken, isBroken := errors.AsType[*csv.ParseError](err)
		switch {
		case isBroken && separator == '\t': // Most programs write tabs with no quoting at all.
			return readUnquoted(content, skipped)
		case isBroken:
			return nil, wire.Invalidf("row %d: %v. Put the cell in quotes, and double each quote inside it",
				skipped+broken.StartLine, broken.Err)
		case err != nil:
			return t.records, nil //nolint:nilerr // a string has no error but its end
		}
		line, _ := reader.FieldPos(0)
		if err := t.add(skipped+line, cells); err != nil {
			return nil, err
		}
	}
}

// checkRecordSize looks at the next record, and returns the error to make of it if it is too large.
func checkRecordSize(rest string, separator byte) func(unit string, place int) error {
	rest = strings.TrimLeft(rest, "\r\n")
	cells, quoted, atStart := 1, false, true
	for i := range len(rest) {
		switch b := rest[i]; {
		case i > MaxItemBytes:
			return errTooLong
		case cells > maxColumns:
			return errTooWide
		case b == '"' && (quoted || atStart):
			quoted, atStart = !quoted, true // A doubled quote opens the cell again.
		case quoted:
		case b == '\n':
			return nil
		case b == separator:
			cells, atStart = cells+1, true
		default:
			atStart = atStart && (b == ' ' || b == '\t')
		}
	}
	return nil
}

func readUnquoted(content string, line int) ([]record, error) {
	var t table
	for row := range strings.Lines(content) {
		line++
		if err := t.add(line, strings.SplitN(row, "\t", maxColumns+1)); err != nil {
			return nil, err
		}
	}
	return t.records, nil
}
