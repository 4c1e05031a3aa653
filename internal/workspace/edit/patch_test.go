package edit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/workspace/edit"
)

func patch(content, hunks string) (string, error) {
	sections, err := edit.ParsePatch("*** Begin Patch\n*** Update File: f\n" + hunks + "\n*** End Patch\n")
	if err != nil {
		return "", err
	}
	edited, _, err := edit.Patch([]byte(content), sections[0].Hunks)
	return string(edited), err
}

func TestHunks(t *testing.T) {
	const twice = "def a():\n  x\ndef b():\n  x\n"
	for name, c := range map[string][3]string{
		"context":             {"a\nb\nc\n", "@@\n a\n-b\n+B\n c", "a\nB\nc\n"},
		"no heading":          {"a\nb\n", "-a\n+A", "A\nb\n"},
		"an anchor":           {twice, "@@ def b():\n-  x\n+  y", "def a():\n  x\ndef b():\n  y\n"},
		"anchor as context":   {twice, "@@ def b():\n def b():\n-  x\n+  y", "def a():\n  x\ndef b():\n  y\n"},
		"one anchor for two":  {"f\na\nb\n", "@@ f\n-a\n+A\n@@ f\n-b\n+B", "f\nA\nB\n"},
		"hunks alike":         {twice, "@@\n-  x\n+  y\n@@\n-  x\n+  z", "def a():\n  y\ndef b():\n  z\n"},
		"shared context":      {"a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C", "A\nb\nC\n"},
		"line numbers":        {"a\nb\n", "@@ -7,2 +7,2 @@\n a\n-b", "a\n"},
		"the end of the file": {"x\nx\n", "@@\n-x\n+y\n*** End of File", "x\ny\n"},
		"only new lines":      {"a\nb\n", "@@\n+c", "a\nb\nc\n"},
		"after an anchor":     {"a\nb\n", "@@ a\n+c", "a\nc\nb\n"},
		"an empty file":       {"", "@@\n+a", "a\n"},
		"a bare empty line":   {"a\n\nb\n", "@@\n a\n\n-b\n+B\n", "a\n\nB\n"},
		"CRLF, and no end":    {"\ufeffa\r\nb", "@@\n a\n-b\n+B\n+c", "\ufeffa\r\nB\r\nc"},
		"UTF-16":              {"\xff\xfea\x00\n\x00", "@@\n-a\n+é", "\xff\xfe\xe9\x00\n\x00"},
		"the nearest place":   {"f\nx \ng\nx\n", "@@ f\n-x\n+y", "f\ny\ng\nx\n"},
		"two anchors":         {"A\nf\nx\nB\nf\nx\n", "@@ B\n@@ f\n-x\n+y", "A\nf\nx\nB\nf\ny\n"},
		"a last CR":           {"a\nb\r", "@@\n-a\n+c", "c\nb\r"},
		"look-alikes":         {"it’s  \n“a”\n", "@@\n it's\n-\"a\"\n+\"b\"", "it’s  \n“b”\n"},
	} {
		edited, err := patch(c[0], c[1])
		require.NoError(t, err, name)
		assert.Equal(t, c[2], edited, name)
	}
	for hunks, want := range map[string]string{
		"@@\n-  x\n+  y":               "2 times: add lines around them, or after the @@ a line that comes before only one.\n2\t  x\n4",
		"@@\n def a():\n-    x":        "spacing differs. The nearest lines are:\n1\tdef a():\n2\t  x",
		"@@ def c():\n-  x":            `"def c():", is not in the file. The nearest`,
		"@@\n-def b():\n@@\n-def a():": "hunk 2 of 2: its lines are in the file, but not from line 4 on",
		"@@\nx":                        `line 4 of the patch, "x", is out of place`,
		"@@":                           "no hunk for f",
	} {
		_, err := patch(twice, hunks)
		assert.ErrorContains(t, err, want, hunks)
	}
	_, err := patch("A\nf\nx\nB\nf\nx\n", "@@ f\n-x\n+y")
	assert.ErrorContains(t, err, "2 times", "the anchor is there twice too")
}

func TestAPatchThatWasCutOffIsRefused(t *testing.T) {
	_, err := edit.ParsePatch("*** Begin Patch\n*** Add File: f\n+half")
	assert.ErrorContains(t, err, "lacks its first or its last line")
}
