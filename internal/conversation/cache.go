package conversation

import (
	"math"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/skep/skep/internal/wire"
)

// nodeCache spares a long conversation the reading of all its nodes at every step. Nodes never change, and are
// named by their content, so one cache serves all homes. It is bounded by bytes, since nodes differ much in size.
var (
	cachedBytes  atomic.Int64
	nodeCache, _ = lru.NewWithEvict(math.MaxInt, func(_ wire.Hash, old cachedNode) { cachedBytes.Add(-old.bytes) })
)

const (
	maxCachedBytes = 16 << 20
	nodeOverhead   = 512 // about what a node takes in memory beyond its JSON
)

type cachedNode struct {
	Node
	bytes int64
}

func cacheNode(hash wire.Hash, node Node, encodedBytes int) {
	entry := cachedNode{Node: node, bytes: int64(encodedBytes + nodeOverhead)}
	if known, _ := nodeCache.ContainsOrAdd(hash, entry); !known {
		cachedBytes.Add(entry.bytes)
	}
	for cachedBytes.Load() > maxCachedBytes && nodeCache.Len() > 0 {
		nodeCache.RemoveOldest()
	}
}
