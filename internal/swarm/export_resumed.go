package swarm

import (
	"context"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// An agent that is resumed alone ends before its session writes the swarm's results file again. A script that waits
// for the agent will read that file next, so an empty file beside the agent's record says that the write is still due.

func exportDue(h home.Home, agent skeptype.ID) store.Blob {
	return store.Work(h, agent).At("export-due")
}

// noteExportDue is called before a swarm's agent is resumed alone.
func noteExportDue(h home.Home, agent skeptype.ID) error {
	if planned, _, _ := plan.File(h, wire.Parent(agent)).Read(); planned.Out == "" {
		return nil
	}
	return exportDue(h, agent).WriteBytes(nil)
}

// ExportAfterResume writes the results file of an agent's swarm again, if it has one.
func ExportAfterResume(ctx context.Context, r runs.Client, agent skeptype.ID) error {
	_ = export(ctx, r, wire.Parent(agent), false) // The agent's own result does not depend on it.
	if ctx.Err() == nil {
		_ = exportDue(r.Home, agent).Remove() // If it stays, AwaitExport waits for the session instead.
	}
	return ctx.Err()
}

// AwaitExport returns once no write of a results file is due for an agent that has ended.
func AwaitExport(ctx context.Context, r runs.Client, agent skeptype.ID) error {
	owner, err := session.IDOf(r.Home, agent)
	if err != nil {
		return err
	}
	return proc.Poll(ctx, func() (bool, error) {
		if isDue, err := exportDue(r.Home, agent).Exists(); !isDue {
			return true, err
		}
		isAtWork, err := session.IsAtWork(ctx, r, owner) // One that was terminated will write nothing.
		return !isAtWork, err
	})
}
