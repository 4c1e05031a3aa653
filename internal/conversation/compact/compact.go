// Package compact decides when a conversation is too long for the model's window, and what a summary replaces.
package compact

import (
	"cmp"
	"slices"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/text"
)

// MaxAttempts is how many compactions in a row may fail to make a request fit.
const MaxAttempts = 3

// leastChars is the shortest that a result is cut to. A prompt or a summary gets ten times as much.
const leastChars = 200

// Compaction says which exchanges a summary replaces, and what it keeps of them.
type Compaction struct {
	conversation.Summary
	dropped []model.Exchange
	kept    []model.Exchange
	cause   Cause
	window  int
	room    int // bytes that the history may take afterwards
}

// Cause is why a conversation is compacted.
type Cause int

// These are the causes.
const (
	NearlyFull Cause = iota // by skep's own estimate
	Asked                   // by the person
	Refused                 // by the provider, as too long
)

// New plans to halve the history, at least, and again for each earlier try. It reports whether that changes anything.
func New(view conversation.View, window, attempts int, cause Cause) (c Compaction, helps bool) {
	c.cause, c.window = cause, window
	attempts = min(attempts, MaxAttempts)
	free := window*bytesPerToken*triggerPercent/100 - fixedBytes(view.Request)
	c.room = max(min(free, historyBytes(view.History)), 0) / 2 >> attempts

	// A cut falls only between exchanges, so no call is parted from its result. What the model has yet to answer is
	// kept, unless the provider refused it and the calls alone are too long: arguments, unlike results, cannot be
	// clipped.
	history, cut := view.History, len(view.History)-view.Pending
	if cut > 0 && cut == view.LastReply+1 {
		newest := history[cut-1].Message
		tooLong := cause == Refused && bytesOf(model.Exchange{Message: newest}) > free>>attempts
		if len(newest.Calls()) > 0 && !tooLong {
			cut--
		}
	}
	for kept := historyBytes(history[cut:]); cause != Asked && cut > view.SummaryLength; cut-- {
		kept += bytesOf(history[cut-1])
		if kept > c.room/2 {
			break
		}
	}
	c.dropped, c.Keep = history[:cut], len(history)-cut
	c.kept = history[cut:]
	c.clipResults(history[cut:], max(free/2>>attempts, 0))
	helps = cut > view.SummaryLength || c.ResultChars > 0
	c.keepPrompts(view)
	if cut < view.ClippedBefore {
		c.ResultChars = cmp.Or(c.ResultChars, view.Summary.ResultChars)
	}
	c.keepSkills(view, cut, free/3>>attempts)
	if cut <= view.SummaryLength {
		c.dropped, c.Text = nil, view.Summary.Text
	}
	return c, helps
}

func (c *Compaction) clipResults(kept []model.Exchange, room int) {
	count, size := 0, 0
	for _, exchange := range kept {
		for _, result := range exchange.Results {
			count, size = count+1, size+resultBytes(result)
		}
	}
	if size > max(room, count*leastChars) {
		c.ResultChars = max(room/count, leastChars)
	}
}

// keepPrompts saves the first prompt, which is an agent's task, and the newest ones, from being only summarised.
func (c *Compaction) keepPrompts(view conversation.View) {
	var prompts []string
	for i, exchange := range c.dropped {
		isSkill := slices.ContainsFunc(view.Skills, func(loaded conversation.LoadedSkill) bool { return loaded.Index == i })
		if !exchange.IsReply() && i != view.SummaryLength-1 && !isSkill {
			prompts = append(prompts, exchange.Text())
		}
	}
	room := max(c.room/4, 10*leastChars)
	for i, prompt := range slices.Backward(prompts) {
		if i == 0 || i == len(prompts)-1 || len(prompt) <= room/2 {
			c.Prompts = slices.Insert(c.Prompts, 0, text.ClipMiddle(prompt, max(c.room/4, 10*leastChars)))
		}
		room -= len(prompt) + messageOverhead
	}
}

// keepSkills carries over the skills that would be summarised or clipped, newest first, for as long as there is room.
func (c *Compaction) keepSkills(view conversation.View, cut, room int) {
	met := map[string]bool{}
	for _, loaded := range slices.Backward(view.Skills) {
		isClipped := c.ResultChars > 0 && len(loaded.Text) > c.ResultChars && view.History[loaded.Index].IsReply()
		switch {
		case met[loaded.Name] || loaded.Index >= max(cut, view.SummaryLength) && !isClipped:
		case len(loaded.Text) <= room:
			c.Skills, room = slices.Insert(c.Skills, 0, loaded.Skill), room-len(loaded.Text)
		default:
			c.DroppedSkills = append(c.DroppedSkills, loaded.Name)
		}
		met[loaded.Name] = true
	}
	for _, name := range view.Summary.DroppedSkills {
		if !met[name] {
			c.DroppedSkills = append(c.DroppedSkills, name)
		}
	}
}
