package compact

import (
	_ "embed"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
)

//go:embed instructions.md
var instructions string

// CachedRequest asks for the summary at the end of the last request, so that the provider's cache serves nearly all
// of it. It reports false if no summary is needed, or if that request leaves no room for one.
func (c Compaction) CachedRequest(view conversation.View) (_ model.Request, usable bool) {
	request := view.Request
	request.History, request.LastInput = view.History[:max(len(c.dropped), view.LastReply)], 0
	tokens := Estimate(request)
	if view.LastReply >= 0 && !view.JustCompacted {
		tokens = max(tokens, view.LastInputTokens+historyBytes(request.History[view.LastReply:])/bytesPerToken)
	}
	const tokensPerWord, leastWords = 3, 200 // The first leaves room for a summary that runs over.
	words := min(c.summaryChars()/8, (c.window-tokens)/tokensPerWord)
	ask := fmt.Sprintf("[%s\n\nSummarise the conversation above in at most %d words.%s]",
		strings.TrimSpace(instructions), words, c.describeKept())
	request.History = slices.Concat(request.History, model.Prompt(ask))
	return request, len(c.dropped) > 0 && c.cause != Refused && words >= leastWords
}

// Request asks for the summary, if one is needed. The conversation goes as plain text, which any provider takes
// however it is cut. It is halved as often as halvings says.
func (c Compaction) Request(halvings int) (_ model.Request, needed bool) {
	ask := fmt.Sprintf("Summarise this conversation in at most %d words.%s\n\n", c.summaryChars()/8, c.describeKept())
	whole := c.record(math.MaxInt)
	room := c.window*bytesPerToken*triggerPercent/100 - len(instructions) - len(ask)
	most := max(min(room, len(whole))>>halvings, leastChars)
	if len(whole) > most {
		// Only the longest parts are cut, and by no more than is needed.
		tooLong := sort.Search(most, func(longest int) bool { return len(c.record(longest)) > most })
		whole = text.ClipMiddle(c.record(max(tooLong-1, leastChars)), most)
	}
	return model.Request{System: instructions, History: model.Prompt(ask + whole)}, len(c.dropped) > 0
}

// record writes out what the summary replaces, with no call or result longer than so many characters.
func (c Compaction) record(longest int) string {
	var record strings.Builder
	for _, exchange := range c.dropped {
		if !exchange.IsReply() {
			fmt.Fprintf(&record, "[user]\n%s\n\n", exchange.Text())
			continue
		}
		fmt.Fprintf(&record, "[you]\n%s\n", exchange.Text())
		for position, call := range exchange.Calls() {
			fmt.Fprintf(&record, "[call] %s %s\n[result]\n%s\n\n", call.Name, text.ClipMiddle(call.Arguments, longest),
				text.ClipMiddle(exchange.Results[position].Text, longest))
		}
	}
	return record.String()
}

// describeKept names the steps that stay, so that the summary leads up to them, and asks for none of them again.
func (c Compaction) describeKept() string {
	if len(c.kept) == 0 {
		return " No step stays, so end with the very next one."
	}
	const most, chars = 12, 80
	var lines []string
	for _, exchange := range c.kept {
		if !exchange.IsReply() {
			lines = append(lines, "- the message: "+text.OneLine(exchange.Text(), chars))
		} else if len(exchange.Calls()) == 0 {
			lines = append(lines, "- the answer: "+text.OneLine(exchange.Text(), chars))
		}
		for _, call := range exchange.Calls() {
			lines = append(lines, "- the call: "+text.OneLine(call.Name+" "+call.Arguments, chars))
		}
	}
	if len(lines) > most {
		lines = slices.Concat(lines[:most/2], []string{"- …"}, lines[len(lines)-most/2:])
	}
	return " These newest steps stay after your summary, with their results. " +
		"Do not repeat them, or name them as still to do:\n" + strings.Join(lines, "\n")
}

func (c Compaction) summaryChars() int { return min(max(c.room/2, 10*leastChars), 24_000) }

// SetSummary puts the model's summary into the compaction.
func (c *Compaction) SetSummary(summary string) { c.Text = text.ClipMiddle(summary, c.summaryChars()) }
