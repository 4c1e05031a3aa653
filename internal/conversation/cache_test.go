package conversation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
)

func TestALongTextIsReadFromTheStoreOnce(t *testing.T) {
	c, long := newConversation(t), strings.Repeat(t.TempDir(), 200)
	stored, err := c.texts.SaveText(long)
	require.NoError(t, err)
	require.NotEmpty(t, stored.Hash)
	for range 2 {
		read, err := c.text(stored)
		require.NoError(t, err)
		assert.Equal(t, long, read)
		require.NoError(t, c.texts.RemoveAll())
	}
}

func TestACacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	const size = 100
	kept := newCache[int](2 * (size + entryOverhead))
	kept.add("a", 1, size)
	kept.add("b", 2, size)
	kept.get("a")
	kept.add("c", 3, size)
	assert.Equal(t, []wire.Hash{"a", "c"}, kept.entries.Keys())
}
