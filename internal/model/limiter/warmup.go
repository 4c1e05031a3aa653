package limiter

import (
	"context"
	"sync"
	"time"

	"github.com/skep/skep/internal/wire"
)

const (
	longestWarmup = 5 * time.Second
	cacheLasts    = 5 * time.Minute // after its last use, at the provider that keeps it shortest
)

// Warmups has one call go first with each start of a request. A provider's cache can be read only once the reply that
// writes it has begun, so calls that went beside that one would each pay in full. Its zero value is ready.
type Warmups struct {
	mu       sync.Mutex
	prefixes map[wire.Hash]*warmup
}

type warmup struct {
	over     chan struct{} // closed once the first call has begun its reply, or has failed
	lastUsed time.Time     // zero until then
}

// Await returns at once for the first call and for a cache that is warm. The others wait for the first.
// The call must then say whether its reply has begun. Only the first time that it says so counts.
func (w *Warmups) Await(ctx context.Context, prefix wire.Hash) (report func(begun bool)) {
	ctx, cancel := context.WithTimeout(ctx, longestWarmup)
	defer cancel()
	for {
		entry, isFirst := w.join(prefix)
		if !isFirst {
			select {
			case <-entry.over:
			case <-ctx.Done():
			}
		}
		if isFirst || ctx.Err() != nil || w.isWarm(entry) {
			var once sync.Once
			return func(begun bool) { once.Do(func() { w.end(prefix, entry, isFirst, begun) }) }
		}
	}
}

func (w *Warmups) join(prefix wire.Hash) (_ *warmup, isFirst bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if entry := w.prefixes[prefix]; entry != nil && !entry.hasLapsed() {
		return entry, false
	}
	fresh := map[wire.Hash]*warmup{prefix: {over: make(chan struct{})}}
	for other, entry := range w.prefixes {
		if !entry.hasLapsed() {
			fresh[other] = entry
		}
	}
	w.prefixes = fresh
	return fresh[prefix], true
}

func (e *warmup) hasLapsed() bool { return !e.lastUsed.IsZero() && time.Since(e.lastUsed) > cacheLasts }

func (w *Warmups) isWarm(entry *warmup) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !entry.lastUsed.IsZero()
}

func (w *Warmups) end(prefix wire.Hash, entry *warmup, isFirst, begun bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasWarm := !entry.lastUsed.IsZero()
	if begun {
		entry.lastUsed = time.Now()
	}
	if wasWarm || w.prefixes[prefix] != entry || !begun && !isFirst {
		return
	}
	if !begun {
		delete(w.prefixes, prefix) // Another call goes first.
	}
	close(entry.over)
}
