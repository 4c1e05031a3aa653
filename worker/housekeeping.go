package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/api/workflow/v1"
	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/engine/webui"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/details"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

const (
	roundEvery        = time.Second
	clusterRoundEvery = 5 * time.Second
	// The list of open runs can take a few rounds to catch up with what the last engine started.
	revivalRounds = 10
	cronsEvery    = time.Minute
	tidyEvery     = 5 * time.Minute
)

// keepHouse revives and reaps until the engine should stop.
func (e *runningEngine) keepHouse(ctx context.Context) {
	revived, lastWork := map[string]bool{}, time.Now()
	go maintainCrons(ctx, cron.Crons{Client: e.Runs}.Maintain, e.logger)
	go e.serveRequests(ctx)
	go e.tidySnapshots(ctx)
	go func() { _ = session.CompleteIndex(e.home) }() // Whoever needs the index tries again, and reports any error.
	for round := 0; e.lock.Held() && ctx.Err() == nil; round++ {
		began := time.Now()
		open, err := e.Runs.List(ctx, runs.QueryQueue(e.home.Queue()))
		if err == nil && round < revivalRounds {
			err = e.reviveAll(ctx, open, revived)
		}
		if err == nil {
			err = errors.Join(reap(ctx, e.Runs, open), e.Runs.FinishStops(ctx), session.ForgetClosed(ctx, e.Runs, runs.IDs(open)))
		}
		if err != nil && ctx.Err() == nil {
			e.logger.Warn("housekeeping failed", "error", err)
		}
		wasBusy := e.wasBusy.Swap(false)
		if wasBusy || len(open) > 0 || err != nil {
			lastWork = time.Now()
		}
		if e.Dedicated && engine.Abandoned(e.home) {
			_ = engine.DiscardOwn(ctx, e.home)
			return
		}
		if e.IdleExit > 0 && time.Since(lastWork) >= e.IdleExit {
			if !(cron.Crons{Client: e.Runs}).AnyActive(ctx) {
				return
			}
			lastWork = time.Now()
		}
		_ = proc.Sleep(ctx, e.pauseAfter(round, time.Since(began)))
	}
}

func (e *runningEngine) pauseAfter(round int, took time.Duration) time.Duration {
	switch {
	case round < revivalRounds:
		return roundEvery
	case e.home.External():
		return clusterRoundEvery
	}
	// A round takes longer with many runs open, and then the engine has better things to do.
	return min(max(roundEvery, 50*took), 2*clusterRoundEvery)
}

// reviveAll revives each open run that is older than this engine, unless revived has its run id.
func (e *runningEngine) reviveAll(
	ctx context.Context, open []*workflow.WorkflowExecutionInfo, revived map[string]bool,
) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i, id := range runs.IDs(open) {
		if run := open[i]; !revived[run.GetExecution().GetRunId()] && run.GetStartTime().AsTime().Before(e.born) {
			revived[run.GetExecution().GetRunId()] = true
			group.Go(func() error { return e.Runs.Revive(ctx, id, e.born) })
		}
	}
	err := group.Wait()
	if err != nil {
		clear(revived)
	}
	return err
}

// maintainCrons tries again soon after a failure: a Schedule that a crash caught at work answers only seconds later,
// and a fire may be due.
func maintainCrons(ctx context.Context, maintain func(context.Context) error, logger *slog.Logger) {
	for retry := roundEvery; ctx.Err() == nil; {
		if err := maintain(ctx); err == nil {
			retry = roundEvery
			_ = proc.Sleep(ctx, cronsEvery)
		} else if ctx.Err() == nil {
			logger.Warn("maintaining the crons failed", "error", err)
			_ = proc.Sleep(ctx, retry)
			retry = min(2*retry, cronsEvery)
		}
	}
}

// tidySnapshots holds them to their bound. It begins soon, since an engine may not live long.
func (e *runningEngine) tidySnapshots(ctx context.Context) {
	for pause := tidyEvery / 10; proc.Sleep(ctx, pause) == nil; pause = tidyEvery {
		if err := snapshot.Tidy(ctx, e.home); err != nil && ctx.Err() == nil {
			e.logger.Warn("tidying the snapshots failed", "error", err)
		}
	}
}

// serveRequests does what clients ask of the engine itself, and not of a workflow.
func (e *runningEngine) serveRequests(ctx context.Context) {
	serve := sync.OnceValue(func() engine.UI { return e.serveUI(ctx) })
	for ; ctx.Err() == nil; _ = proc.Sleep(ctx, roundEvery/4) {
		if err := e.lock.ServeUIIfWanted(serve); err != nil {
			e.logger.Warn("serving the UI failed", "error", err)
		}
		if e.server == nil {
			continue
		}
		if err := e.lock.ShrinkIfWanted(func() error { return e.server.Shrink(ctx) }); err != nil {
			e.logger.Warn("shrinking the databases failed", "error", err)
		}
	}
}

// serveUI keeps the link of the last engine that had one, if it can.
func (e *runningEngine) serveUI(ctx context.Context) (served engine.UI) {
	last := engine.LastUI(e.home)
	conn, err := engine.DialPlain(e.home, e.address, e.interceptUI)
	if err == nil {
		served.Origin, served.Token, err = webui.Serve(ctx, conn, webui.Options{
			Address: e.address, Namespace: e.home.Namespace(), Origin: last.Origin, Token: last.Token, OnUse: e.noteBusy,
			Expand: func(id skeptype.ID, payload []byte) []byte { return details.Expand(e.home, id, payload) },
		})
	}
	if err != nil {
		served.Error = err.Error()
	}
	return served
}
