package undo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Diff shows what a session, or a swarm or an agent in it, has changed in the session's own directory and not undone.
// For a session, turns above zero counts only so many of its last prompts.
func Diff(ctx context.Context, r runs.Client, id skeptype.ID, turns int) (skeptype.Diff, error) {
	owner, err := session.IDOf(r.Home, id)
	if err != nil {
		return skeptype.Diff{}, err
	}
	h, err := currentHistory(ctx, r, owner)
	if err != nil {
		return skeptype.Diff{}, err
	}
	work, err := h.lastPrompts(ctx, turns, turns == 0)
	if err != nil {
		return skeptype.Diff{}, err
	}
	var notes []string
	if id != owner {
		work, notes = work.partOf(id)
	}
	found, err := h.repository.Diff(ctx, work.ended(), work.rivals)
	notes = slices.Concat(notes, h.gaps(work), found.Notes)
	if len(work.spans) == 0 && id != owner {
		notes = append(notes, "it has no worktree, and no snapshot: it only read, or ran where or when none were taken")
	}
	return skeptype.Diff{AgentID: id, Patch: found.Patch, Stat: found.Stat, Note: strings.Join(notes, "\n")}, err
}

// partOf narrows a stretch to the work of one swarm or agent.
func (s stretch) partOf(id skeptype.ID) (part stretch, notes []string) {
	part.rivals = s.rivals
	swarm, _, _ := wire.Member(id)
	for _, span := range s.spans {
		switch {
		case wire.Within(span.Owner, id):
			part.spans = append(part.spans, span)
		case span.Owner == swarm && span.AnyFile:
			notes = []string{fmt.Sprintf(`what its commands changed is on record only for the whole swarm: see "skep diff %s"`, swarm)}
		default:
			part.rivals = append(part.rivals, span)
		}
	}
	return part, notes
}
