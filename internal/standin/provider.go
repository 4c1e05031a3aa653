package standin

import (
	"hash/maphash"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

// Provider is how the stand-in behaves around its script. The zero value answers at once, and limits nothing.
type Provider struct {
	ReplyTime       time.Duration // over which each reply is streamed
	MaxCalls        int           // at once; further calls get a 429
	TokensPerMinute int           // of input; further calls get a 429 that says when to come back
	Slots           int           // calls served at once; further calls queue in silence, as on a local server
	CachesPrefixes  bool          // the start of a request that has been seen before is reported as cached
}

// Behave changes the provider's behaviour for the requests to come.
func (m *Model) Behave(provider Provider) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.provider, m.slots = provider, make(chan struct{}, provider.Slots)
	m.tokens = rate.NewLimiter(rate.Limit(provider.TokensPerMinute)/60, provider.TokensPerMinute)
}

// admit takes a request in, or returns the rate limit that it meets.
func (m *Model) admit(request *Request) (refusal Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	request.provider, request.slots = m.provider, m.slots
	if m.provider.MaxCalls > 0 && m.inFlight >= m.provider.MaxCalls {
		return Fail(http.StatusTooManyRequests, "Too many requests at once.")
	}
	if m.provider.TokensPerMinute > 0 {
		reservation := m.tokens.ReserveN(time.Now(), request.tokens())
		if !reservation.OK() {
			return Fail(http.StatusTooManyRequests, "Request too large for the limit on tokens per minute.")
		}
		if delay := reservation.Delay(); delay > 0 {
			reservation.Cancel()
			limited := Fail(http.StatusTooManyRequests, "Rate limit reached on tokens per minute.")
			limited.RetryAfter = delay
			return limited
		}
	}
	m.inFlight++
	request.admitted, request.charge.Input = true, request.tokens()
	if m.provider.CachesPrefixes {
		request.charge.Cached = m.cachePrefixes(request.Body) / bytesPerToken
	}
	return Reply{}
}

const cacheBlockBytes = 256 * bytesPerToken

// cachePrefixes remembers each whole block of a body with all that precedes it, and returns how many bytes it knew.
func (m *Model) cachePrefixes(body []byte) (known int) {
	var prefix maphash.Hash
	prefix.SetSeed(m.seed)
	for end := cacheBlockBytes; end <= len(body); end += cacheBlockBytes {
		_, _ = prefix.Write(body[end-cacheBlockBytes : end])
		if m.prefixes[prefix.Sum64()] {
			known = end
		}
		m.prefixes[prefix.Sum64()] = true
	}
	return known
}

// awaitSlot returns what gives the slot back. It sends nothing while it waits.
func (r *Request) awaitSlot() (release func()) {
	if r.provider.Slots == 0 {
		return func() {}
	}
	select {
	case r.slots <- struct{}{}:
		return func() { <-r.slots }
	case <-r.Done():
		return func() {}
	}
}
