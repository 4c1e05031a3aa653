package swarm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"syscall"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/swarm/sheet"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/workspace/owned"
	"github.com/skep/skep/skeptype"
)

// exportNotes is what a person should know of a swarm's results file.
type exportNotes struct {
	SetAside []string `json:"set_aside,omitempty"` // where the files that were in its place are now
	Error    string   `json:"error,omitempty"`     // of the last write
}

func exportFile(h home.Home, id skeptype.ID) store.BestEffort[exportNotes] {
	return store.BestEffortAt[exportNotes](store.Work(h, id).At("export.json"))
}

// ExportWarnings says what a person should know of the results file of a swarm or a pipeline.
func ExportWarnings(h home.Home, id skeptype.ID) (warnings []string) {
	n, _ := exportFile(h, id).Read()
	for _, path := range n.SetAside {
		warnings = append(warnings,
			fmt.Sprintf("The results file held something that skep has no record of writing. That is now in %s.", path))
	}
	if n.Error != "" {
		warnings = append(warnings,
			fmt.Sprintf("The results file was not written (%s). The same command writes it, at no cost.", n.Error))
	}
	return warnings
}

// KeepExporting keeps a swarm's results file up with its agents until ctx ends, at a pace that costs a large swarm
// little.
func KeepExporting(ctx context.Context, r runs.Client, id skeptype.ID) error {
	for {
		began := time.Now()
		_ = export(ctx, r, id, true) // The next write makes up for one that fails.
		if proc.Sleep(ctx, max(500*time.Millisecond, 30*time.Since(began))) != nil {
			return ctx.Err()
		}
	}
}

var exportLocks keylock.Set[skeptype.ID]

// export writes a swarm's results file. Until the swarm ends, that has only the agents that have ended.
func export(ctx context.Context, r runs.Client, id skeptype.ID, onlyWhileRunning bool) error {
	unlock, err := exportLocks.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := plan.File(r.Home, id).Require()
	record, _, _ := runs.RecordFile(r.Home, id).Read()
	hasEnded := record.Outcome != nil
	if err != nil || stored.Out == "" || hasEnded && onlyWhileRunning {
		return err
	}
	return WriteResults(r.Home, id, stored.Out, stored.Columns, func(yield func(skeptype.SwarmAgent, error) bool) {
		all := stored.InOrder(r.Home, 0, func(int) bool { return true })
		for agent, err := range agentsIn(ctx, r.Connection(), stored, queue{}, all) {
			if (err != nil || hasEnded || agent.Started && agent.Status.Ended()) && !yield(agent, err) {
				return
			}
		}
	})
}

// WriteResults replaces the results file of a swarm or a pipeline whole, so that a reader never sees half a row.
// A file that cannot be written becomes one of its ExportWarnings.
func WriteResults(
	h home.Home, id skeptype.ID, out string, columns []string, results iter.Seq2[skeptype.SwarmAgent, error],
) error {
	var unreadable error
	agents := func(yield func(skeptype.SwarmAgent) bool) {
		for agent, err := range results {
			unreadable = cmp.Or(unreadable, err)
			if err != nil || !yield(agent) {
				return
			}
		}
	}
	owner, _, _ := session.RecordFile(h, id).Read()
	path := owner.Relocate(out)
	fill := func(file io.Writer) error {
		err := sheet.Write(file, path, columns, agents)
		return cmp.Or(unreadable, err)
	}
	aside, err := owned.Stream(h, path, fill)
	for errors.Is(err, sheet.ErrNewColumn) { // Each retry adds a column, and columns are limited.
		aside, err = owned.Stream(h, path, fill)
	}
	if unreadable != nil {
		return unreadable
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EFBIG) {
		return err // A full disk is waited out.
	}
	notes, _ := exportFile(h, id).Read()
	notes.Error = ""
	if err != nil {
		notes.Error = err.Error()
	}
	if aside != "" {
		notes.SetAside = append(notes.SetAside, aside)
	}
	exportFile(h, id).Write(notes)
	return nil
}
