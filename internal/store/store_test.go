package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
)

func newConversation(t *testing.T) Conversation {
	return Of(home.Home{Dir: t.TempDir()}, "s").Conversation("s")
}

// chain appends replies of one call and ten tokens each. Their text keeps the tests' nodes apart in the cache.
func chain(t *testing.T, c Conversation, parent wire.Hash, length int) (hashes []wire.Hash) {
	for range length {
		reply := chat.Reply{Text: t.Name(), Calls: make([]chat.ToolCall, 1), Usage: wire.Usage{Input: 10}}
		hash, err := c.Append(Node{Parent: parent, Reply: &reply, Time: time.Now()})
		require.NoError(t, err)
		parent, hashes = hash, append(hashes, hash)
	}
	return hashes
}

func TestContentIsCheckedAgainstItsHash(t *testing.T) {
	c := newConversation(t)
	text, err := c.Put("a long text")
	require.NoError(t, err)
	node := chain(t, c, "", 1)[0]
	for path, read := range map[string]func() error{
		c.dir.path("s/texts/" + string(text)): func() error { _, err := c.Get(text); return err },
		c.dir.path(c.node(node).key):          func() error { _, err := c.Node(node); return err },
	} {
		require.NoError(t, os.WriteFile(path, []byte("{}"), 0o600))
		assert.ErrorContains(t, read(), path+" is damaged")
		require.NoError(t, os.Remove(path))
		assert.ErrorContains(t, read(), path+" is missing")
		assert.True(t, disk.IsDamage(read()))
	}
}

func TestAConversationIsRecoveredFromItsLongestChain(t *testing.T) {
	c := newConversation(t)
	nodes := chain(t, c, "", 4)
	chain(t, c, nodes[0], 1) // a reply that came too late for its turn
	for _, from := range []wire.Checkpoint{{}, {Head: nodes[1], Calls: 2, Usage: wire.Usage{Input: 20}}} {
		at, err := c.Recover(from)
		require.NoError(t, err)
		assert.Equal(t, wire.Checkpoint{Head: nodes[3], Calls: 4, Usage: wire.Usage{Input: 40}}, at)
	}
	require.NoError(t, c.node(nodes[2]).Remove())
	_, err := c.Recover(wire.Checkpoint{})
	assert.ErrorContains(t, err, string(nodes[2])+" is missing")
}

func TestALostMeterIsCountedAgain(t *testing.T) {
	for name, lose := range map[string]func(string) error{"deleted": os.Remove, "emptied": func(path string) error { return os.Truncate(path, 0) }} {
		t.Run(name, func(t *testing.T) {
			c := newConversation(t)
			require.NoError(t, c.Session().Write(Session{ID: "s"}))
			require.NoError(t, c.Charge("local", Spending{Usage: wire.Usage{Input: 30}, CutOff: 5}))
			chain(t, c, "", 3)
			c.LostTokens("s").Write(LostTokens{Spending: Spending{CutOff: 5}})
			require.NoError(t, lose(c.dir.path("s/usage/local")))

			assert.Equal(t, 35, c.Spent().Total())
			require.NoError(t, c.Charge("local", Spending{Usage: wire.Usage{Output: 1}}))
			assert.Equal(t, Spending{Usage: wire.Usage{Input: 30, Output: 1}, CutOff: 5}, c.Spent())
		})
	}
}

func TestAWriteDoesNotBringBackAHome(t *testing.T) {
	h := home.Home{Dir: filepath.Join(t.TempDir(), "moved")}
	assert.ErrorIs(t, Of(h, "s").Session().Write(Session{}), fs.ErrNotExist)
	assert.NoDirExists(t, h.Dir)
}
