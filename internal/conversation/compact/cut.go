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
	counted, estimate := reply.Usage.Input, Estimate(request)
	isOllama := endpoint.Server == config.Ollama
	// Any other server is believed unless its count is far too low. The presets' providers refuse, and never cut.
	isBelieved := counted < leastCutWindow || counted > estimate*4/5 || reply.Usage.Cached > 0 ||
		endpoint.HomeOf() != "" && endpoint.HomeOf() != "ollama"
	isCut := counted == endpoint.CutsAt ||
		(isOllama || !isBelieved) && (counted < fewestTokens(request) || hasNotGrown(request, reply))
	if counted == 0 || !isCut {
		return nil
	}
	failure := model.Failf(model.Overflow, "the endpoint read only %d tokens of the request, and dropped the rest",
		counted)
	failure.Window = cmp.Or(endpoint.CutsAt, max(counted, request.LastInput))
	return failure
}

func hasNotGrown(request model.Request, reply model.Reply) bool {
	last := len(request.History) - 1
	for last >= 0 && !request.History[last].IsReply() {
		last--
	}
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
	for _, tool := range request.Tools {
		add(tool.Description)
	}
	for _, exchange := range request.History {
		add(exchange.Text())
		for _, result := range exchange.Results {
			add(result.Text)
		}
	}
	return tokens
}
