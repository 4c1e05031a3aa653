package edit_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/workspace/edit"
)

func TestOnlyTheBytesAskedForChange(t *testing.T) {
	for name, c := range map[string][4]string{
		"LF matches CRLF":   {"a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"},
		"mixed line ends":   {"a\nb\r\nc\n", "a\nb\nc", "a\nB\nc", "a\nB\r\nc\n"},
		"no final newline":  {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"a byte order mark": {"\ufeffa", "a", "b", "\ufeffb"},
		"Latin-1":           {"caf\xe9 a1", "a1", "b", "caf\xe9 b"},
		"UTF-16":            {"\xff\xfea\x00\r\x00\n\x00", "a", "é", "\xff\xfe\xe9\x00\r\x00\n\x00"},
		"CR as written":     {"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		"literal new text":  {"a", "a", "$1 $&", "$1 $&"},
	} {
		edited, matches, err := edit.Replace([]byte(c[0]), edit.Replacement{Old: c[1], New: c[2]})
		require.NoError(t, err, name)
		assert.Equal(t, c[3], string(edited), name)
		assert.Len(t, matches, 1, name)
	}
}

func TestAnUnclearEditIsRefused(t *testing.T) {
	for old, want := range map[string]string{
		"a": "2 times", "z": "not in the file", "": "is empty", "new": "the same",
	} {
		_, _, err := edit.Replace([]byte("a a"), edit.Replacement{Old: old, New: "new"})
		assert.ErrorContains(t, err, want)
	}
}

func TestACRLFFileIsEditedLikeItsLFTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(most int) (s string) {
		for range 1 + random.IntN(most) {
			s += []string{"a", "é", "\n"}[random.IntN(3)]
		}
		return s
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for range 3000 {
		before, after := some(4), some(4)
		if content := some(8) + before + "\n" + some(8); before != after {
			edited, _, err := edit.Replace([]byte(crlf(content)), edit.Replacement{Old: before, New: after, All: true})
			require.NoError(t, err)
			require.Equal(t, crlf(strings.ReplaceAll(content, before, after)), string(edited), "%q: %q to %q", content,
				before, after)
		}
	}
}

func effect(t *testing.T) edit.Effect {
	return edit.EffectOf(home.Home{Dir: t.TempDir()}, "s", "k")
}

func TestAnEditKeepsTheModeAndTheLinkAndIsFoundAgain(t *testing.T) {
	file, link, e := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link"), effect(t)
	require.NoError(t, os.WriteFile(file, []byte("a"), 0o700))
	require.NoError(t, os.Symlink(file, link))
	_, err := e.Apply(link, func(old []byte, _ bool) ([]byte, string, error) { return append(old, 'b'), "added", nil })
	require.NoError(t, err)

	content, _ := os.ReadFile(file)
	info, _ := os.Stat(file)
	assert.Equal(t, "ab -rwx------", string(content)+" "+info.Mode().String())
	intent, done, err := e.FindEarlier()
	require.NoError(t, err)
	assert.True(t, done)
	assert.Equal(t, "added", intent.Result)
}

func TestAnEditCutOffBeforeItsRenameIsNotDone(t *testing.T) {
	temp, e := filepath.Join(t.TempDir(), ".skep-k"), effect(t)
	require.NoError(t, os.WriteFile(temp, nil, 0o600))
	require.NoError(t, e.Intent.Write(edit.Intent{Temp: temp}))
	for range 2 {
		_, done, err := e.FindEarlier()
		require.NoError(t, err)
		assert.False(t, done)
	}
	assert.NoFileExists(t, temp)
}

func TestARewriteKeepsWhatTheModelCannotSee(t *testing.T) {
	for name, c := range map[string][3]string{
		"CRLF":              {"a\r\n", "a\nb\n", "a\r\nb\r\n"},
		"mixed line ends":   {"a\nb\r\nc\n", "a\nb\nc\nd\n", "a\nb\r\nc\nd\n"},
		"line ends written": {"a\r\n", "a\r\nb\n", "a\r\nb\n"},
		"a byte order mark": {"\ufeffa", "b", "\ufeffb"},
		"UTF-16":            {"\xff\xfea\x00\r\x00\n\x00", "é\n", "\xff\xfe\xe9\x00\r\x00\n\x00"},
		"a new file":        {"", "a\n\uFFFD", "a\n\uFFFD"},
	} {
		written, err := edit.Rewrite([]byte(c[0]), c[1])
		require.NoError(t, err, name)
		assert.Equal(t, c[2], string(written), name)
	}
	_, err := edit.Rewrite([]byte("caf\xe9"), "café")
	assert.ErrorContains(t, err, "use edit_file")
}

func TestAnAbandonedEditLeavesNoFileBehind(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".skep-k"), []byte("half"), 0o600))
	_, done, err := effect(t).Conclude(filepath.Join(dir, "file"))
	require.NoError(t, err)
	assert.False(t, done)
	assert.NoFileExists(t, filepath.Join(dir, ".skep-k"))
}

func TestAWriteKeepsWhatTheFileIsOrIsRefused(t *testing.T) {
	appendB := func(old []byte, _ bool) ([]byte, string, error) { return append(old, 'b'), "Done.", nil }
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, []byte("a"), 0o444))
	_, err := effect(t).Apply(file, appendB)
	assert.ErrorContains(t, err, "read-only (mode 444)")
	_, err = edit.Preview(file, "file", appendB)
	assert.ErrorContains(t, err, "read-only", "nobody is asked about a change that cannot be made")

	require.NoError(t, os.Chmod(file, 0o640))
	require.NoError(t, unix.Setxattr(file, "user.origin", []byte("here"), 0))
	require.NoError(t, os.Link(file, file+"2"))
	intent, err := effect(t).Apply(file, appendB)
	require.NoError(t, err)
	assert.Equal(t, "Done. The other hard links to file keep the old content.", intent.Result)
	value := make([]byte, 4)
	_, err = unix.Getxattr(file, "user.origin", value)
	require.NoError(t, err)
	assert.Equal(t, "here", string(value))

	_, _, err = edit.Replace([]byte("caf\xe9 the"), edit.Replacement{Old: "the", New: "thé"})
	assert.ErrorContains(t, err, `not UTF-8, so "é" cannot be written`)
}
