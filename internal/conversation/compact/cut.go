package compact

import (
	"cmp"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
)

// Some servers drop what does not fit their window, and answer as if they had read it. Only their count of the
// request's tokens shows that.

// leastCutWindow is below any window that a server cuts to. A smaller count is that of a gateway that cannot count.
const leastCutWindow = 2048

// CheckWhole fails with an overflow if a reply's count of tokens shows that its request was cut.
func CheckWhole(request model.Request, reply model.Reply, endpoint config.Endpoint) error {
	counted := reply.Usage.Input
	if counted == 0 || !wasCut(request, reply, endpoint) {
		return nil
	}
	failure := model.Failf(model.Overflow, "the endpoint read only %d tokens of the request, and dropped the rest",
		counted)
	failure.Window = cmp.Or(endpoint.CutsAt, max(counted, request.LastInput))
	return failure
}

func wasCut(request model.Request, reply model.Reply, endpoint config.Endpoint) bool {
	counted, estimate := reply.Usage.Input, Estimate(request)
	if endpoint.CutsAt > 0 {
		// A count also falls where a chat template leaves the tools out, so the request must be near the limit.
		newest := request.History[max(LastReplyIn(request), 0):]
		mayNotFit := max(estimate, request.LastInput+historyBytes(newest)/2) >= endpoint.CutsAt
		return counted == endpoint.CutsAt || mayNotFit && (counted < fewestTokens(request) || hasNotGrown(request, reply))
	}
	// Any other server is believed unless its count is far too low. Those that skep knows refuse, and never cut.
	isKnown := endpoint.Server == config.LlamaServer || endpoint.HomeOf() != "" && endpoint.HomeOf() != "ollama"
	if isKnown || counted < leastCutWindow || counted > estimate*4/5 || reply.Usage.Cached > 0 {
		return false
	}
	return counted < fewestTokens(request) || counted > request.LastInput*4/5 && hasNotGrown(request, reply)
}

// LastReplyIn is the index of the newest reply, or -1.
func LastReplyIn(request model.Request) int {
	last := len(request.History) - 1
	for last >= 0 && !request.History[last].IsReply() {
		last--
	}
	return last
}

// hasNotGrown reports whether the count has stood still or fallen, though the conversation has gone on.
func hasNotGrown(request model.Request, reply model.Reply) bool {
	last := LastReplyIn(request)
	if request.LastInput == 0 || last < 0 || !request.History[last].Origin.SameModel(reply.Origin) {
		return false
	}
	grown := fewestTokens(model.Request{History: request.History[last:]})
	if reply.Usage.Input >= request.LastInput+grown/2 {
		return false
	}
	// A count may also fall because a provider has left out earlier reasoning, or images.
	for _, exchange := range request.History {
		for _, part := range exchange.Parts {
			if part.Reasoning != nil && (last < len(request.History)-1 || reply.ReasoningReset) {
				return false
			}
		}
		if exchange.CountImages() > 0 {
			return false
		}
	}
	return true
}

// fewestTokens is less than any tokenizer makes of a request, since no token spans two words.
func fewestTokens(request model.Request) (tokens int) {
	add := func(text string) {
		words := 0
		for range strings.FieldsSeq(text) {
			words++
		}
		tokens += min(words, len(text)/6)
	}
	add(request.System)
	for _, exchange := range request.History {
		add(exchange.Text())
		for _, result := range exchange.Results {
			add(result.Text)
		}
	}
	return tokens
}
