// Package plan stores what a swarm is to do: one entry for each of its agents.
package plan

import (
	"strconv"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Plan is what a swarm is to do. Its entries are in pages, so that reading one costs the same in a swarm of any size.
type Plan struct {
	Input       wire.SwarmInput `json:"input"` // its size is less than the total after a pilot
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
	After   int             `json:"after,omitempty"` // the agent's launches before this plan, which do not count for it
}

// pageSize keeps a page, and the children that one workflow task starts, far below Temporal's limits.
const pageSize = 128

// File is written before the swarm starts, and after its entries.
func File(h home.Home, id skeptype.ID) store.File[Plan] {
	return store.FileAt[Plan](store.SwarmPlan(h, id))
}

func pageFile(h home.Home, id skeptype.ID, index int) store.File[[]Entry] {
	return store.FileAt[[]Entry](store.Work(h, id).At("entries-" + strconv.Itoa(index/pageSize)))
}

// WriteEntries stores all of a plan's entries.
func WriteEntries(h home.Home, id skeptype.ID, entries []Entry) error {
	for from := 0; from < len(entries); from += pageSize {
		if err := pageFile(h, id, from).Write(entries[from:min(from+pageSize, len(entries))]); err != nil {
			return err
		}
	}
	return nil
}

// EntriesFrom reads a plan's entries from an index to the end of its page. Past the end there are none.
func EntriesFrom(h home.Home, id skeptype.ID, index int) ([]Entry, error) {
	page, _, err := pageFile(h, id, index).Read()
	return page[min(index%pageSize, len(page)):], err
}

// Entries reads the entries that the swarm has been asked to run.
func Entries(h home.Home, plan Plan) (entries []Entry, err error) {
	for from := 0; from < plan.Input.Size; from += pageSize {
		page, err := pageFile(h, plan.Input.ID, from).Require()
		if err != nil {
			return nil, err
		}
		entries = append(entries, page...)
	}
	return entries[:plan.Input.Size], nil
}

// FindMember reads the entry of an agent that a swarm has made.
func FindMember(h home.Home, id skeptype.ID) (entry Entry, found bool, err error) {
	swarm, index, _ := wire.Member(id)
	entries, err := EntriesFrom(h, swarm, index)
	if err != nil || len(entries) == 0 || entries[0].Agent.ID != id {
		return entry, false, err
	}
	return entries[0], true, nil
}

// IsDone reports whether the agent with a record has completed what the entry asks of it.
func (e Entry) IsDone(record runs.Record) bool {
	return record.Launches > e.After && record.Outcome != nil && record.Outcome.Status == skeptype.Completed
}
