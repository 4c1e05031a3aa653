package tools_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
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
		"read whole":        {"a\nb\n", []string{read, write}, "^Wrote 3 bytes to ./f.$", "new"},
		"read in pages":     {"a\nb\n", []string{`read_file {"path":"f","limit":1}`, `read_file {"path":"f","offset":1}`, write}, "^Wrote", "new"},
		"read and edited":   {"a\nb\n", []string{read, edit, write}, "^Wrote 3 bytes to ./f.$", "new"},
		"never read":        {"a\nb\n", []string{write}, "replaced 4 bytes that you had not read, which are kept in /", "new"},
		"read in part":      {"a\nb\n", []string{`read_file {"path":"f","offset":1}`, write}, "^Error: you have read only a part", "a\nb\n"},
		"changed since":     {"a\n", []string{read, persons, write}, "^Error: ./f has changed since you read it", "a\nmine\n"},
		"changed, edited":   {"a\n", []string{read, persons, edit, write}, "^Error: ./f has changed", "A\nmine\n"},
		"written, changed":  {"", []string{write, persons, write}, "^Error: ./f has changed", "newmine\n"},
		"changed, and read": {"a\n", []string{read, persons, read, write}, "^Wrote", "new"},
		"with a secret":     {"KEY=" + key, []string{read, write}, "^Error: ./f holds a secret", "KEY=" + key},
	} {
		t.Run(name, func(t *testing.T) {
			path, h := filepath.Join(t.TempDir(), "f"), home.Home{Dir: t.TempDir()}
			require.NoError(t, os.WriteFile(path, []byte(c.before), 0o600))
			require.NoError(t, store.Of(h, "s").Record("s").Write(store.Record{}))
			setting := tools.Setting{Type: wire.TypeLead, Session: store.Session{ID: "s", Dir: filepath.Dir(path)}, Policy: wire.Policy{Mode: wire.ModeYolo}}
			setting.Caller.Env = []string{"SKEP_API_KEY=" + key}

			var result tools.Result
			for i, step := range c.steps {
				content, err := os.ReadFile(path)
				if tool, arguments, _ := strings.Cut(step, " "); step == persons {
					err = errors.Join(err, os.WriteFile(path, append(content, "mine\n"...), 0o600))
				} else {
					result, err = tools.Run(t.Context(), &tools.Invocation{
						ToolCall: chat.ToolCall{Name: tool, Arguments: arguments}, Agent: "s", Key: wire.EffectKey(strconv.Itoa(i)),
						Proceed: func() error { return nil }, Setting: setting, Ledger: runs.Ledger{Home: h},
					})
				}
				require.NoError(t, err)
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
