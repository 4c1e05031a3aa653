package store

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skep/skep/internal/standin/property"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func newStore(t *testing.T) Store { return Of(home.Home{Dir: t.TempDir()}, "s") }

func TestAnyTextComesBackWholeAndTravelsSmall(t *testing.T) {
	texts := newStore(t)
	property.Check(t, func(t *rapid.T) {
		whole := strings.Repeat(rapid.String().Draw(t, "piece"), rapid.IntRange(0, 2000).Draw(t, "repeats"))
		saved, err := texts.SaveText(whole)
		require.NoError(t, err)
		encoded, err := json.Marshal(saved.Excerpt)
		require.NoError(t, err)
		assert.LessOrEqual(t, len(encoded), inlineBytes)
		loaded, err := texts.LoadText(saved)
		require.NoError(t, err)
		assert.Equal(t, whole, loaded)
	})
}

func TestAnAlteredTextIsDamageWithAWayOut(t *testing.T) {
	texts := newStore(t)
	hash, err := texts.Put("words")
	require.NoError(t, err)
	require.NoError(t, texts.At("texts", string(hash)).WriteBytes([]byte("wordz")))
	_, err = texts.Get(hash)
	assert.True(t, disk.IsDamage(err))
	assert.ErrorContains(t, err, "skep rm s")
}

func TestPuttingATextAgainRepairsIt(t *testing.T) {
	texts := newStore(t)
	require.NoError(t, texts.At("texts", string(wire.HashOf("words"))).WriteBytes([]byte("wo")))
	hash, err := texts.Put("words")
	require.NoError(t, err)
	stored, err := texts.Get(hash)
	require.NoError(t, err)
	assert.Equal(t, "words", stored)
}

func TestAMissingFileIsAnErrorOnlyWhereItIsRequired(t *testing.T) {
	file := FileAt[int](newStore(t).At("n"))
	_, found, err := file.Read()
	require.NoError(t, err)
	assert.False(t, found)
	_, err = file.Require()
	assert.True(t, disk.IsDamage(err))
}

func TestAGarbledFileIsDamageUnlessItMayBeLost(t *testing.T) {
	blob := newStore(t).At("n")
	require.NoError(t, blob.WriteBytes([]byte("{")))
	_, _, err := FileAt[int](blob).Read()
	assert.True(t, disk.IsDamage(err))
	_, found := BestEffortAt[int](blob).Read()
	assert.False(t, found)
}

func TestAWriteDoesNotBringBackAHome(t *testing.T) {
	h := home.Home{Dir: filepath.Join(t.TempDir(), "moved")}
	require.Error(t, FileAt[int](Work(h, "s").At("n")).Write(1))
	BestEffortAt[int](Work(h, "s").At("n")).Write(1)
	assert.NoDirExists(t, h.Dir)
}

func TestWhatSpansSessionsIsNoSession(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	for _, blob := range []Blob{Work(h, "b.a1").At("n"), Work(h, "a").At("n"), Top(h).At(".stops", "a")} {
		require.NoError(t, blob.WriteBytes(nil))
	}
	roots, err := Roots(h)
	require.NoError(t, err)
	assert.Equal(t, []skeptype.ID{"a", "b"}, roots)
}
