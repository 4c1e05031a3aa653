package conversation

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/skep/skep/internal/wire"
)

// allNodes reads all of a conversation's nodes, whether a checkpoint leads to them or not.
// With an error, it still returns those that it could read.
func (c Conversation) allNodes() (map[wire.Hash]Node, error) {
	names, err := c.work.List()
	nodes := map[wire.Hash]Node{}
	for _, name := range names {
		if hash, isNode := strings.CutPrefix(name, nodePrefix); isNode {
			node, readErr := c.Node(wire.Hash(hash))
			err = cmp.Or(err, readErr)
			if readErr == nil {
				nodes[wire.Hash(hash)] = node
			}
		}
	}
	return nodes, err
}

// Recover finds where a conversation stands once Temporal no longer has its history. It starts from the
// checkpoint of the last turn that ended, which may be empty, and follows the longest chain of nodes after that.
func (c Conversation) Recover(at wire.Checkpoint) (wire.Checkpoint, error) {
	nodes, err := c.allNodes()
	if err != nil {
		return at, err
	}
	children := map[wire.Hash][]wire.Hash{}
	for _, hash := range slices.Sorted(maps.Keys(nodes)) {
		parent := nodes[hash].Parent
		if _, found := nodes[parent]; !found && parent != "" {
			return at, c.nodeBlob(parent).Damage(fs.ErrNotExist)
		}
		children[parent] = append(children[parent], hash)
	}
	known := at.Head
	for level := children[known]; len(level) > 0; {
		at.Head = slices.MaxFunc(level, func(a, b wire.Hash) int { return nodes[a].Time.Compare(nodes[b].Time) })
		var next []wire.Hash
		for _, hash := range level {
			next = append(next, children[hash]...)
		}
		level = next
	}
	for hash := at.Head; hash != known; hash = nodes[hash].Parent {
		at.Usage, at.Inbox = at.Usage.Plus(nodes[hash].usage()), nil // The next turn has read the inbox.
		if reply := nodes[hash].Reply; reply != nil {
			at.Calls += len(reply.Calls())
		}
	}
	return at, nil
}

// CountUsage adds up the tokens of every node that can be read.
func (c Conversation) CountUsage() (total wire.Usage) {
	nodes, _ := c.allNodes()
	for _, node := range nodes {
		total = total.Plus(node.usage())
	}
	return total
}
