package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// A pass costs more in a larger pipeline, and takes longer on a busy engine. Pausing for longer then keeps its share of
// the work small, and hands the swarms their items in batches.
const (
	shortestPause = 150 * time.Millisecond
	longestPause  = 3 * time.Second
	pausesInPass  = 10
)

// feeder runs a flow in the engine: it fills the stages' plans, and tells their swarms.
type feeder struct {
	*flow
	run     runs.Run
	request wire.FeedRequest
	planner swarm.Planner
	swarms  []*stageSwarm
	writer  writer

	halt wire.FeedEnd // zero until no more agents are to start
	// isUnsettled is set while the latest pass may not have seen all that it has itself changed.
	isUnsettled bool
	told        []skeptype.ItemFailure
}

// feeding keeps an attempt that has missed a heartbeat, and has yet to hear of that, apart from the next.
var feeding keylock.Set[skeptype.ID]

// Feed carries results from stage to stage until all their swarms have ended, or the stages must be opened anew.
func Feed(ctx context.Context, run runs.Run, request wire.FeedRequest) (wire.FeedEnd, error) {
	unlock, err := feeding.Lock(ctx, run.ID)
	if err != nil {
		return wire.FeedEnd{}, err
	}
	defer unlock()
	f, err := newFeeder(ctx, run, request)
	for err == nil {
		began := time.Now()
		var end wire.FeedEnd
		if end, err = f.step(ctx); end != (wire.FeedEnd{}) || err != nil {
			return end, err
		}
		run.EndWait(skeptype.WaitError, skeptype.WaitConfig)
		err = proc.Sleep(ctx, min(max(pausesInPass*time.Since(began), shortestPause), longestPause))
	}
	return wire.FeedEnd{}, err
}

func newFeeder(ctx context.Context, run runs.Run, request wire.FeedRequest) (*feeder, error) {
	readScope := session.ScopeOf
	if run.CheckStop(ctx, "") != nil { // A stop must not wait for the repair of a config.
		readScope = session.ScopeForCleanup
	}
	scope, scopeErr := readScope(run)
	p, planErr := planFile(run.Home, run.ID).Require()
	list, itemsErr := p.readItems(run.Home)
	if err := cmp.Or(scopeErr, planErr, itemsErr); err != nil {
		return nil, err
	}
	scope = scope.ForAgent(skeptype.TypeLead, wire.Toolset{}, "")
	flow, err := newFlow(run.Client, p, list, &scope)
	f := &feeder{
		flow: flow, run: run, request: request, isUnsettled: true,
		planner: swarm.Planner{Agents: &subagent.Planner{Runs: run.Client, Scope: scope}, Git: scope.Git},
	}
	for _, id := range p.swarms() {
		f.swarms = append(f.swarms, &stageSwarm{runs: run.Client, id: id})
	}
	return f, err
}

// step looks at the stages once. Its result is zero if it is to be called again.
func (f *feeder) step(ctx context.Context) (wire.FeedEnd, error) {
	again := wire.FeedEnd{Again: true}
	if isOutdated, err := f.isOutdated(); isOutdated || err != nil {
		return again, err
	}
	hasChanged, err := f.refresh(ctx)
	if err != nil {
		return wire.FeedEnd{}, err
	}
	if slices.ContainsFunc(f.swarms, func(s *stageSwarm) bool { return s.hasMissed(f.request.Version) }) && f.request.MayReopen {
		return again, nil
	}
	if hasChanged || f.isUnsettled {
		if end, err := f.carryUnlessOvertaken(ctx); end != (wire.FeedEnd{}) || err != nil {
			return end, err
		}
	}
	if stranded := f.findStranded(); stranded != nil && f.request.MayReopen {
		return again, nil
	} else if stranded != nil {
		f.halt = wire.FeedEnd{Status: skeptype.Aborted, Error: fmt.Sprintf("stage %s has agents that do not start", stranded.Name)}
	}
	if err := f.tellSwarms(ctx); err != nil {
		return wire.FeedEnd{}, err
	}
	end := f.end()
	return end, f.writer.write(f.flow, end != wire.FeedEnd{})
}

func (f *feeder) isOutdated() (bool, error) {
	now, err := planFile(f.run.Home, f.run.ID).Require()
	return now.Version != f.request.Version, err
}

var (
	errOutdated = errors.New("the plan has another version")
	errStopped  = errors.New("stopped")
)

// carryUnlessOvertaken gives a long pass up for a stop or for a person's request. That is as safe as a crash.
func (f *feeder) carryUnlessOvertaken(ctx context.Context) (wire.FeedEnd, error) {
	const lookEvery = 2 * time.Second
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go func() {
		for proc.Sleep(ctx, lookEvery) == nil {
			if isOutdated, _ := f.isOutdated(); isOutdated {
				giveUp(errOutdated)
			} else if by, _ := f.run.StoppedBy(ctx, f.run.ID, f.run.RunID, ""); by != "" {
				giveUp(errStopped)
			}
		}
	}()
	switch err := f.carry(ctx); {
	case errors.Is(context.Cause(ctx), errOutdated):
		return wire.FeedEnd{Again: true}, nil
	case errors.Is(context.Cause(ctx), errStopped):
		return wire.FeedEnd{Status: skeptype.Aborted, Error: errStopped.Error()}, noteBehind(f.run.Home, f.run.ID)
	default:
		return wire.FeedEnd{}, err
	}
}

// refresh reads what the swarms have done. One that has ended is seen to have done so before its agents are read.
func (f *feeder) refresh(ctx context.Context) (hasChanged bool, _ error) {
	for i, s := range f.stages {
		running := f.swarms[i]
		hasEnded, err := running.refresh(ctx)
		if err != nil {
			return false, err
		}
		if reason := running.outcome.Error; hasEnded && reason != "" && f.halt.Status == "" {
			f.halt = wire.FeedEnd{Status: skeptype.Aborted, Error: haltOf(s, reason)}
		}
		hasNews, err := s.swarm.Refresh(ctx, running.hasEnded)
		if err != nil {
			return false, err
		}
		running.needsSurvey = s.swarm.TakeNewlyDue() || running.needsSurvey
		hasChanged = hasChanged || hasEnded || hasNews
	}
	return hasChanged, nil
}

func haltOf(s *stage, reason string) string {
	if reason == "stopped" || reason == runs.Terminated {
		return fmt.Sprintf("stage %s was %s", s.Name, reason)
	}
	return reason
}

// carry takes a pass, and stores what it finds in the stages' plans.
func (f *feeder) carry(ctx context.Context) error {
	f.isUnsettled, f.writer.isBehind = false, true
	err := f.takePass(ctx, func(i int) error { return f.fill(ctx, i) })
	if errors.Is(err, wire.ErrInvalid) { // An agent type's file may have gone since the start.
		f.paused, err = err.Error(), nil
	}
	if f.paused != "" && f.halt.Status != skeptype.Paused {
		f.halt = wire.FeedEnd{Status: skeptype.Paused, Error: f.paused}
	}
	f.tellFailures()
	return err
}

func (f *feeder) fill(ctx context.Context, i int) error {
	if f.paused != "" {
		return nil
	}
	s, orders := f.stages[i], f.stages[i].orders()
	// Until a swarm has ended, its last failure may yet turn out to be one that halts the pipeline.
	if s.Gather && (f.halt.Status != "" || slices.ContainsFunc(f.swarms[:i], (*stageSwarm).isRunning)) {
		orders = slices.DeleteFunc(orders, func(order *swarm.Order) bool {
			_, found := s.swarm.Find(order.Key)
			return !found
		})
	}
	if s.gathering.hasNewRoom {
		if err := roomFile(f.run.Home, s.SwarmID).Write(s.gathering.room); err != nil {
			return err
		}
		s.gathering.hasNewRoom = false
	}
	hasEdited, err := s.swarm.Fill(ctx, f.planner, swarm.Wanted{Orders: orders, Origin: f.plan.Origin, SparesRunning: s.isRedoing})
	f.isUnsettled = f.isUnsettled || hasEdited
	f.swarms[i].needsSurvey = f.swarms[i].needsSurvey || hasEdited
	return err
}

// tellFailures shows the first few as they happen, so that a person can stop a pipeline that is going wrong.
func (f *feeder) tellFailures() {
	const shown = 3
	for _, s := range f.stages {
		for _, failure := range s.failures[:min(len(s.failures), shown)] {
			if len(f.told) < shown && !slices.Contains(f.told, failure) {
				f.told = append(f.told, failure)
				said := fmt.Sprintf("in stage %s, %s: %s", s.Name, text.OneLine(failure.Item, 60), failure.Error)
				f.run.Publish(skeptype.Event{Type: skeptype.EventWarning, Text: said})
			}
		}
	}
}

// findStranded finds a stage whose swarm has ended, and that has been given more to do since.
func (f *feeder) findStranded() *stage {
	for i, s := range f.stages {
		if f.halt.Status == "" && f.swarms[i].hasEnded && s.swarm.Count().Due > 0 {
			return s
		}
	}
	return nil
}

func (f *feeder) tellSwarms(ctx context.Context) error {
	for i, s := range f.stages {
		count := s.swarm.Count()
		hasAll := s.isAtRest || s.hasAllItems && !s.Gather
		feed := wire.Feed{
			Stage: i + 1, Version: f.request.Version, Concurrency: s.concurrency(f.scope.Caller.Config),
			End: count.Entries, Size: count.Current, Open: !hasAll || f.isUnsettled,
		}
		// A stage that has done all its work ends as usual.
		if !s.isAtRest {
			feed.Halt = f.halt.Error
		}
		if err := f.swarms[i].tell(ctx, feed); err != nil {
			return err
		}
	}
	return nil
}

// end is zero while there is something to wait for.
func (f *feeder) end() wire.FeedEnd {
	switch {
	case slices.ContainsFunc(f.swarms, (*stageSwarm).isRunning):
		return wire.FeedEnd{}
	case f.halt.Status != "":
		return f.halt
	case f.isUnsettled || !f.last().isAtRest: // An agent that was resumed alone may still run.
		return wire.FeedEnd{}
	}
	for _, s := range f.stages {
		if count := s.swarm.Count(); len(s.missing) > 0 || count.Summary.Completed < count.Current {
			return wire.FeedEnd{Status: skeptype.PartialFailure}
		}
	}
	return wire.FeedEnd{Status: skeptype.Completed}
}
