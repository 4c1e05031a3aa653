package inspect

import (
	"context"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Wait returns when the work has ended: a turn, once its session has nothing left to do; or a pipeline, swarm, agent or task.
// most bounds a swarm's list of agents.
func Wait(ctx context.Context, conn runs.Connection, receipt skeptype.Receipt, most int) (skeptype.Report, error) {
	id, kind, err := Resolve(conn.Home, receipt.ID)
	if err != nil {
		return skeptype.Report{}, err
	}
	return runs.Get(ctx, conn, func(r runs.Client) (skeptype.Report, error) {
		for {
			if err := awaitEnd(ctx, r, id, kind); err != nil {
				return skeptype.Report{}, err
			}
			if _, _, err := Resolve(r.Home, id); err != nil {
				return skeptype.Report{}, wire.Invalidf("%s was removed", id)
			}
			if kind == wire.KindSession {
				turn, err := session.TurnResult(ctx, r, receipt)
				return skeptype.Report{Turn: &turn}, err
			}
			// An agent that is queued has no run to wait for, and anything may have just been resumed.
			report, err := statusOf(ctx, r, id, kind, most)
			if err != nil {
				return report, err
			}
			if hasEnded(report) {
				return report, awaitEffects(ctx, r, report)
			}
			if err := proc.Sleep(ctx, 200*time.Millisecond); err != nil {
				return skeptype.Report{}, err
			}
		}
	})
}

func awaitEnd(ctx context.Context, r runs.Client, id skeptype.ID, kind wire.Kind) error {
	if kind == wire.KindSession {
		return session.AwaitIdle(ctx, r, id)
	}
	return r.Await(ctx, id)
}

// awaitEffects waits for what follows from the end of an agent that was resumed alone.
func awaitEffects(ctx context.Context, r runs.Client, ended skeptype.Report) error {
	if ended.Agent == nil {
		return nil
	}
	if err := swarm.AwaitExport(ctx, r, ended.Agent.AgentID); err != nil {
		return err
	}
	return pipeline.AwaitCarried(ctx, r, ended.Agent.AgentID)
}

func hasEnded(report skeptype.Report) bool {
	switch {
	case report.Pipeline != nil:
		return report.Pipeline.Status.Ended()
	case report.Swarm != nil:
		return report.Swarm.Status.Ended()
	case report.Task != nil:
		return report.Task.Status.Ended()
	}
	return report.Agent.Status.Ended()
}

// WaitTurn returns when the turn that read a prompt has ended, even if its session has more to do.
func WaitTurn(ctx context.Context, conn runs.Connection, receipt skeptype.Receipt) (skeptype.Turn, error) {
	_, kind, err := Resolve(conn.Home, receipt.ID)
	if err != nil {
		return skeptype.Turn{}, err
	}
	if kind != wire.KindSession || wire.CheckName(string(receipt.Message)) != nil {
		return skeptype.Turn{}, wire.Invalidf(
			"the receipt names no prompt: pass the one that Send returned, or use Wait")
	}
	return runs.Get(ctx, conn, func(r runs.Client) (skeptype.Turn, error) {
		err := proc.Poll(ctx, func() (bool, error) {
			if answered, err := session.HasAnswered(r.Home, receipt.ID, receipt.Message); answered || err != nil {
				return true, err
			}
			atWork, err := session.IsAtWork(ctx, r, receipt.ID)
			return !atWork, err
		})
		if err != nil {
			return skeptype.Turn{}, err
		}
		if _, _, err := Resolve(r.Home, receipt.ID); err != nil {
			return skeptype.Turn{}, wire.Invalidf("%s was removed", receipt.ID)
		}
		return session.TurnResult(ctx, r, receipt)
	})
}
