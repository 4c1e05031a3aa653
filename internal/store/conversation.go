package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/wire"
)

// Node is one step of a conversation: what the model was told, and what it said. Nodes never change, and
// each names the one before it by hash, so a workflow needs only the newest.
type Node struct {
	Parent   wire.Hash      `json:"parent,omitempty"`
	Messages []wire.Message `json:"messages,omitempty"`
	Reply    *chat.Reply    `json:"reply,omitempty"`   // nil where a turn ended before the model answered
	Summary  *Summary       `json:"summary,omitempty"` // in a node of its own
	Time     time.Time      `json:"time,omitzero"`
}

// usage is what the node was paid with.
func (n Node) usage() wire.Usage {
	switch {
	case n.Reply != nil:
		return n.Reply.Usage
	case n.Summary != nil:
		return n.Summary.Usage
	}
	return wire.Usage{}
}

// Conversation is the nodes of one session or agent.
type Conversation struct {
	Store
	id wire.ID
}

// Conversation opens id's conversation.
func (s Store) Conversation(id wire.ID) Conversation { return Conversation{Store: s, id: id} }

// Append stores a node durably.
func (c Conversation) Append(node Node) (wire.Hash, error) {
	encoded, err := json.Marshal(node)
	if err != nil {
		return "", err
	}
	hash := wire.HashOf(encoded)
	return hash, c.dir.write(c.node(hash).key, encoded)
}

const nodePrefix = "node-"

func (c Conversation) node(hash wire.Hash) File[Node] {
	return File[Node]{c.owned(c.id, nodePrefix+string(hash))}
}

// Node reads one node.
func (c Conversation) Node(hash wire.Hash) (Node, error) {
	if node, cached := nodeCache.get(hash); cached {
		return node, nil
	}
	var node Node
	encoded, err := c.node(hash).requireHashed(hash)
	if err == nil {
		err = json.Unmarshal(encoded, &node)
	}
	if err == nil {
		nodeCache.put(hash, node)
	}
	return node, err
}

// Nodes reads the conversation up to a checkpoint, oldest first. The last holds the pending messages.
func (c Conversation) Nodes(at wire.Checkpoint) ([]Node, error) { return c.NodesAfter("", at) }

// NodesAfter is Nodes, without a node that is known and those before it. The first one's Parent says whether that was met.
func (c Conversation) NodesAfter(known wire.Hash, at wire.Checkpoint) ([]Node, error) {
	nodes := []Node{{Parent: at.Head, Messages: at.Pending}}
	for hash := at.Head; hash != "" && hash != known; hash = nodes[len(nodes)-1].Parent {
		node, err := c.Node(hash)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	slices.Reverse(nodes)
	return nodes, nil
}

// CachedReply is the reply to the request that a checkpoint makes, so that a retry does not pay for it again.
func (c Conversation) CachedReply(at wire.Checkpoint) BestEffort[wire.ModelReply] {
	pending, _ := json.Marshal(at.Pending)
	return BestEffort[wire.ModelReply]{c.owned(c.id, "reply-"+string(wire.HashOf([]byte(at.Head), pending, fmt.Append(nil, at.Compact, at.CompactionAttempts))))}
}
