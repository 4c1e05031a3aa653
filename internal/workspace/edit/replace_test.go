package edit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/workspace/edit"
)

func TestAMatchThatOnlyLooksTheSameIsApplied(t *testing.T) {
	for name, c := range map[string][4]string{
		"the file has a trailing space": {"a  \nb\nc\n", "a\nb", "a\nB", "a  \nB\nc\n"},
		"the model added one":           {"a\nb\n", "a \nb", "a x\nb", "a x\nb\n"},
		"at the very end":               {"one\ntwo\n", "one ", "1", "1\ntwo\n"},
		"a line is put in":              {"a  \nb  \n", "a\nb", "a\nx\nb", "a  \nx\nb  \n"},
		"curly quotes":                  {"say(“hi”) // it’s", `say("hi")`, `say("ho")`, "say(“ho”) // it’s"},
		"straight quotes":               {`x = "a"`, "x = “a”", "x = “b”", `x = "b"`},
		"a no-break space":              {"10\u00a0km – far\r\n", "10 km - far\n", "10 km - near\n", "10\u00a0km – near\r\n"},
		"a byte shown as U+FFFD":        {"caf\xe9 = 1", "caf\uFFFD = 1", "caf\uFFFD = 2", "caf\xe9 = 2"},
	} {
		edited, matches, err := edit.Replace([]byte(c[0]), edit.Replacement{Old: c[1], New: c[2]})
		require.NoError(t, err, name)
		assert.Equal(t, c[3], string(edited), name)
		assert.Equal(t, []edit.Match{{Line: 1, Loose: true}}, matches, name)
	}
}

func TestALooseEditLooksLikeTheExactOne(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		some := rapid.StringOfN(rapid.RuneFrom([]rune("ab'\n")), 0, 8, -1)
		old, replaced := some.Draw(t, "start")+"X'"+some.Draw(t, "end"), some.Draw(t, "new")
		before, after := some.Draw(t, "before"), some.Draw(t, "after")
		untidy := strings.NewReplacer("'", "’", "\n", " \n").Replace(before + old + after)
		edited, _, err := edit.Replace([]byte(untidy), edit.Replacement{Old: old, New: replaced})
		require.NoError(t, err)
		require.Equal(t, before+replaced+after, strings.NewReplacer("’", "'", " ", "").Replace(string(edited)))
	})
}

func TestAMissShowsTheNearestLines(t *testing.T) {
	const file = "func a() {\n\tif ready {\n\t\treturn compute(1)\n\t}\n}\nfoobar \nit’s\nit‘s\n"
	for old, want := range map[string]string{
		"if ready {\n  return compute(1)": "spacing differs. The nearest lines are:\n2\t\tif ready {\n3\t\t\treturn compute(1)",
		"return compute(2)":               "file. The nearest lines are:\n3\t\t\treturn compute(1)",
		"2\t\tif ready {":                 "leave the line numbers out. The nearest lines are:\n2\t\tif ready {",
		"foo ":                            "The nearest lines are:\n6\tfoobar ",
		"  \nfoobar":                      "The nearest lines are:\n5\t}\n6\tfoobar ",
		"it's":                            "with lines around it.\n7\tit’s\n8\tit‘s",
		"}":                               "or set replace_all.\n4\t\t}\n5\t}",
		"something else":                  "nor is anything like it: check the path, or read the file again",
	} {
		_, _, err := edit.Replace([]byte(file), edit.Replacement{Old: old, New: "x"})
		require.Error(t, err, old)
		assert.True(t, strings.HasSuffix(err.Error(), want), "%q gave %q", old, err)
	}
}

func TestSeveralEditsAreMadeInTurnOrNotAtAll(t *testing.T) {
	first, second := edit.Replacement{Old: "b", New: "b\nc"}, edit.Replacement{Old: "c", New: "d"}
	edited, matches, err := edit.Replace([]byte("a\r\nb\r\n"), first, second)
	require.NoError(t, err)
	assert.Equal(t, "a\r\nb\r\nd\r\n", string(edited))
	assert.Equal(t, []edit.Match{{Line: 2}, {Line: 3}}, matches)
	edited, _, err = edit.Replace([]byte("a\nb\n"), first, second, second)
	assert.ErrorContains(t, err, "edit 3 of 3 failed, so none was made")
	assert.Nil(t, edited)
}
