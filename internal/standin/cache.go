package standin

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/skep/skep/skeptype"
)

// These are the rules of Anthropic's cache. OpenAI's needs no marks, and is otherwise much the same.
const (
	leastCachedTokens = 1024
	maxMarks          = 4
	lookBackBlocks    = 20
)

// cacheBlock is a tool, a system prompt or a piece of a message, in the order in which a model reads them.
type cacheBlock struct {
	prefix string // names it with all that precedes it
	tokens int
	marked bool
}

// sign names a text in a way that no other provider or model does.
func (r *Request) sign(parts ...string) string {
	sum := sha256.Sum256([]byte(r.secret + r.Model + strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// blockOverhead is about what a chat template adds to a block, in bytes.
const blockOverhead = 40

func (r *Request) addBlock(content string, marked bool) {
	r.blocks = append(r.blocks, cacheBlock{
		prefix: r.sign(r.prefix(), content), tokens: (len(content) + blockOverhead) / bytesPerToken, marked: marked,
	})
}

// prefix names all the blocks so far.
func (r *Request) prefix() string {
	if len(r.blocks) == 0 {
		return ""
	}
	return r.blocks[len(r.blocks)-1].prefix
}

func (r *Request) addTool(tool Tool) {
	r.Tools = append(r.Tools, tool)
	r.addBlock(tool.Name+tool.Description+string(tool.Parameters), false)
}

func tokensOf(blocks []cacheBlock) (tokens int) {
	for _, block := range blocks {
		tokens += block.tokens
	}
	return tokens
}

// cacheMark is a block's cache_control.
type cacheMark struct{ Type, TTL string }

// isMarked checks a block's mark, which may be nil, against those before it.
func (r *Request) isMarked(mark *cacheMark) (bool, error) {
	if mark == nil {
		return false, nil
	}
	r.marks = append(r.marks, *mark)
	switch {
	case len(r.marks) > maxMarks:
		return true, errors.New("a maximum of 4 blocks with cache_control may be provided")
	case mark.TTL == "1h" && slices.ContainsFunc(r.marks, func(m cacheMark) bool { return m.TTL != "1h" }):
		return true, errors.New("a ttl='1h' cache_control block must not come after a ttl='5m' one")
	}
	return true, nil
}

func (r *Request) needsMarks() bool {
	return r.Protocol == skeptype.ProtocolMessages || r.provider.NeedsCacheMarks
}

// entry names a block in the cache. With no marks, a request finds only what was sent with the same key.
func (r *Request) entry(block cacheBlock) string {
	if r.needsMarks() {
		return block.prefix
	}
	return r.CacheKey + block.prefix
}

// useCache returns how many of a request's tokens are read from the cache, and how many it will write.
func (m *Model) useCache(r *Request) (read, written int) {
	hit, end := 0, 0
	for i, block := range r.blocks {
		isSearched := !r.needsMarks() || slices.ContainsFunc(r.blocks[i:min(i+lookBackBlocks, len(r.blocks))],
			func(later cacheBlock) bool { return later.marked })
		if isSearched && m.cache[r.entry(block)] {
			hit = i + 1
		}
		if block.marked || !r.needsMarks() {
			end = i + 1
		}
	}
	if tokensOf(r.blocks[:end]) < leastCachedTokens {
		return 0, 0
	}
	return tokensOf(r.blocks[:hit]), tokensOf(r.blocks[hit:end])
}

// fillCache is called as a reply begins. Until then, no other request can read what this one writes.
func (m *Model) fillCache(r *Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	tokens := 0
	for _, block := range r.blocks {
		tokens += block.tokens
		if r.provider.CachesPrefixes && tokens >= leastCachedTokens && (block.marked || !r.needsMarks()) {
			m.cache[r.entry(block)] = true
		}
	}
}

// PerfectBill is what the answered requests would have cost if every block that was sent again had been written once,
// and read ever after, and if no other block had been written.
func (m *Model) PerfectBill() (bill Bill) {
	m.mu.Lock()
	defer m.mu.Unlock()
	answered := slices.DeleteFunc(slices.Clone(m.requests), func(r *Request) bool { return r.charge.Ending != Answered })
	uses, written := map[string]int{}, map[string]bool{}
	for _, request := range answered {
		for _, block := range request.blocks {
			uses[block.prefix]++
		}
	}
	for _, request := range answered {
		charge := request.charge
		charge.Cached, charge.CacheWrite = 0, 0
		for _, block := range request.blocks {
			if written[block.prefix] {
				charge.Cached += block.tokens
			} else if uses[block.prefix] > 1 {
				charge.CacheWrite += block.tokens
				written[block.prefix] = true
			}
		}
		bill = append(bill, charge)
	}
	return bill
}
