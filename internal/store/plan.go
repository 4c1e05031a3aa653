package store

import (
	"strconv"

	"github.com/skep/skep/internal/wire"
)

// Plan is what a swarm is to do. Its entries are in pages, so that reading one costs the same in a swarm of any size.
type Plan struct {
	Input       wire.SwarmInput `json:"input"` // whose size is less than the total after a pilot
	Total       int             `json:"total"`
	Fingerprint wire.Hash       `json:"fingerprint,omitempty"` // of what was asked for
	Columns     []string        `json:"columns,omitempty"`
	Out         string          `json:"out,omitempty"`
	Warnings    []string        `json:"warnings,omitempty"`
}

// Entry is one agent of a plan. It never changes.
type Entry struct {
	Agent   wire.AgentInput `json:"agent"`
	Item    wire.Text       `json:"item"`
	Row     []string        `json:"row,omitempty"` // under the plan's columns
	Resumed bool            `json:"resumed,omitempty"`
	After   int             `json:"after,omitempty"` // launches before this plan, which do not count for it
}

// pageSize keeps a page, and the children that one workflow task starts, far below Temporal's limits.
const pageSize = 128

// Plan is written before the swarm starts, and after its entries.
func (s Store) Plan(id wire.ID) File[Plan] { return File[Plan]{s.owned(id, "plan.json")} }

func (s Store) page(id wire.ID, index int) File[[]Entry] {
	return File[[]Entry]{s.owned(id, "entries-"+strconv.Itoa(index/pageSize))}
}

// WriteEntries stores all of a plan's entries.
func (s Store) WriteEntries(id wire.ID, entries []Entry) error {
	for from := 0; from < len(entries); from += pageSize {
		if err := s.page(id, from).Write(entries[from:min(from+pageSize, len(entries))]); err != nil {
			return err
		}
	}
	return nil
}

// EntriesFrom reads a plan's entries from an index to the end of its page. Past the end there are none.
func (s Store) EntriesFrom(id wire.ID, index int) ([]Entry, error) {
	page, _, err := s.page(id, index).Read()
	return page[min(index%pageSize, len(page)):], err
}

// Entries reads those that the swarm has been asked to run.
func (s Store) Entries(plan Plan) (entries []Entry, err error) {
	for from := 0; from < plan.Input.Size; from += pageSize {
		page, err := s.page(plan.Input.ID, from).Require()
		if err != nil {
			return nil, err
		}
		entries = append(entries, page...)
	}
	return entries[:plan.Input.Size], nil
}
