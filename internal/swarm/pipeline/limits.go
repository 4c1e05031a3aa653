package pipeline

import (
	"cmp"
	"fmt"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
)

const (
	// defaultCap bounds the items of a stage that has no max_items.
	defaultCap = 10_000
	// maxRunaways is how often a stage's expressions may pass their limits. One item can be too much for an expression,
	// but one that fails so often would spin for hours while the stage before it spends.
	maxRunaways = 3
	// maxStageBytes bounds a stage's items and their prompts, since the engine holds the first and stores the second.
	maxStageBytes = 512 << 20
	// bytesAroundItem is about what it takes to hold an item, however short.
	bytesAroundItem = 512
)

// load is what a stage's expressions have cost so far.
type load struct {
	runaways    int
	lastRunaway error
	bytes       int
}

// isBlocked reports whether the stage is to run no more expressions.
func (l load) isBlocked() bool { return l.runaways >= maxRunaways || l.bytes > maxStageBytes }

// itemCap is the most items that the stage takes. inputs counts the first stage's, since what a person has listed needs no cap.
func (s Stage) itemCap(inputs int) int {
	return max(s.AskedCap, cmp.Or(s.MaxItems, max(defaultCap, inputs)))
}

// whyPaused is empty unless the stage has passed one of its limits. inputs counts the first stage's items.
func (s *stage) whyPaused(inputs int) string {
	most, items := s.itemCap(inputs), len(s.asked)
	// Unless the file says so, what is gathered has no cap, but its groups do.
	if s.Gather && s.MaxItems > 0 {
		items = len(s.given)
	} else if s.Gather {
		items = s.groups
	}
	const amend = "Then start the pipeline again with --amend"
	switch {
	case s.load.runaways >= maxRunaways:
		return fmt.Sprintf("an expression of stage %s has passed its limits %d times (%v). %s", s.Name, s.load.runaways,
			s.load.lastRunaway, amend)
	case s.load.bytes > maxStageBytes:
		return fmt.Sprintf("the items and prompts of stage %s come to over %d MB: select less. %s", s.Name,
			maxStageBytes>>20, amend)
	case len(s.asked) > config.MaxItems:
		return fmt.Sprintf("stage %s has over the %d items that a swarm takes: select fewer. %s", s.Name, config.MaxItems, amend)
	case items > most:
		return fmt.Sprintf("stage %s has passed its cap of %s, with %d so far. Raise its max_items and give --amend, or "+
			"resume it with a larger --max-items", s.Name, text.Plural(most, "item"), items)
	}
	return ""
}
