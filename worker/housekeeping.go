package worker

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/workflow/v1"
	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/engine/webui"
	"github.com/skep/skep/internal/machine"
	"github.com/skep/skep/internal/reaper"
	"github.com/skep/skep/internal/runs"
)

const (
	roundEvery        = time.Second
	clusterRoundEvery = 5 * time.Second
	// The list of open runs can take a few rounds to catch up with what the last engine started.
	revivalRounds = 10
	cronsEvery    = time.Minute
)

type housekeeping struct {
	*machine.Machine
	seat     *engine.Lock
	logger   *slog.Logger
	born     time.Time
	idleExit time.Duration
	address  string          // of Temporal
	revived  map[string]bool // by run id
}

// runHousekeeping revives and reaps until the engine should exit.
func runHousekeeping(ctx context.Context, h housekeeping) {
	h.revived = map[string]bool{}
	lastWork := time.Now()
	go maintainCrons(ctx, cron.Crons{Ledger: h.Ledger}.Maintain, h.logger)
	go h.offerUI(ctx)
	for round := 0; h.seat.Held(); round++ {
		if ctx.Err() != nil {
			return
		}
		began := time.Now()
		open, err := h.Ledger.List(ctx, runs.QueryQueue(h.Ledger.Home.Queue()))
		if err == nil && round < revivalRounds {
			err = h.revive(ctx, open)
		}
		if err == nil {
			err = errors.Join(reaper.Reap(ctx, h.Ledger, open), h.Ledger.FinishStops(ctx))
		}
		if err != nil && ctx.Err() == nil {
			h.logger.Warn("housekeeping failed", "error", err)
		}
		if h.Touched() || len(open) > 0 || err != nil {
			lastWork = time.Now()
		}
		if engine.Abandoned(h.Ledger.Home) {
			_ = engine.DiscardOwn(ctx, h.Ledger.Home)
			return
		}
		if h.idleExit > 0 && time.Since(lastWork) >= h.idleExit {
			lastWork = time.Now()
			if !h.hasActiveCron() {
				return
			}
		}
		switch {
		case round < revivalRounds:
			sleep(ctx, roundEvery)
		case h.Ledger.Home.External():
			sleep(ctx, clusterRoundEvery)
		default: // the list grows slower with the runs that have closed
			sleep(ctx, min(max(roundEvery, 50*time.Since(began)), 2*clusterRoundEvery))
		}
	}
}

func (h housekeeping) revive(ctx context.Context, open []*workflow.WorkflowExecutionInfo) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i, id := range runs.IDs(open) {
		if run := open[i]; !h.revived[run.GetExecution().GetRunId()] && run.GetStartTime().AsTime().Before(h.born) {
			h.revived[run.GetExecution().GetRunId()] = true
			group.Go(func() error { return reaper.Revive(ctx, h.Ledger, id, h.born) })
		}
	}
	err := group.Wait()
	if err != nil {
		clear(h.revived)
	}
	return err
}

func (h housekeeping) hasActiveCron() bool {
	all, _ := cron.Crons{Ledger: h.Ledger}.All()
	return slices.ContainsFunc(all, cron.Cron.Active)
}

// maintainCrons tries again soon after a failure: a Schedule that a crash caught at work answers only seconds later,
// and a fire may be due.
func maintainCrons(ctx context.Context, maintain func(context.Context) error, logger *slog.Logger) {
	for retry := roundEvery; ctx.Err() == nil; {
		if err := maintain(ctx); err == nil {
			retry = roundEvery
			sleep(ctx, cronsEvery)
		} else if ctx.Err() == nil {
			logger.Warn("maintaining the crons failed", "error", err)
			sleep(ctx, retry)
			retry = min(2*retry, cronsEvery)
		}
	}
}

func (h housekeeping) offerUI(ctx context.Context) {
	serve := sync.OnceValue(func() (served engine.UI) {
		conn, err := engine.DialPlain(h.Ledger.Home, h.address)
		if err == nil {
			served.Origin, served.Token, err = webui.Serve(conn, h.address, h.Ledger.Home.Namespace(), h.Touch)
		}
		if err != nil {
			served.Error = err.Error()
		}
		return served
	})
	for ; ctx.Err() == nil; sleep(ctx, roundEvery/4) {
		if err := h.seat.ServeUIIfWanted(serve); err != nil {
			h.logger.Warn("serving the UI failed", "error", err)
		}
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
