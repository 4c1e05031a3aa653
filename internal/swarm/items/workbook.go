package items

import (
	"errors"
	"fmt"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// A part of a workbook that is read whole takes some twenty times its size, so a large one is streamed from a file.
const (
	maxUnzippedBytes = 32 << 20
	maxInMemoryBytes = 2 << 20
)

// parseWorkbook reads the one visible sheet that has the template's columns. A cell is the text that Excel shows for it.
func parseWorkbook(content string, template Template) (List, error) {
	book, err := excelize.OpenReader(strings.NewReader(content), excelize.Options{
		UnzipSizeLimit: maxUnzippedBytes, UnzipXMLSizeLimit: maxInMemoryBytes,
	})
	if err != nil {
		return List{}, wire.Invalidf("the workbook cannot be read (%s): save it again as .xlsx, with no password and "+
			"under %d MB unzipped, or as .csv", text.OneLine(err.Error(), 200), maxUnzippedBytes>>20)
	}
	defer book.Close()
	var filled, fitting []string
	sheets := map[string][]record{}
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		sheets[name], err = readSheet(book, name)
		if err != nil {
			return List{}, wire.Invalidf("in the sheet %q, %w", name, err)
		}
		if len(sheets[name]) > 0 {
			filled = append(filled, name)
		}
		if len(headingsIn(sheets[name], template)) > 0 {
			fitting = append(fitting, name)
		}
	}
	if len(fitting) == 0 && len(filled) > 1 && template.WantsColumns() {
		return List{}, wire.Invalidf("none of the sheets (%s) has a row with all the template's columns: %s",
			text.Some(filled, 10), text.Some(template.Names(), 10))
	} else if len(fitting) == 0 {
		fitting = filled
	}
	if len(fitting) > 1 {
		return List{}, wire.Invalidf("which sheet has the items: %s? Use columns that only one has, hide the others, "+
			"or save that one as .csv", text.Some(fitting, 10))
	} else if len(fitting) == 0 {
		return List{}, nil
	}
	list, err := listOf(sheets[fitting[0]], template)
	if len(filled) > 1 {
		list.Notes = append(list.Notes, fmt.Sprintf("only the sheet %q has the template's columns, so the others were "+
			"not read", fitting[0]))
	}
	return list, err
}

func readSheet(book *excelize.File, name string) ([]record, error) {
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	var t table
	for line, read := 1, 0; err == nil && rows.Next(); line++ {
		var cells []string
		cells, err = rows.Columns()
		read += len(cells) // The empty cells before a far one cost time too.
		if err == nil && read > 2*maxCells {
			err = errTooWide("row", line)
		} else if err == nil {
			err = t.add(line, cells)
		}
	}
	for i := range t.records {
		t.records[i].width = maxColumns // A sheet's rows have no end, so none is too short.
	}
	return t.records, errors.Join(err, rows.Error(), rows.Close())
}
