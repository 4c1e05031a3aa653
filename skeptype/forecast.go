package skeptype

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/text"
)

// Projection says what the agents that have yet to run are likely to use.
type Projection struct {
	// Agents counts them.
	Agents int `json:"agents"`
	// Samples counts the completed agents that it goes by. With none, it is a guess from the size of the prompts.
	Samples int `json:"samples"`
	// Tokens is their input and output.
	Tokens Range `json:"tokens"`
	// Cost is zero if the model's price is not known.
	Cost Range `json:"cost,omitzero"`
	// Currency is that of Cost.
	Currency Currency `json:"currency,omitempty"`
	// DurationMS is the time until the last has ended, at the swarm's concurrency.
	DurationMS Range `json:"duration_ms"`
}

// Range is an estimate.
type Range struct {
	// Low is the least that is to be expected.
	Low float64 `json:"low"`
	// Likely is the best guess.
	Likely float64 `json:"likely"`
	// High is the most that is to be expected.
	High float64 `json:"high"`
}

// Amendment says how a request differs from the swarm that has its id, and what becomes of that swarm's items.
type Amendment struct {
	// Differences has each in words.
	Differences []string `json:"differences"`
	// New counts the rows that the swarm does not have.
	New int `json:"new"`
	// Changed counts the rows that get a new agent, since their prompt differs.
	Changed int `json:"changed"`
	// Removed counts the rows that leave the report.
	Removed int `json:"removed"`
	// Kept counts the rows that keep their agent.
	Kept int `json:"kept"`
	// Rechecked counts those of the kept rows whose work is tried against a changed check, with no model.
	Rechecked int `json:"rechecked"`
}

// SwarmPreview says what a request for a swarm would do.
type SwarmPreview struct {
	// Amendment is nil unless the id names a swarm that the request differs from.
	Amendment *Amendment `json:"amendment,omitempty"`
	// ToRun has the indexes of the items whose agents would call the model.
	ToRun []int `json:"-"`
	// Projection covers those agents. It is nil if there are none.
	Projection *Projection `json:"projection,omitempty"`
	// Warnings says what the start would warn of.
	Warnings []string `json:"warnings,omitempty"`
}

// String gives the projection in words that can follow "run".
func (p Projection) String() string {
	money := func(amount float64) string { return text.Money(amount, string(p.Currency)) }
	parts := []string{p.Tokens.describe(roughCount, " tokens")}
	if p.Cost.Likely > 0 {
		parts = append(parts, "cost "+p.Cost.describe(money, ""))
	}
	basis := "a guess, which a pilot with --limit would better"
	if p.Samples > 0 {
		basis = fmt.Sprintf("going by %d that completed", p.Samples)
	}
	return fmt.Sprintf("%s: about %s, %s, %s", text.Plural(p.Agents, "agent"), strings.Join(parts, ", "),
		p.DurationMS.describe(roughTime, ""), basis)
}

func (r Range) describe(format func(float64) string, unit string) string {
	return fmt.Sprintf("%s%s (%s to %s)", format(r.Likely), unit, format(r.Low), format(r.High))
}

func roughCount(count float64) string {
	switch {
	case count >= 1e6:
		return fmt.Sprintf("%.1fM", count/1e6)
	case count >= 1e4:
		return fmt.Sprintf("%.0fk", count/1e3)
	}
	return fmt.Sprintf("%.0f", count)
}

func roughTime(millis float64) string {
	switch length := time.Duration(millis) * time.Millisecond; {
	case length >= 2*time.Hour:
		return fmt.Sprintf("%.1f h", length.Hours())
	case length >= 2*time.Minute:
		return fmt.Sprintf("%.0f min", length.Minutes())
	default:
		return fmt.Sprintf("%.0f s", math.Ceil(length.Seconds()))
	}
}
