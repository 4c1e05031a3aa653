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
	for name, c := range map[string]struct {
		before      string
		steps       []string
		said, after string
	}{
		"read whole": {"a\nb\n", []string{read, write}, "^Wrote 3 bytes to ./f.$", "new"},
		"read in pages": {
			"a\nb\n", []string{`read_file {"path":"f","limit":1}`, `read_file {"path":"f","offset":1}`, write},
			"^Wrote", "new",
		},
		"read and edited": {"a\nb\n", []string{read, edit, write}, "^Wrote 3 bytes to ./f.$", "new"},
		"never read": {
			"a\nb\n", []string{write}, "replaced 4 bytes that you had not read, which are kept in /", "new",
		},
		"read in part": {
			"a\nb\n", []string{`read_file {"path":"f","offset":1}`, write},
			"^Error: you have read only a part", "a\nb\n",
		},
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
