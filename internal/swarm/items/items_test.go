package items_test

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/wire"
)

func prompts(name, content string, template items.Template) (all []string, err error) {
	list, err := items.Parse(name, content, template)
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		list.Rows = append(list.Rows, []string{item})
	}
	bound, err := template.Bind(list.Columns)
	for _, row := range list.Rows {
		all = append(all, bound.Prompt(row, 1000))
	}
	return all, err
}

func TestEveryFormatGivesTheSamePrompts(t *testing.T) {
	for name, content := range map[string]string{
		"a.csv":   "file_name,n\n\"a, {{n}}\",1\nb,2\n",
		"b.CSV":   "sep=;\n;;\n File Name ;N;\na, {{n}};1;\n;;\n\nb;2;\n",
		"c.csv":   "#TYPE System.Object\n\"FileName\",\"N\"\n\"a, {{n}}\",\"1\"\n\"b\",\"2\"",
		"d.tsv":   "n\tfile-name\tnote\n1\ta, {{n}}\t\"5\" tall\n2\tb\t\n",
		"e.json":  `[{"FileName": "a, {{n}}", "n": 1}, {"n": 2, "file_name": "b", "more": {}}]`,
		"f.jsonl": "{\"file_name\":\"a, {{n}}\",\"n\":1}\n\n{\"file_name\":\"b\",\"n\":2}\n",
		"-":       "file name\tn\na, {{n}}\t1\nb\t2\n",
	} {
		got, err := prompts(name, content, "{{ file name }}:{{n}} {{.Kept}}")
		require.NoError(t, err, name)
		assert.Equal(t, []string{"a, {{n}}:1 {{.Kept}}", "b:2 {{.Kept}}"}, got, name)
	}
}

func TestWholeItems(t *testing.T) {
	for file, want := range map[[2]string]string{
		{"-", " a,b \n"}: "a,b", {"-", `["a"]`}: "a", {"-", "[x] done"}: "[x] done", {"a.csv", "Item\na"}: "a",
		{"a.csv", "x,y\n1,<"}: `{"x":"1","y":"<"}`, {"a.json", "12345678901234567890"}: "12345678901234567890",
	} {
		got, err := prompts(file[0], file[1], "{{item}}")
		require.NoError(t, err, file)
		assert.Equal(t, []string{want}, got)
	}
}

func TestAFaultNamesItsRowAndItsCause(t *testing.T) {
	for file, want := range map[[2]string]string{
		{"a.csv", "x,y\n1,2\n\n3\n"}:        "row 4 has 1 cell",
		{"a.csv", "x,y\n1,2,3\n"}:           "row 2 has 3 cells",
		{"a.csv", "x,y\n1,2\n\"3,4\n5,6\n"}: "row 3: extraneous or missing",
		{"a.csv", "x,y\n1,2\n1,3\n"}:        "rows 2 and 3 are the same item",
		{"a.csv", "x,y\n,2\n"}:              "row 2 has nothing",
		{"a.csv", "x,X\n1,2\n"}:             "two columns are named",
		{"a.csv", "a,b\n1,2\n"}:             "the columns are: a, b",
		{"a.jsonl", "{\"x\":1}\n{x}\n"}:     "line 2 is not valid JSON",
		{"a.json", "[\n{\"x\":1},\n]"}:      "line 3 is not valid JSON",
		{"a.json", `[{"x":1},{"y":2}]`}:     `item 2 has no "x"`,
	} {
		_, err := prompts(file[0], file[1], "{{x}}")
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, wire.ErrInvalid)
	}
	_, err := prompts("a.csv", "first\nsecond", "{{item}}")
	assert.ErrorContains(t, err, "a heading or an item?")
}

func TestOversizeItemsAreRefusedByName(t *testing.T) {
	long := strings.Repeat("x", items.MaxItemBytes+100_000)
	row := strings.Repeat("1,", 2999) + "1\n"
	for _, c := range []struct{ name, content, want string }{
		{"a.txt", "a\n" + long, "line 2 is over 8 MB"},
		{"a.json", `["a","` + long + `"]`, "item 2 is over 8 MB"},
		{"a.json", "[" + strings.Repeat("1,", 200_000) + "1]", "split the file before item 100001"},
		{"a.csv", "item\n\"a\n" + long, "row 2 is over 8 MB"},
		{"a.csv", strings.Repeat("a,", 20_000), "by row 1 there are over 16384 columns"},
		{"a.csv", strings.Repeat(row, 1000), "or over 2000000 cells"},
	} {
		_, err := items.Parse(c.name, c.content, "{{item}}")
		assert.ErrorContains(t, err, c.want)
	}
}

func TestNoValueOfAnObjectIsDropped(t *testing.T) {
	got, err := prompts("a.json", `[{"name":"a","Name":"b"}]`, "{{item}}")
	require.NoError(t, err)
	assert.Equal(t, []string{`{"name":"a","Name":"b"}`}, got)
	_, err = prompts("a.json", `[{"name":"a","Name":"b"}]`, "{{name}}")
	assert.ErrorContains(t, err, "two columns are named")
}

func FuzzParse(f *testing.F) {
	for _, content := range []string{
		"a\nb", "a,b\n\"1\n\",2", "sep=;\na;b\n1;", "a\tb\n\"1\t2", `[{"a":1},{"b":[]}]`, `["a",1,null]`, `[1] [2]`,
		`{"a":1} 2`, `[1,]`, `[1`, `1]`,
	} {
		for _, name := range []string{"-", "a.csv", "a.json"} {
			f.Add(name, content, "{{item}}")
			f.Add(name, content, "{{a}} {{ B }}")
		}
	}
	f.Fuzz(func(t *testing.T, name, content, template string) {
		list, err := items.Parse(name, content, items.Template(template))
		if err != nil {
			require.ErrorIs(t, err, wire.ErrInvalid)
			return
		}
		if trimmed := strings.TrimSpace(content); strings.HasSuffix(name, ".json") && trimmed != "" {
			for decoder := json.NewDecoder(strings.NewReader(trimmed)); !errors.Is(err,
				io.EOF); err = decoder.Decode(new(json.RawMessage)) {
				require.NoError(t, err, "JSON that is not valid was accepted")
			}
		}
		for _, row := range list.Rows {
			require.Len(t, row, len(list.Columns))
		}
		_, _ = prompts(name, content, items.Template(template))
	})
}
