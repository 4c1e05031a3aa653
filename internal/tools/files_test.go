package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/skeptype"
)

func TestWhatTheModelIsToldOfFiles(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		".gitignore": "ignored/\n", "ignored/c.go": "needle", "a.go": "one\r\nneedle\r\nthree", "sub/b.go": "NEEDLE",
		"utf16": "\xff\xfeh\x00i\x00", "binary": "needle\x00", "empty": "", "long": strings.Repeat("x", 49_000) + "end",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	for call, want := range map[string]string{
		`read_file {"path":"a.go"}`:                       "^1\tone\n2\tneedle\n3\tthree\n$",
		`read_file {"path":"a.go","offset":1,"limit":1}`:  "^2\tneedle\n.*read on with offset 2",
		`read_file {"path":"a.go","offset":3}`:            "^Error: the file has only 3 lines",
		`read_file {"path":"utf16"}`:                      "^1\thi\n$",
		`read_file {"path":"empty"}`:                      "is empty",
		`read_file {"path":"long"}`:                       "offset 0 and column 49000",
		`read_file {"path":"long","column":49000}`:        "^1\tend\n$",
		`read_file {"path":"binary"}`:                     "^Error: .* binary",
		`read_file {"path":"sub"}`:                        "^Error: .* not a regular file",
		`read_file {"file":"a.go"}`:                       `^Error: there is no argument "file"`,
		`read_file {"path":1}`:                            `^Error: the argument "path" cannot be a JSON number`,
		`read_file {"path`:                                "^Error: the arguments are not a JSON object",
		`glob {"pattern":"**/*.go"}`:                      "^a.go\nsub/b.go\n$",
		`glob {"pattern":"*.go","path":"ignored"}`:        "^ignored/c.go\n$",
		`grep {"pattern":"needle$"}`:                      "^a.go:2:needle\n$",
		`grep {"pattern":"needle","ignore_case":true}`:    "^a.go:2:needle\nsub/b.go:1:NEEDLE\n$",
		`grep {"pattern":"("}`:                            "^Error: .*missing closing",
		`edit_file {"path":"a.go","old_string":"needle"}`: `^Error: the argument "new_string" is missing`,
		`search {}`: `^Error: you have no tool "search": your tools are read_file`,
	} {
		assert.Regexp(t, want, newRig(t, dir, skeptype.ModeYolo).call(call).Text, call)
	}
}
