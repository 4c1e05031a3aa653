package owned_test

import (
	"io"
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

func TestAStreamThatFailsLeavesOnlyTheOldFile(t *testing.T) {
	h, path := home.Home{Dir: t.TempDir()}, filepath.Join(t.TempDir(), "out.csv")
	_, err := owned.Write(h, path, []byte("old"))
	require.NoError(t, err)
	_, err = owned.Stream(h, path, func(file io.Writer) error {
		_, _ = file.Write(make([]byte, 1<<20))
		return io.ErrUnexpectedEOF
	})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	kept, _ := os.ReadFile(path)
	assert.Equal(t, "old", string(kept))
	files, _ := os.ReadDir(filepath.Dir(path))
	assert.Len(t, files, 1)
}
