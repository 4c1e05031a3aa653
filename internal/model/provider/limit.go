package provider

import (
	"cmp"
	"fmt"
	"math"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
)

// A reply is bounded by what its model could write, at a rate of bytes to tokens that no real text reaches.
const (
	mostBytesPerToken  = 16
	leastReplyLimit    = 256 << 10
	greatestReplyLimit = 64 << 20
	// maxStreamBytes also ends a stream that has nothing in its chunks.
	maxStreamBytes = 256 << 20
	// maxCalls is far beyond any reply that was meant, and keeps its plan within Temporal's payload limit.
	maxCalls = 1000
)

// replyLimit is the most bytes of text, reasoning and calls that one reply may have.
func replyLimit(e config.Endpoint) int {
	tokens := cmp.Or(e.OutputCap, e.MaxOutput, e.Window, math.MaxInt)
	return max(min(tokens, greatestReplyLimit/mostBytesPerToken)*mostBytesPerToken, leastReplyLimit)
}

// lineLimit leaves a whole reply room to come in one line, with escapes.
func lineLimit(e config.Endpoint) int { return 2 * replyLimit(e) }

// tooLong is a failure that is not retried, since a model that runs away tends to do so again, at the same price.
func tooLong(limit int) *model.Failure {
	return &model.Failure{Kind: model.Rejected,
		Message: fmt.Sprintf("the reply went on past %d KB, which is more than the model should write: "+
			"resume with another instruction or model, or raise the provider's max_output_tokens", limit>>10)}
}

func checkSize(progress model.Progress, e config.Endpoint) error {
	if limit := replyLimit(e); progress.Bytes > limit {
		return tooLong(limit)
	}
	if progress.Calls > maxCalls {
		return model.Failf(model.Rejected, "the model made more than %d tool calls in one reply", maxCalls)
	}
	return nil
}
