package swarm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// comparison matches a request's jobs with the entries of the swarm that has its id. An item is known by its row, and
// its result by its prompt. Making a comparison stores nothing.
type comparison struct {
	Planner
	request Request
	stored  plan.Plan
	entries []plan.Entry
	records []runs.Record // of the entries' agents
	rows    []rowMatch    // of the jobs
	removed []int         // the numbers of the entries that no job matches

	otherCells map[int]bool    // the entries whose row has a cell that is now different, by number
	branches   map[string]bool // those that the repository still has
	texts      map[wire.Hash]string
}

// rowMatch is what the swarm has for one job.
type rowMatch struct {
	number  int // of the entry, or noEntry
	key     wire.Hash
	changed bool // The entry has the job's row, and another prompt.
}

const noEntry = -1

func (p Planner) compare(stored plan.Plan, request Request) (c *comparison, err error) {
	c = &comparison{Planner: p, request: request, stored: stored, texts: map[wire.Hash]string{}}
	c.entries, err = stored.All(p.home())
	if err != nil {
		return nil, err
	}
	for _, entry := range c.entries {
		record, _, err := runs.RecordFile(p.home(), entry.Agent.ID).Read()
		if disk.IgnoreDamage(err) != nil {
			return nil, err
		}
		c.records = append(c.records, record)
	}
	if request.Worktree {
		c.branches = p.Git().Branches(p.Agents.Scope.Session.Dir)
	}
	c.matchRows(c.matchPrompts())
	c.findOtherCells()
	return c, nil
}

func (c *comparison) redact(s string) string {
	return strings.ToValidUTF8(c.Agents.Scope.Caller.Redact(s), "\uFFFD")
}

// matchPrompts finds each job's result, even among the superseded entries, so that going back costs nothing.
// It returns the numbers of the current entries that are left.
func (c *comparison) matchPrompts() (left []int) {
	byPrompt := map[wire.Hash]int{}
	for number, entry := range c.entries {
		for _, key := range entry.PromptKeys() {
			if earlier, known := byPrompt[key]; !known || c.entries[earlier].Superseded {
				byPrompt[key] = number
			}
		}
	}
	matched := map[int]bool{}
	for _, job := range c.request.Jobs {
		row := rowMatch{number: noEntry, key: wire.HashOf(c.redact(job.Prompt))}
		if number, found := byPrompt[row.key]; found && !matched[number] {
			row.number, matched[number] = number, true
		}
		c.rows = append(c.rows, row)
	}
	for number, entry := range c.entries {
		if !entry.Superseded && !matched[number] {
			left = append(left, number)
		}
	}
	return left
}

// matchRows finds the jobs whose prompt has changed: by the cells of the columns that both inputs have, or else by the
// cells that the template uses.
func (c *comparison) matchRows(left []int) {
	oldColumns, newColumns := sharedColumns(c.stored.Columns, c.request.Columns)
	if len(oldColumns) > 0 {
		left = c.matchBy(left, func(entry plan.Entry) wire.Hash { return c.hashOfCells(entry.Row, oldColumns) },
			func(job Job) wire.Hash { return c.hashOfCells(job.Row, newColumns) })
	}
	c.removed = c.matchBy(left,
		func(entry plan.Entry) wire.Hash { return cmp.Or(entry.Item.Hash, wire.HashOf(entry.Item.Excerpt)) },
		func(job Job) wire.Hash { return wire.HashOf(c.redact(job.Item)) })
}

func (c *comparison) matchBy(left []int, ofEntry func(plan.Entry) wire.Hash, ofJob func(Job) wire.Hash) []int {
	byKey, matched := map[wire.Hash][]int{}, map[int]bool{}
	for _, number := range left {
		key := ofEntry(c.entries[number])
		byKey[key] = append(byKey[key], number)
	}
	for i, job := range c.request.Jobs {
		key, row := ofJob(job), &c.rows[i]
		// A job that has gone back to an earlier prompt takes the place of its row's entry too.
		if len(byKey[key]) == 0 || row.number != noEntry && !c.entries[row.number].Superseded {
			continue
		}
		if row.number == noEntry {
			row.number, row.changed = byKey[key][0], true
		}
		matched[byKey[key][0]], byKey[key] = true, byKey[key][1:]
	}
	return slices.DeleteFunc(left, func(number int) bool { return matched[number] })
}

func (c *comparison) findOtherCells() {
	oldColumns, newColumns := sharedColumns(c.stored.Columns, c.request.Columns)
	c.otherCells = map[int]bool{}
	for i, row := range c.rows {
		// A superseded entry's row is under the columns of its own time.
		if row.number != noEntry && !c.entries[row.number].Superseded {
			c.otherCells[row.number] = c.hashOfCells(c.entries[row.number].Row, oldColumns) !=
				c.hashOfCells(c.request.Jobs[i].Row, newColumns)
		}
	}
}

func sharedColumns(before, now []string) (inBefore, inNow []int) {
	places := map[string]int{}
	for i, name := range before {
		places[text.FoldName(name)] = i
	}
	for i, name := range now {
		if place, shared := places[text.FoldName(name)]; shared {
			inBefore, inNow = append(inBefore, place), append(inNow, i)
		}
	}
	return inBefore, inNow
}

func (c *comparison) hashOfCells(row []string, columns []int) wire.Hash {
	var cells []string
	for _, column := range columns {
		cells = append(cells, c.redact(row[column]))
	}
	return wire.HashOf(cells...)
}

// keeps reports whether a job keeps the agent of the entry that it matches.
func (c *comparison) keeps(row rowMatch) bool {
	return row.number != noEntry &&
		(!row.changed || c.request.Keep && c.records[row.number].FinalOutcome().Status == skeptype.Completed)
}

// text reads one that many entries share. One that is damaged reads as empty, and so as changed.
func (c *comparison) text(hash wire.Hash) string {
	if _, known := c.texts[hash]; !known && hash != "" {
		c.texts[hash], _ = store.Of(c.home(), c.stored.Input.ID).Get(hash)
	}
	return c.texts[hash]
}

func (c *comparison) hasOtherSchema(entry plan.Entry) bool {
	before, now := c.text(entry.Agent.Schema), string(c.request.Schema)
	return before != now && string(answer.Data(before)) != string(answer.Data(now))
}

func (c *comparison) hasOtherCheck(entry plan.Entry) bool {
	return c.text(entry.Agent.Verify) != c.request.Verify || c.hasOtherSchema(entry)
}

func (c *comparison) hasOtherRecipe(entry plan.Entry) bool {
	worktree := entry.Agent.Worktree
	return worktree != nil && (c.text(worktree.Setup) != c.request.Setup || !slices.Equal(worktree.Copy, c.request.Copy))
}

// fate is what an amendment asks of an agent that it keeps.
type fate int

const (
	leaveAsItIs   fate = iota
	startFirst         // It has never run.
	goOn               // It was stopped, or it failed under a check or a set-up that has now been changed.
	checkAgain         // It has completed under another check, or is running under another check or set-up.
	checkThenGoOn      // Its answers failed another check.
	leaveMerged        // It would be checked again, but its work has left its worktree.
)

func (c *comparison) fateOf(number int) fate {
	entry, record := c.entries[number], c.records[number]
	outcome := record.FinalOutcome()
	hasEnded := record.Outcome != nil
	hasOtherCheck := c.hasOtherCheck(entry) || c.request.Verify != "" && c.otherCells[number] // A check reads the cells.
	switch {
	case record.Launches == 0:
		return startFirst
	case entry.AwaitsRerun(record):
		return leaveAsItIs // It will be held to the new check.
	case hasEnded && outcome.Status == skeptype.Aborted:
		return goOn
	case hasEnded && outcome.Status != skeptype.Completed:
		if hasOtherCheck && (strings.HasPrefix(outcome.Error, wire.FailedCheck) || plan.WasCutOffInCheck(record)) {
			return checkThenGoOn
		} else if c.hasOtherRecipe(entry) {
			return goOn
		}
		return leaveAsItIs
	case !hasOtherCheck && (hasEnded || !c.hasOtherRecipe(entry)), c.request.Verify == "" && len(c.request.Schema) == 0:
		return leaveAsItIs
	case outcome.Output == wire.InlineText(runs.Removed), entry.Verdict(record) == skeptype.Merged,
		outcome.Diffstat != "" && entry.Agent.Worktree != nil && !c.branches[entry.Agent.Worktree.Branch]:
		return leaveMerged
	}
	return checkAgain
}
