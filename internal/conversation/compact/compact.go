// Package compact decides when a conversation is too long for the model's window, and what a summary replaces.
package compact

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
)

const (
	bytesPerToken   = 4
	messageOverhead = 30 // bytes
	triggerPercent  = 85
	// MaxAttempts is how many compactions in a row may fail to make a request fit.
	MaxAttempts = 3
	leastChars  = 200 // of a result, a prompt or a summary
)

func bytesOf(exchange chat.Exchange) int {
	size := messageOverhead + len(exchange.User)
	if reply := exchange.Reply; reply != nil {
		size += len(reply.Text) + len(reply.Reasoning.Text)
		for position, call := range reply.Calls {
			size += 4*messageOverhead + len(call.Arguments) + len(exchange.Results[position])
		}
	}
	return size
}

func historyBytes(history []chat.Exchange) (size int) {
	for _, exchange := range history {
		size += bytesOf(exchange)
	}
	return size
}

func fixedBytes(request chat.Request) int {
	size := len(request.System)
	for _, tool := range request.Tools {
		size += messageOverhead + len(tool.Description) + len(tool.Parameters)
	}
	return size
}

// Estimate is the tokens of a request, by its size.
func Estimate(request chat.Request) int {
	return (fixedBytes(request) + historyBytes(request.History)) / bytesPerToken
}

// IsDue reports whether a request fills so much of the window that it should be compacted first. The provider's
// count for the last reply corrects the estimate.
func IsDue(view store.View, window int) bool {
	tokens, added := Estimate(view.Request), 0
	for _, exchange := range slices.Backward(view.History) {
		added += bytesOf(exchange)
		if exchange.Reply != nil {
			if !view.JustCompacted {
				tokens = max(tokens, exchange.Reply.Usage.Input+added/bytesPerToken)
			}
			break
		}
	}
	return tokens*100 >= window*triggerPercent
}

// CheckFixed says why no compaction could make a request fit, if none could.
func CheckFixed(request chat.Request, window int) error {
	if fixed := fixedBytes(request) / bytesPerToken; fixed >= window {
		return fmt.Errorf("the system prompt and the tools take about %d tokens, and the model's context window is %d: "+
			"use a larger model, correct SKEP_CONTEXT_TOKENS, or shorten AGENTS.md", fixed, window)
	}
	return nil
}

// Compaction is one compaction.
type Compaction struct {
	store.Summary
	dropped []chat.Exchange
	room    int // bytes that the history may take afterwards
}

// Cause is why a conversation is compacted.
type Cause int

// The causes.
const (
	NearlyFull Cause = iota // by skep's own estimate
	Asked                   // by the person
	Refused                 // by the provider, as too long
)

// New plans to halve the history, at least, and again for each earlier try. It reports whether that changes anything.
func New(view store.View, window, squeezes int, cause Cause) (plan Compaction, helps bool) {
	squeezes = min(squeezes, MaxAttempts)
	free := window*bytesPerToken*triggerPercent/100 - fixedBytes(view.Request)
	plan.room = max(min(free, historyBytes(view.History)), 0) / 2 >> squeezes

	// A cut falls only between exchanges, so no call is parted from its result. What the model has yet to answer is
	// kept, unless the provider refused it and the calls alone are too long: arguments, unlike results, cannot be clipped.
	history, cut := view.History, len(view.History)-view.Pending
	if cut > 0 && cut == view.LastReply+1 {
		newest := history[cut-1].Reply
		tooLong := cause == Refused && bytesOf(chat.Exchange{Reply: newest}) > free>>squeezes
		if len(newest.Calls) > 0 && !tooLong {
			cut--
		}
	}
	for kept := historyBytes(history[cut:]); cause != Asked && cut > view.SummaryLength; cut-- {
		kept += bytesOf(history[cut-1])
		if kept > plan.room/2 {
			break
		}
	}
	plan.dropped, plan.Keep = history[:cut], len(history)-cut
	plan.clipResults(history[cut:], max(free/2>>squeezes, 0))
	helps = cut > view.SummaryLength || plan.ResultChars > 0
	plan.keepPrompts(view)
	if cut < view.ClippedBefore {
		plan.ResultChars = cmp.Or(plan.ResultChars, view.Summary.ResultChars)
	}
	if cut <= view.SummaryLength {
		plan.dropped, plan.Text = nil, view.Summary.Text
	}
	return plan, helps
}

func (p *Compaction) clipResults(kept []chat.Exchange, room int) {
	count, size := 0, 0
	for _, exchange := range kept {
		for _, result := range exchange.Results {
			count, size = count+1, size+len(result)
		}
	}
	if size > max(room, count*leastChars) {
		p.ResultChars = max(room/count, leastChars)
	}
}

// keepPrompts saves the first prompt, which is an agent's task, and the newest ones, from being only summarised.
func (p *Compaction) keepPrompts(view store.View) {
	var prompts []string
	for i, exchange := range p.dropped {
		if exchange.Reply == nil && i != view.SummaryLength-1 {
			prompts = append(prompts, exchange.User)
		}
	}
	room := max(p.room/4, 10*leastChars)
	for i, prompt := range slices.Backward(prompts) {
		if i == 0 || i == len(prompts)-1 || len(prompt) <= room/2 {
			p.Prompts = slices.Insert(p.Prompts, 0, text.ClipMiddle(prompt, max(p.room/4, 10*leastChars)))
		}
		room -= len(prompt) + messageOverhead
	}
}

//go:embed instructions.md
var instructions string

// Request asks for the summary, if one is needed. The conversation goes as plain text, which any provider takes
// however it is cut. Each shrink halves it.
func (p Compaction) Request(window, shrinks int) (_ chat.Request, needed bool) {
	const longestPart = 4000
	var record strings.Builder
	for _, exchange := range p.dropped {
		if exchange.Reply == nil {
			fmt.Fprintf(&record, "[user]\n%s\n\n", exchange.User)
			continue
		}
		fmt.Fprintf(&record, "[you]\n%s\n", exchange.Reply.Text)
		for position, call := range exchange.Reply.Calls {
			fmt.Fprintf(&record, "[call] %s %s\n[result]\n%s\n\n", call.Name, text.ClipMiddle(call.Arguments, longestPart), text.ClipMiddle(exchange.Results[position], longestPart))
		}
	}
	most := min(window*bytesPerToken*triggerPercent/100, record.Len()) >> shrinks
	ask := fmt.Sprintf("Summarise this conversation in at most %d words.\n\n", p.summaryChars()/8)
	return chat.Request{System: instructions, History: []chat.Exchange{{User: ask + text.ClipMiddle(record.String(), max(most, leastChars))}}}, len(p.dropped) > 0
}

func (p Compaction) summaryChars() int { return min(max(p.room/2, 10*leastChars), 24_000) }

// SetSummary puts the model's summary into the plan.
func (p *Compaction) SetSummary(summary string) { p.Text = text.ClipMiddle(summary, p.summaryChars()) }
