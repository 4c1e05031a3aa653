package conversation

import (
	"math"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/skep/skep/internal/wire"
)

// These spare a long conversation the reading of all its nodes and long texts at every step. Neither ever changes, and
// both are named by their content, so one cache serves all homes.
var (
	nodeCache = newCache[Node](16 << 20)
	textCache = newCache[string](64 << 20)
)

// cache is bounded by bytes, since its values differ much in size.
type cache[T any] struct {
	entries   *lru.Cache[wire.Hash, cached[T]]
	bytes     atomic.Int64
	mostBytes int64
}

type cached[T any] struct {
	value T
	bytes int64
}

// entryOverhead is about what a value takes in memory beyond its stored form.
const entryOverhead = 512

func newCache[T any](mostBytes int64) *cache[T] {
	c := &cache[T]{mostBytes: mostBytes}
	c.entries, _ = lru.NewWithEvict(math.MaxInt, func(_ wire.Hash, old cached[T]) { c.bytes.Add(-old.bytes) })
	return c
}

func (c *cache[T]) get(hash wire.Hash) (T, bool) {
	entry, found := c.entries.Get(hash)
	return entry.value, found
}

func (c *cache[T]) add(hash wire.Hash, value T, storedBytes int) {
	entry := cached[T]{value: value, bytes: int64(storedBytes + entryOverhead)}
	if known, _ := c.entries.ContainsOrAdd(hash, entry); !known {
		c.bytes.Add(entry.bytes)
	}
	for c.bytes.Load() > c.mostBytes && c.entries.Len() > 0 {
		c.entries.RemoveOldest()
	}
}

// text reads one that a message has, or an image.
func (c Conversation) text(said wire.Text) (string, error) {
	if said.Hash == "" {
		return said.Excerpt, nil
	}
	if known, found := textCache.get(said.Hash); found {
		return known, nil
	}
	whole, err := c.texts.Get(said.Hash)
	if err == nil {
		textCache.add(said.Hash, whole, len(whole))
	}
	return whole, err
}
