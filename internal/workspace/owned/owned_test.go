package owned_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/workspace/owned"
)

func TestOnlySkepsOwnResultsAreOverwritten(t *testing.T) {
	h, path := home.Home{Dir: t.TempDir()}, filepath.Join(t.TempDir(), "out.csv")
	for _, c := range []struct{ persons, results, aside string }{
		{persons: "a file from before", results: "1", aside: path + ".~1~"}, {results: "1,2"}, {
			persons: "1,2 and notes", results: "1,2,3", aside: path + ".~2~",
		},
	} {
		if c.persons != "" {
			require.NoError(t, os.WriteFile(path, []byte(c.persons), 0o600))
		}
		aside, err := owned.Write(h, path, []byte(c.results))
		require.NoError(t, err)
		kept, _ := os.ReadFile(aside)
		written, _ := os.ReadFile(path)
		assert.Equal(t, []string{c.aside, c.persons, c.results}, []string{aside, string(kept), string(written)})
	}
}
