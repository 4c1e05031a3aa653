package activities

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/skep/skep/internal/swarm/sheet"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/owned"
	"github.com/skep/skep/skeptype"
)

// writeResults keeps a swarm's results file up with its agents, at a pace that costs a large swarm little.
func (a *activities) writeResults(ctx context.Context, id wire.ID, _ wire.None) (wire.None, error) {
	for {
		began := time.Now()
		_ = a.exportSwarm(ctx, id, false) // the next write does as well
		select {
		case <-ctx.Done():
			return wire.None{}, ctx.Err()
		case <-time.After(max(500*time.Millisecond, 30*time.Since(began))):
		}
	}
}

// exportSwarm replaces the file whole, so that a reader never sees half a row. Until the end it has only the agents that have ended.
// A file that cannot be written becomes a warning of the swarm's.
func (a *activities) exportSwarm(ctx context.Context, id wire.ID, final bool) error {
	unlock, err := a.exports.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	plan, err := a.ledger.Store(id).Plan(id).Require()
	if record, _, _ := a.ledger.Store(id).Record(id).Read(); err != nil || plan.Out == "" || !final && record.Outcome != nil {
		return err
	} else if record.Outcome == nil {
		final = false
	}
	swarm, err := a.ledger.Members(ctx, id, nil)
	if err != nil {
		return err
	}
	agents := slices.DeleteFunc(swarm.Agents, func(agent skeptype.SwarmAgent) bool { return !final && (!agent.Started || !wire.Ended(agent.Status)) })
	session, _, _ := a.ledger.Store(id).Session().Read()
	plan.Out = session.Follow(plan.Out)
	notes := a.ledger.Store(id).Export(id)
	noted, _ := notes.Read()
	aside, err := owned.Write(a.ledger.Home, plan.Out, sheet.Encode(plan.Out, plan.Columns, agents))
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EFBIG) {
		return err
	}
	noted.Error = ""
	if err != nil {
		noted.Error = err.Error()
	}
	if aside != "" {
		noted.SetAside = append(noted.SetAside, aside)
	}
	notes.Write(noted)
	return nil
}
