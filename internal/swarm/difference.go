package swarm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const namedInList = 3

// current is an entry that has the swarm's latest settings, or else the last that it ever had.
func (c *comparison) current() (plan.Entry, bool) {
	if len(c.entries) == 0 {
		return plan.Entry{}, false
	}
	if i := slices.IndexFunc(c.entries, func(entry plan.Entry) bool { return !entry.Superseded }); i >= 0 {
		return c.entries[i], true
	}
	return c.entries[len(c.entries)-1], true
}

// checkAmendable refuses the differences that would leave no result standing.
func (c *comparison) checkAmendable() error {
	entry, found := c.current()
	if !found {
		return nil
	}
	var differences []string
	for i, job := range c.request.Jobs {
		before := entry
		if c.rows[i].number != noEntry {
			before = c.entries[c.rows[i].number]
		} else if job.Type != "" {
			continue
		}
		if now, _ := c.Agents.Type(cmp.Or(job.Type, c.request.Type)); now.Name != before.Agent.Type {
			differences = appendIfOther(nil, "the type", string(before.Agent.Type), string(now.Name))
			break
		}
	}
	differences = appendIfOther(differences, "the pool", entry.Agent.Pool, c.request.Pool)
	if had := entry.Agent.Worktree != nil; had && !c.request.Worktree {
		differences = append(differences, "it has --worktree, and this has not")
	} else if !had && c.request.Worktree {
		differences = append(differences, "this has --worktree, and it has not")
	}
	if len(differences) == 0 {
		return nil
	}
	return wire.Invalidf(`the id %s is taken by a swarm that differs in a way that cannot be amended (%s): `+
		`choose another id, or "skep rm %[1]s"`, c.stored.Input.ID, strings.Join(differences, "; "))
}

func appendIfOther(differences []string, what, before, now string) []string {
	if before == now {
		return differences
	}
	before, now = aroundDifference(before, now)
	return append(differences, fmt.Sprintf("%s was %s, and is now %s", what, before, now))
}

// aroundDifference quotes two texts from shortly before where they part.
func aroundDifference(a, b string) (string, string) {
	const lead, shown = 30, 80
	first, second := []rune(a), []rune(b)
	same := 0
	for same < min(len(first), len(second)) && first[same] == second[same] {
		same++
	}
	quote := func(whole []rune) string {
		switch {
		case len(whole) == 0:
			return "not set"
		case same > shown-lead:
			return fmt.Sprintf("%q", "…"+text.Clip(string(whole[same-lead:]), shown))
		}
		return fmt.Sprintf("%q", text.Clip(string(whole), shown))
	}
	return quote(first), quote(second)
}

// amendment counts what becomes of the rows, and says what differs.
func (c *comparison) amendment() skeptype.Amendment {
	sum := skeptype.Amendment{Removed: len(c.removed)}
	for _, row := range c.rows {
		switch {
		case row.number == noEntry:
			sum.New++
		case !c.keeps(row):
			sum.Changed++
		default:
			sum.Kept++
			if fate := c.fateOf(row.number); fate == checkAgain || fate == checkThenGoOn {
				sum.Rechecked++
			}
		}
	}
	sum.Differences = append(c.rowDifferences(), c.settingDifferences()...)
	if len(sum.Differences) == 0 {
		sum.Differences = []string{"the order of the rows differs, or cells that the template does not use"}
	}
	return sum
}

func (c *comparison) rowDifferences() (differences []string) {
	var added, back, changed, removed, example []string
	for i, row := range c.rows {
		switch job := c.request.Jobs[i]; {
		case row.number == noEntry:
			added = append(added, c.redact(job.Item))
		case c.entries[row.number].Superseded:
			back = append(back, c.redact(job.Item))
		case row.changed:
			changed = append(changed, c.redact(job.Item))
			if example == nil {
				before, _ := store.Of(c.home(), c.stored.Input.ID).LoadText(c.entries[row.number].Agent.Prompt)
				example = appendIfOther(nil, "the first of those prompts", before, c.redact(job.Prompt))
			}
		}
	}
	for _, number := range c.removed {
		removed = append(removed, c.entries[number].Item.Excerpt)
	}
	list := func(what string, items []string) {
		if len(items) > 0 {
			differences = append(differences, fmt.Sprintf(what+": %s", text.Plural(len(items), "row"),
				text.Some(items, namedInList)))
		}
	}
	list("%s added", added)
	list("%s removed", removed)
	list("%s back as before an earlier amendment", back)
	list("another prompt for %s", changed)
	return append(differences, example...)
}

func (c *comparison) settingDifferences() (differences []string) {
	entry, found := c.current()
	if !found {
		return nil
	}
	if c.hasOtherSchema(entry) {
		differences = appendIfOther(differences, "the schema", c.text(entry.Agent.Schema), string(c.request.Schema))
	}
	differences = appendIfOther(differences, "the check", c.redact(c.text(entry.Agent.Verify)), c.redact(c.request.Verify))
	if worktree := entry.Agent.Worktree; worktree != nil {
		differences = appendIfOther(differences, "the set-up", c.redact(c.text(worktree.Setup)), c.redact(c.request.Setup))
		differences = appendIfOther(differences, "what to copy", strings.Join(worktree.Copy, " "),
			strings.Join(c.request.Copy, " "))
	}
	return differences
}

// refusal says what differs, and what an amendment would do about it.
func (c *comparison) refusal() error {
	sum := c.amendment()
	would := fmt.Sprintf("With --amend, it would keep %s, and start no new agent.", text.Plural(sum.Kept, "row"))
	if projection := c.projection(); projection != nil {
		would = fmt.Sprintf("With --amend, it would keep %s, and run %s.", text.Plural(sum.Kept, "row"), projection)
	}
	if sum.Rechecked > 0 {
		would += fmt.Sprintf("\nIt would try the new check on %s, with no model. Each agent that fails it would go on, "+
			"with up to three tries that are paid for.", text.Plural(sum.Rechecked, "result"))
	}
	if completed := c.countCompletedAndChanged(); completed > 0 {
		would += fmt.Sprintf("\nWith --keep too, the %s that completed under the old prompt would not run again.",
			text.Plural(completed, "row"))
	}
	return wire.Invalidf("the id %s is taken by a swarm that differs:\n  %s\n%s\n"+`Or choose another id, or "skep rm %[1]s"`,
		c.stored.Input.ID, strings.Join(sum.Differences, "\n  "), would)
}

func (c *comparison) countCompletedAndChanged() (count int) {
	for _, row := range c.rows {
		if row.changed && c.records[row.number].FinalOutcome().Status == skeptype.Completed {
			count++
		}
	}
	return count
}
