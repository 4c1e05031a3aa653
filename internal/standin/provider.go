package standin

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/skep/skep/skeptype"
)

// Provider is how the stand-in behaves around its script. The zero value answers at once, and limits nothing.
type Provider struct {
	ReadTime  time.Duration // before each reply begins
	ReplyTime time.Duration // over which each reply is streamed

	MaxCalls        int  // at once; further calls get a 429
	TokensPerMinute int  // of input; further calls get a 429 that says when to come back
	HidesLimits     bool // No header says how many tokens are left.
	Slots           int  // calls served at once; further calls queue in silence, as on a local server

	CutsAt int // tokens; the rest of a request is dropped in silence, as by Ollama

	CachesPrefixes  bool // The start of a request that has been seen before is billed as cached.
	NeedsCacheMarks bool // Chat too caches only what is marked, as Claude does behind OpenRouter.

	ThinksByBudget bool // The model is of the age before adaptive thinking.
	LacksBinding   bool // Signatures cover the prefix, but the field that relaxes that is refused.

	ServesOthers      bool // The caller is another agent, whose own tools need not be as plain as skep's.
	WantsPlainSchemas bool // Each value must have one type, and no alternatives.

	// Pages has the answers to requests that are no model calls, such as /v1/models, by path.
	Pages map[string]string
}

// Behave changes the provider's behaviour for the requests to come.
func (m *Model) Behave(provider Provider) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.provider, m.slots = provider, make(chan struct{}, provider.Slots)
	m.tokens = rate.NewLimiter(rate.Limit(provider.TokensPerMinute)/60, provider.TokensPerMinute)
}

// admit takes a request in, or returns the rate limit that it meets.
func (m *Model) admit(request *Request, header http.Header) (refusal Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	provider, tokens := request.provider, tokensOf(request.blocks)
	if provider.MaxCalls > 0 && m.inFlight >= provider.MaxCalls {
		return Fail(http.StatusTooManyRequests, "Too many requests at once.")
	}
	if provider.TokensPerMinute > 0 {
		defer m.reportLimit(request, header)
		reservation := m.tokens.ReserveN(time.Now(), tokens)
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
	if provider.CutsAt > 0 {
		tokens = min(tokens, provider.CutsAt)
	}
	m.inFlight++
	request.admitted, request.charge.Input, request.charge.Flex = true, tokens, request.Flex
	if provider.CachesPrefixes {
		request.charge.Cached, request.charge.CacheWrite = m.useCache(request)
	}
	return Reply{}
}

// reportLimit writes the rate-limit headers of the protocol's maker.
func (m *Model) reportLimit(request *Request, header http.Header) {
	if request.provider.HidesLimits {
		return
	}
	limit, remaining := m.tokens.Burst(), max(int(m.tokens.Tokens()), 0)
	untilFull := time.Minute * time.Duration(limit-remaining) / time.Duration(limit)
	name, reset := "X-Ratelimit-%s-Tokens", untilFull.Round(time.Millisecond).String()
	if request.Protocol == skeptype.ProtocolMessages {
		name, reset = "Anthropic-Ratelimit-Input-Tokens-%s", time.Now().Add(untilFull).UTC().Format(time.RFC3339)
		remaining = (remaining + 500) / 1000 * 1000
	}
	header.Set(fmt.Sprintf(name, "Limit"), strconv.Itoa(limit))
	header.Set(fmt.Sprintf(name, "Remaining"), strconv.Itoa(remaining))
	header.Set(fmt.Sprintf(name, "Reset"), reset)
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
