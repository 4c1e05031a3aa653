package compact

import (
	"fmt"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/model"
)

const (
	bytesPerToken   = 4
	messageOverhead = 30   // bytes
	imageTokens     = 1500 // about what providers bill for a screenshot
	triggerPercent  = 85   // of the window
)

func bytesOf(exchange model.Exchange) int {
	size, position := messageOverhead, 0
	for i, part := range exchange.Parts {
		switch {
		case part.Image != nil:
			size += imageTokens * bytesPerToken
		case part.Reasoning != nil:
			size += len(part.Reasoning.Text)
		case part.Call != nil:
			size += 4*messageOverhead + len(part.Call.Arguments) + resultBytes(exchange.Results[position])
			position++
		case i > 0 && !exchange.IsReply():
			size += len("\n\n") + len(part.Text)
		default:
			size += len(part.Text)
		}
	}
	return size
}

func resultBytes(result model.ToolResult) int {
	return len(result.Text) + len(result.Images)*imageTokens*bytesPerToken
}

func historyBytes(history []model.Exchange) (size int) {
	for _, exchange := range history {
		size += bytesOf(exchange)
	}
	return size
}

func fixedBytes(request model.Request) int {
	size := len(request.System)
	for _, tool := range request.Tools {
		size += messageOverhead + len(tool.Description) + len(tool.Parameters)
	}
	return size
}

// Estimate is the tokens of a request, by its size.
func Estimate(request model.Request) int {
	return (fixedBytes(request) + historyBytes(request.History)) / bytesPerToken
}

// IsDue reports whether a request fills so much of the window that it should be compacted first. The provider's
// count for the last reply corrects the estimate.
func IsDue(view conversation.View, window int) bool {
	tokens := Estimate(view.Request)
	if view.LastReply >= 0 && !view.JustCompacted {
		tokens = max(tokens, view.LastInputTokens+historyBytes(view.History[view.LastReply:])/bytesPerToken)
	}
	return tokens*100 >= window*triggerPercent
}

// CheckFixed fails if the system prompt and the tools alone are too long, since no compaction can shorten those.
func CheckFixed(request model.Request, endpoint config.Endpoint) error {
	room := endpoint.Window
	if endpoint.Server == config.Ollama { // It would cut them without a word as soon as the conversation began.
		room = room * triggerPercent / 100
	}
	if fixed := fixedBytes(request) / bytesPerToken; fixed >= room {
		return fmt.Errorf(
			"the system prompt and the tools take about %d tokens, and the model's context window is %d: "+
				"%s, or shorten AGENTS.md and the other instructions", fixed, endpoint.Window, endpoint.WindowAdvice())
	}
	return nil
}
