package items_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/skep/skep/internal/swarm/items"
)

type sheet struct {
	name   string
	hidden bool
	rows   [][]any
}

func workbook(t *testing.T, sheets ...sheet) string {
	book := excelize.NewFile() // Its first sheet stays empty.
	for _, each := range sheets {
		_, err := book.NewSheet(each.name)
		require.NoError(t, err)
		for i, row := range each.rows {
			cell, _ := excelize.CoordinatesToCellName(1, i+1)
			require.NoError(t, book.SetSheetRow(each.name, cell, &row))
		}
		require.NoError(t, book.SetSheetVisible(each.name, !each.hidden))
	}
	saved, err := book.WriteToBuffer()
	require.NoError(t, err)
	return saved.String()
}

var modules = sheet{name: "Modules", rows: [][]any{
	{"Migration plan"}, {}, {"Name", "Size", "Note"}, {" a ", 1, "x"}, {}, {"b", 2.5},
}}

func TestAWorkbookGivesTheRowsOfTheSheetWithTheTemplatesColumns(t *testing.T) {
	old := sheet{name: "Old", hidden: true, rows: modules.rows}
	content := workbook(t, sheet{name: "About", rows: [][]any{{"Name"}, {"Read me"}}}, modules, old)
	list, err := items.Parse("plan.XLSX", content, "{{name}} {{size}}")
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"a", "1", "x"}, {"b", "2.5", ""}}, list.Rows)
	assert.Equal(t, []string{
		"row 3 is the heading, so what is above it was skipped",
		`only the sheet "Modules" has the template's columns, so the others were not read`,
	}, list.Notes)
}

func TestAWorkbookThatIsUnclearIsRefused(t *testing.T) {
	for want, content := range map[string]string{
		"which sheet has the items: Modules, Copy?": workbook(t, modules, sheet{name: "Copy", rows: modules.rows}),
		"row 2 has a cell to the right":             workbook(t, sheet{name: "Wide", rows: [][]any{{"name", "size"}, {"a", 1, "x"}}}),
		"none of the sheets (A, B) has a row":       workbook(t, sheet{name: "A", rows: [][]any{{"x"}}}, sheet{name: "B", rows: [][]any{{"y"}}}),
		"the workbook cannot be read":               "name,size\na,1",
	} {
		_, err := items.Parse("plan.xlsx", content, "{{name}} {{size}}")
		assert.ErrorContains(t, err, want)
	}
}

func TestTitleRowsAreSkippedWhereOnlyOneRowCanBeTheHeading(t *testing.T) {
	for _, content := range []string{
		"Plan, second draft\n\nname;size\na;1\n", "Plan,\nMade on Monday,\nname,size\na,1\n", "name\nname\tsize\na\t1",
	} {
		got, err := prompts("plan.csv", content, "{{name}} {{size}}")
		require.NoError(t, err, content)
		assert.Equal(t, []string{"a 1"}, got)
	}
	_, err := prompts("plan.csv", "Plan\nname,size\na,1\nname,size\nb,2", "{{name}} {{size}}")
	assert.ErrorContains(t, err, "is row 2 or row 4 the heading?")
}

func TestAListThatIsSeparatedByNULsKeepsEachItemExactly(t *testing.T) {
	got, err := prompts("-", "a,b\x00two\nlines\x00 spaced \x00", "{{item}}")
	require.NoError(t, err)
	assert.Equal(t, []string{"a,b", "two\nlines", " spaced "}, got)
	for _, utf16 := range []string{"a\x00\n\x00b\x00", "\x00a\x00b"} {
		_, err = prompts("-", utf16, "{{item}}")
		assert.ErrorContains(t, err, "save them as UTF-8")
	}
}

func TestAnOversizeWorkbookIsRefused(t *testing.T) {
	book := excelize.NewFile()
	for row := range 300 {
		require.NoError(t, book.SetCellStr("Sheet1", fmt.Sprint("XFD", row+1), " "))
	}
	far, err := book.WriteToBuffer()
	require.NoError(t, err)
	_, err = items.Parse("a.xlsx", far.String(), "{{name}}")
	assert.ErrorContains(t, err, "or over 2000000 cells")

	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	part, err := archive.Create("xl/sharedStrings.xml")
	require.NoError(t, err)
	_, err = part.Write(make([]byte, 33<<20))
	require.NoError(t, errors.Join(err, archive.Close()))
	_, err = items.Parse("a.xlsx", packed.String(), "{{name}}")
	assert.ErrorContains(t, err, "unzip size exceeds")
}
