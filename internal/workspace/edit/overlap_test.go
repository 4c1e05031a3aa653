package edit

import (
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
)

// Temporal starts another attempt when one is slow or frozen, and a stop concludes a call whose attempt still runs.

// fileChange replaces END in the file a, as an edit or as a batch.
type fileChange struct {
	dir      string
	attempt  func() error
	conclude func() (done bool, err error)
}

func migrate(old []byte, _ bool) ([]byte, string, error) {
	content, _, err := Replace(old, Replacement{Old: "END", New: "new END"})
	return content, "Done.", err
}

func newEdit(h home.Home, dir string) fileChange {
	e := EffectOf(h, "s", "k")
	return fileChange{
		dir: dir,
		attempt: func() error {
			_, done, err := e.FindEarlier()
			if err == nil && !done {
				_, err = e.Apply(dir+"/a", migrate)
			}
			return err
		},
		conclude: func() (bool, error) {
			_, done, err := e.Conclude(dir + "/a")
			return done, err
		},
	}
}

func newBatch(h home.Home, dir string) fileChange {
	b, paths := BatchOf(h, "s", "k"), []string{dir + "/a"}
	return fileChange{
		dir: dir,
		attempt: func() error {
			_, done, err := b.FindEarlier()
			if err == nil && !done {
				_, err = b.Apply(paths, func(d *Draft) (string, error) { return d.Change(paths[0], migrate) })
			}
			return err
		},
		conclude: func() (bool, error) {
			_, done, err := b.Conclude(paths)
			return done, err
		},
	}
}

// forEachChange runs a test so many times on an edit, and as often on a batch.
func forEachChange(t *testing.T, times int, test func(*testing.T, fileChange)) {
	for name, newChange := range map[string]func(home.Home, string) fileChange{"edit": newEdit, "batch": newBatch} {
		t.Run(name, func(t *testing.T) {
			for range times {
				dir := t.TempDir()
				require.NoError(t, os.WriteFile(dir+"/a", []byte("END"), 0o600))
				test(t, newChange(home.Home{Dir: t.TempDir()}, dir))
			}
		})
	}
}

func TestAttemptsThatOverlapMakeOneChange(t *testing.T) {
	forEachChange(t, 30, func(t *testing.T, change fileChange) {
		var attempts sync.WaitGroup
		for range 4 {
			attempts.Go(func() { assert.NoError(t, change.attempt()) })
		}
		attempts.Wait()
		require.Equal(t, map[string]string{"a": "new END"}, contents(t, change.dir))
	})
}

func TestAnAttemptAfterTheConclusionChangesNothing(t *testing.T) {
	forEachChange(t, 1, func(t *testing.T, change fileChange) {
		done, err := change.conclude()
		require.NoError(t, err)
		assert.False(t, done)
		assert.ErrorIs(t, change.attempt(), store.ErrCutOff)
		assert.Equal(t, map[string]string{"a": "END"}, contents(t, change.dir))
	})
}

func TestAConclusionBesideAnAttemptIsTrue(t *testing.T) {
	forEachChange(t, 30, func(t *testing.T, change fileChange) {
		attempted := make(chan error)
		go func() { attempted <- change.attempt() }()
		done, err := change.conclude()
		attemptErr := <-attempted
		require.NoError(t, err)
		if done {
			require.NoError(t, attemptErr)
			require.Equal(t, map[string]string{"a": "new END"}, contents(t, change.dir))
		} else {
			require.ErrorIs(t, attemptErr, store.ErrCutOff)
			require.Equal(t, map[string]string{"a": "END"}, contents(t, change.dir))
		}
	})
}

func TestAnAttemptAfterTheConclusionMakesNoFolder(t *testing.T) {
	h, dir := home.Home{Dir: t.TempDir()}, t.TempDir()
	path := dir + "/new/file"
	write := func([]byte, bool) ([]byte, string, error) { return []byte("text"), "Done.", nil }
	require.NoError(t, store.CutOffOf(h, "s", "k").Record())

	_, err := EffectOf(h, "s", "k").Apply(path, write)
	assert.ErrorIs(t, err, store.ErrCutOff)
	_, err = BatchOf(h, "s", "k").Apply([]string{path}, func(d *Draft) (string, error) { return d.Change(path, write) })
	assert.ErrorIs(t, err, store.ErrCutOff)
	assert.Empty(t, contents(t, dir))
}

func TestEveryAttemptHearsOfTheFilesThatABatchLeft(t *testing.T) {
	for range 30 {
		batch, dir := crashedBatch(t, 1)
		require.NoError(t, os.WriteFile(dir+"/a", []byte("mine"), 0o600))
		var attempts sync.WaitGroup
		for range 4 {
			attempts.Go(func() {
				record, _, err := batch.FindEarlier()
				assert.NoError(t, err)
				assert.Equal(t, []string{dir + "/a", dir + "/b"}, record.Skipped)
			})
		}
		attempts.Wait()
	}
}
