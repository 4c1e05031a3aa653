package conversation

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func newConversation(t *testing.T) Conversation {
	return Open(home.Home{Dir: t.TempDir()}, "s")
}

// chain appends replies of one call and ten tokens each. Their text keeps the tests' nodes apart in the cache.
func chain(t *testing.T, c Conversation, parent wire.Hash, length int) (hashes []wire.Hash) {
	for range length {
		reply := replyWith(t.Name(), 1)
		hash, err := c.Append(Node{Parent: parent, Reply: &reply, Time: time.Now()})
		require.NoError(t, err)
		parent, hashes = hash, append(hashes, hash)
	}
	return hashes
}

func TestContentIsCheckedAgainstItsHash(t *testing.T) {
	c := newConversation(t)
	text, err := c.texts.Put("a long text")
	require.NoError(t, err)
	node := chain(t, c, "", 1)[0]
	for path, read := range map[string]func() error{
		c.texts.At("texts", string(text)).Path(): func() error { _, err := c.texts.Get(text); return err },
		c.nodeBlob(node).Path():                  func() error { _, err := c.Node(node); return err },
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
	require.NoError(t, c.nodeBlob(nodes[2]).Remove())
	_, err := c.Recover(wire.Checkpoint{})
	assert.ErrorContains(t, err, string(nodes[2])+" is missing")
}

// replyWith makes a reply of ten input tokens, with a text and some calls.
func replyWith(text string, calls int) model.Reply {
	reply := model.Reply{Usage: wire.Usage{Input: 10}}
	reply.Role, reply.Origin.Kind, reply.Parts = skeptype.RoleAssistant, skeptype.OriginModel,
		[]model.Part{{Text: text}}
	for position := range calls {
		reply.Parts = append(reply.Parts, model.Part{Call: &model.ToolCall{ID: strconv.Itoa(position), Name: "bash"}})
	}
	return reply
}
