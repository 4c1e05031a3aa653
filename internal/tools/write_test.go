package tools

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/skeptype"
)

func TestAWholeFileWriteKeepsWhatTheModelHasNotSeen(t *testing.T) {
	const (
		key     = "sk-test-0123456789"
		read    = `read_file {"path":"f"}`
		write   = `write_file {"path":"./f","content":"new"}`
		edit    = `edit_file {"path":"f","old_string":"a","new_string":"A"}`
		persons = "the person adds a line"
	)
	long := strings.Repeat("x", 3000)
	for name, c := range map[string]struct {
		before      string
		steps       []string
		said, after string
	}{
		"read whole": {"a\nb\n", []string{read, write}, "^Wrote 3 bytes to ./f. That replaced 2 lines.$", "new"},
		"read in pages": {
			"a\nb\n", []string{`read_file {"path":"f","limit":1}`, `read_file {"path":"f","offset":2}`, write},
			"^Wrote", "new",
		},
		"read and edited": {"a\nb\n", []string{read, edit, write}, "^Wrote 3 bytes to ./f. That replaced 2 lines.$", "new"},
		"never read": {
			"a\nb\n", []string{write}, "replaced 2 lines that you had not read, which are kept in /", "new",
		},
		"read in part": {
			"a\nb\n", []string{`read_file {"path":"f","offset":2}`, write},
			"^Error: you have read only a part", "a\nb\n",
		},
		"a line read in part": {
			long, []string{read, write}, "^Error: you have read only a part.*offset 1 and column 2000", long,
		},
		"a line read with a gap": {
			long, []string{read, `read_file {"path":"f","column":2500}`, write}, "^Error: .*column 2000", long,
		},
		"a line read on": {long, []string{read, `read_file {"path":"f","column":2000}`, write}, "^Wrote", "new"},
		"changed since": {
			"a\n", []string{read, persons, write}, "^Error: ./f has changed since you read it", "a\nmine\n",
		},
		"changed, edited":   {"a\n", []string{read, persons, edit, write}, "^Error: ./f has changed", "A\nmine\n"},
		"written, changed":  {"", []string{write, persons, write}, "^Error: ./f has changed", "newmine\n"},
		"changed, and read": {"a\n", []string{read, persons, read, write}, "^Wrote", "new"},
		"with a secret":     {"KEY=" + key, []string{read, write}, "^Error: ./f holds a secret", "KEY=" + key},
	} {
		t.Run(name, func(t *testing.T) {
			b := newRig(t, t.TempDir(), skeptype.ModeYolo)
			b.scope.Caller.Env = []string{"SKEP_API_KEY=" + key}
			path := filepath.Join(b.scope.Dir, "f")
			require.NoError(t, os.WriteFile(path, []byte(c.before), 0o600))
			var result Result
			for _, step := range c.steps {
				if step == persons {
					content, err := os.ReadFile(path)
					require.NoError(t, errors.Join(err, os.WriteFile(path, append(content, "mine\n"...), 0o600)))
				} else {
					result = b.call(step)
				}
			}
			after, _ := os.ReadFile(path)
			assert.Regexp(t, c.said, result.Text)
			assert.Equal(t, c.after, string(after))
			if _, copied, kept := strings.Cut(result.Text, "kept in "); kept {
				content, _ := os.ReadFile(copied)
				assert.Equal(t, c.before, string(content))
			}
		})
	}
}
