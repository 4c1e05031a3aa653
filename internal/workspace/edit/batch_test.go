package edit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/home"
)

// crashedBatch leaves a batch that appends to a and moves b to c, as a crash after some of its steps would.
func crashedBatch(t *testing.T, steps int) (Batch, string) {
	dir, batch := t.TempDir(), BatchOf(home.Home{Dir: t.TempDir()}, "s", "k")
	require.NoError(t, os.WriteFile(dir+"/a", []byte("a"), 0o600))
	require.NoError(t, os.WriteFile(dir+"/b", []byte("b"), 0o700))
	record, err := batch.stage(func(d *Draft) (string, error) {
		_, err := d.Move(dir+"/b", dir+"/c")
		require.NoError(t, err)
		return d.Change(dir+"/a", func(old []byte, _ bool) ([]byte, string, error) { return append(old, '+'), "done", nil })
	})
	require.NoError(t, err)
	require.NoError(t, batch.record.Write(record))
	for _, step := range record.Steps[:steps] {
		require.NoError(t, step.take())
	}
	return batch, dir
}

func contents(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	all := map[string]string{}
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		all[entry.Name()] = string(content)
	}
	return all
}

func TestABatchIsFinishedOnceAfterACrashAtAnyStep(t *testing.T) {
	for steps := range 4 {
		batch, dir := crashedBatch(t, steps)
		for range 2 {
			record, done, err := batch.FindEarlier()
			require.NoError(t, err)
			assert.True(t, done && record.Result == "done" && record.Cause == "")
			assert.Equal(t, map[string]string{"a": "a+", "c": "b"}, contents(t, dir))
		}
		moved, _ := os.Stat(dir + "/c")
		assert.Equal(t, "-rwx------", moved.Mode().String())
	}
}

func TestABatchLeavesAFileThatChangedWhileSkepWasDown(t *testing.T) {
	batch, dir := crashedBatch(t, 1)
	require.NoError(t, os.WriteFile(dir+"/a", []byte("mine"), 0o600))
	for range 2 {
		record, done, err := batch.FindEarlier()
		require.NoError(t, err)
		assert.True(t, done)
		assert.Equal(t, []string{dir + "/a", dir + "/b"}, record.Skipped)
		assert.Equal(t, map[string]string{"a": "mine", "b": "b", "c": "b"}, contents(t, dir))
	}
}

func TestABatchThatCannotBeFinishedIsNotBegun(t *testing.T) {
	batch, dir := crashedBatch(t, 0)
	require.NoError(t, os.WriteFile(dir+"/b", []byte("mine"), 0o600))
	_, _, err := batch.FindEarlier()
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "a", "b": "mine"}, contents(t, dir))
}
