// Package swarm owns swarms: planning, amending and steering one, its status, its results file and the review of its work.
package swarm

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/swarm/sheet"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const maxSwarmBytes = 256 << 20

// Job is the work of one new agent.
type Job struct {
	Item   string
	Prompt string
	Type   string // empty means the swarm's
	Row    []string
}

// Request asks for a swarm.
type Request struct {
	subagent.Options
	Jobs        []Job
	Resume      []subagent.Resumption
	Concurrency int
	OnError     skeptype.OnError
	Columns     []string // of the jobs' rows
	Limit       int      // how many jobs to run for now; zero means all
	Out         string   // the results file
	Amend       bool     // It may differ from the swarm that has its id.
	Keep        bool     // An amendment keeps completed items, even if their prompt has changed.
}

// fingerprint is equal for requests whose results can stand for each other.
func (r Request) fingerprint() wire.Hash {
	parts := []string{
		string(agenttype.Normal(r.Type)), string(answer.Data(string(r.Schema))), r.Verify, r.Pool,
		strconv.FormatBool(r.Worktree),
	}
	if r.Setup != "" || len(r.Copy) > 0 { // Without them, it is the fingerprint of formats 1 to 5.
		parts = append(parts, string(wire.HashOf(append([]string{r.Setup}, r.Copy...)...)))
	}
	for _, job := range r.Jobs {
		parts = append(append(parts, job.Prompt), job.Row...)
	}
	return wire.HashOf(parts...)
}

func (r Request) size(total int) int { return min(cmp.Or(r.Limit, total), total) }

// Expand makes a job of each item. An item's own text is never expanded.
func Expand(template string, list items.List) ([]Job, error) {
	rows := list.Rows
	for _, item := range list.Items {
		rows = append(rows, []string{item})
	}
	bound, err := items.Template(template).Bind(list.Columns)
	if err != nil && (len(rows) > 0 || !strings.Contains(template, "{{")) {
		return nil, err
	}
	if len(rows) > config.MaxItems {
		return nil, wire.Invalidf("there are %d items, and a swarm takes at most %d: split them", len(rows),
			config.MaxItems)
	}
	jobs, size := make([]Job, len(rows)), 0
	for i, row := range rows {
		if len(row) != max(len(list.Columns), 1) {
			return nil, wire.Invalidf("the row at index %d does not have a cell for each column", i)
		}
		jobs[i] = (Job{Item: bound.Label(row), Prompt: bound.Prompt(row, config.MaxPromptBytes)})
		if jobs[i].Item == "" {
			return nil, wire.Invalidf("the item at index %d is empty: remove it", i)
		}
		size += len(jobs[i].Prompt)
		if size > maxSwarmBytes {
			return nil, wire.Invalidf("the prompts come to over %d MB: put the bulk in files, and name the files",
				maxSwarmBytes>>20)
		}
		if list.Columns != nil {
			jobs[i].Row = row
		}
	}
	return jobs, nil
}

// CheckConcurrency takes zero for the default.
func CheckConcurrency(concurrency int) error {
	if concurrency < 0 || concurrency > config.MaxConcurrency {
		return wire.Invalidf("the concurrency is %d: it must be from 1 to %d", concurrency, config.MaxConcurrency)
	}
	return nil
}

// Check finds what is wrong with the request itself. It stores nothing.
func (r Request) Check() error {
	if r.OnError != "" && r.OnError != skeptype.Continue && r.OnError != skeptype.AbortAll {
		return wire.Invalidf("unknown error policy %q: use continue or abort_all", text.OneLine(string(r.OnError), 40))
	}
	if err := CheckConcurrency(r.Concurrency); err != nil {
		return err
	}
	if (r.Setup != "" || len(r.Copy) > 0) && !r.Worktree {
		return wire.Invalidf("set-up and copying prepare each agent's worktree, and there are none: ask for worktrees too")
	}
	if r.Amend && len(r.Jobs) == 0 { // The command that was to list them may have failed.
		return wire.Invalidf(`there are no items, so the amendment would remove every row: give some, or use "skep rm"`)
	}
	if r.Keep && !r.Amend {
		return wire.Invalidf("--keep says what an amendment keeps: give --amend too")
	}
	if r.Limit < 0 {
		return wire.Invalidf("the limit is %d: it must be 1 or more", r.Limit)
	}
	if r.Out != "" {
		if err := sheet.Check(r.Out); err != nil {
			return err
		}
	}
	first := map[string]int{}
	for i, job := range r.Jobs {
		if err := session.CheckPrompt(job.Prompt); err != nil {
			return wire.Invalidf("at index %d, %w", i, err)
		}
		if earlier, seen := first[job.Prompt]; seen {
			return wire.Invalidf("the items at index %d and %d (%q) give the same prompt: remove the duplicate",
				earlier, i, text.OneLine(job.Item, 60))
		}
		first[job.Prompt] = i
	}
	resumed := map[skeptype.ID]bool{}
	for _, resume := range r.Resume {
		if resumed[resume.ID] {
			return wire.Invalidf("agent %s is to be resumed twice: name it once", text.OneLine(string(resume.ID), 100))
		}
		resumed[resume.ID] = true
	}
	return nil
}
