// Package plan stores what a swarm is to do: one entry for each agent that it has ever had.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Plan is what a swarm is to do. Its entries are in pages, so that reading one costs the same in a swarm of any size.
// An entry's place in the pages is its number, which ends its agent's id, and is never changed or used again.
type Plan struct {
	Input       wire.SwarmInput `json:"input"`                 // its size is less than the total after a pilot
	Total       int             `json:"total"`                 // of the items in the latest input
	Fingerprint wire.Hash       `json:"fingerprint,omitempty"` // of what was asked for
	Columns     []string        `json:"columns,omitempty"`
	Out         string          `json:"out,omitempty"`
	Warnings    []string        `json:"warnings,omitempty"`

	// Revision counts the amendments. Each has pages of its own, so it takes effect at once, when the plan is written.
	Revision int `json:"revision,omitempty"`
	// Superseded counts the entries that amendments have taken out.
	Superseded int `json:"superseded,omitempty"`
	// Edits goes up whenever entries are changed in place, so that a viewer knows to read them again.
	Edits int `json:"edits,omitempty"`
	// Stage is the swarm's place in its pipeline, from 1, or zero if it is in none.
	Stage int `json:"stage,omitempty"`
	// HasVotes says that several of its agents work on each item.
	HasVotes bool `json:"has_votes,omitempty"`
}

// IsFed reports whether a pipeline adds and supersedes the entries, in place. Total then counts them all.
func (p Plan) IsFed() bool { return p.Stage > 0 }

// PageSize keeps a page, and the children that one workflow task starts, far below Temporal's limits.
const PageSize = 128

// File is written before the swarm starts, and after its entries.
func File(h home.Home, id skeptype.ID) store.File[Plan] {
	return store.FileAt[Plan](store.SwarmPlan(h, id))
}

// Count is the number of entries.
func (p Plan) Count() int { return p.Total + p.Superseded }

// Pages counts those that can have an entry which is asked for, or which has been superseded.
func (p Plan) Pages() int {
	entries := p.Count()
	if p.Revision == 0 {
		entries = min(entries, p.Input.Size)
	}
	return (entries + PageSize - 1) / PageSize
}

// SizeOfPage counts the entries of a page, by its place in the plan.
func (p Plan) SizeOfPage(place int) int { return min(max(p.Count()-place*PageSize, 0), PageSize) }

func (p Plan) pageFile(h home.Home, number int) store.File[[]Entry] {
	name := fmt.Sprint("entries-", number/PageSize)
	if p.Revision > 0 {
		name += fmt.Sprint("-r", p.Revision)
	}
	return store.FileAt[[]Entry](store.Work(h, p.Input.ID).At(name))
}

// Write stores a new plan, or a new revision of one, with all its entries.
func (p Plan) Write(h home.Home, entries []Entry) error {
	for from := 0; from < len(entries); from += PageSize {
		if err := p.pageFile(h, from).Write(entries[from:min(from+PageSize, len(entries))]); err != nil {
			return err
		}
	}
	if err := File(h, p.Input.ID).Write(p); err != nil {
		return err
	}
	// The revision before this one stays, since a reader may be in the middle of it.
	p.Revision -= 2
	for from := 0; p.Revision >= 0 && from < len(entries); from += PageSize {
		_ = p.pageFile(h, from).Remove() // A page that stays only takes up room.
	}
	return nil
}

// Page reads the entries from a number to the end of its page. Past the end there are none.
func (p Plan) Page(h home.Home, number int) ([]Entry, error) {
	page, err := p.WholePage(h, number/PageSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return page[min(number%PageSize, len(page)):], err
}

// WholePage reads a page that must be there, by its place in the plan.
func (p Plan) WholePage(h home.Home, place int) ([]Entry, error) {
	page, err := p.pageFile(h, place*PageSize).Require()
	if p.IsFed() { // A page is written before the plan that counts its new entries.
		page = page[:min(len(page), p.SizeOfPage(place))]
	}
	for i := range page {
		page[i].Number = place*PageSize + i
	}
	return page, err
}

// All reads every entry, by number.
func (p Plan) All(h home.Home) ([]Entry, error) {
	entries := make([]Entry, 0, p.Count())
	for from := 0; from < p.Count(); from += PageSize {
		page, err := p.WholePage(h, from/PageSize)
		if err != nil {
			return nil, err
		}
		entries = append(entries, page...)
	}
	return entries, nil
}

// Index is an entry's position in the latest input.
func (p Plan) Index(entry Entry) int {
	if p.Revision == 0 {
		return entry.Number // An agent that another swarm made has that swarm's index in its spec.
	}
	return entry.Agent.Index
}

// Asks reports whether the swarm has been asked to run an entry. If so, the entry is in its report.
func (p Plan) Asks(entry Entry) bool {
	return !entry.Superseded && (p.Index(entry) < p.Input.Size || entry.Kept || p.IsFed())
}

// ColumnsOf names the cells of an entry's row.
func (p Plan) ColumnsOf(entry Entry) []string {
	if p.IsFed() {
		return entry.Columns
	}
	return p.Columns
}

// Asked picks the entries that the swarm has been asked to run, in the order of the input.
// It reuses the memory of the list that it is given.
func (p Plan) Asked(all []Entry) []Entry {
	asked := slices.DeleteFunc(all, func(entry Entry) bool { return !p.Asks(entry) })
	slices.SortFunc(asked, func(a, b Entry) int { return cmp.Compare(p.Index(a), p.Index(b)) })
	return asked
}

// FindMember reads the entry of an agent that a swarm has made.
func FindMember(h home.Home, id skeptype.ID) (entry Entry, found bool, err error) {
	swarm, number, _ := wire.Member(id)
	stored, _, planErr := File(h, swarm).Read()
	stored.Input.ID = swarm // If the plan is damaged, its first pages may still have the entry.
	entries, err := stored.Page(h, number)
	if err != nil || len(entries) == 0 || entries[0].Agent.ID != id {
		return entry, false, cmp.Or(err, planErr)
	}
	return entries[0], true, nil
}

// Edit changes some of a swarm's entries in place. The caller holds the swarm's lock.
func Edit(h home.Home, id skeptype.ID, edits map[int]func(*Entry)) error {
	stored, err := File(h, id).Require()
	if err != nil || len(edits) == 0 {
		return err
	}
	byPage := map[int][]int{}
	for number := range edits {
		byPage[number/PageSize] = append(byPage[number/PageSize], number)
	}
	for _, numbers := range byPage {
		file := stored.pageFile(h, numbers[0])
		page, err := file.Require()
		if err != nil {
			return err
		}
		for _, number := range numbers {
			edits[number](&page[number%PageSize])
		}
		// The first mark is for a client that is killed before it leaves the second.
		if err := errors.Join(markChange(h, id, numbers[0]), file.Write(page), markChange(h, id, numbers[0])); err != nil {
			return err
		}
	}
	stored.Edits++
	return File(h, id).Write(stored)
}
