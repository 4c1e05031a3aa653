package swarm

import (
	"cmp"
	"slices"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/forecast"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Preview says what Start would do. It stores nothing, and needs neither an engine nor a model.
func Preview(h home.Home, id skeptype.ID, request Request, settings skeptype.Settings) (skeptype.SwarmPreview, error) {
	var preview skeptype.SwarmPreview
	if kind, _ := session.KindOf(h, id); kind == wire.KindSession || kind == wire.KindPipeline {
		return preview, session.ErrTaken(id)
	}
	change, err := session.Prepare(h, session.Request{ID: wire.HostSessionID(id), Settings: settings, Pooled: true})
	if err != nil {
		return preview, err
	}
	p := PlannerFor(runs.Client{Home: h}, change)
	stored, exists, err := plan.File(h, id).Read()
	if err := cmp.Or(err, p.check(request)); err != nil {
		return preview, err
	}
	c, err := p.compare(stored, request)
	if err != nil {
		return preview, err
	}
	preview.ToRun, preview.Projection = c.toRun(), c.projection()
	if exists && stored.Fingerprint != request.fingerprint() {
		preview.Amendment, err = new(c.amendment()), c.checkAmendable()
	}
	origin, originErr := p.inspect(request)
	preview.Warnings = planWarnings(request, origin)
	if lack := ignoredFilesWarning(request, origin); lack != "" {
		preview.Warnings = append(preview.Warnings, lack)
	}
	return preview, cmp.Or(err, originErr)
}

// toRun lists the jobs whose agents the request would have call their model.
func (c *comparison) toRun() (indexes []int) {
	isRepeat := c.stored.Fingerprint == c.request.fingerprint()
	for i, row := range c.rows[:c.request.size(len(c.rows))] {
		if !c.keeps(row) || isRepeat && c.records[row.number].FinalOutcome().Status != skeptype.Completed ||
			slices.Contains([]fate{startFirst, goOn}, c.fateOf(row.number)) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// projection covers those agents. It goes by the ones that have completed under any of the swarm's prompts.
func (c *comparison) projection() *skeptype.Projection {
	scope := c.Agents.Scope
	rest := forecast.Rest{
		Concurrency: cmp.Or(c.request.Concurrency, c.stored.Input.Concurrency, scope.Caller.Config.Swarm.Concurrency),
	}
	promptBytes := 0
	for _, index := range c.toRun() {
		rest.Unstarted++
		promptBytes += len(c.request.Jobs[index].Prompt)
	}
	var samples forecast.Samples
	for _, record := range c.records {
		samples = samples.Plus(forecast.SampleOf(subagent.Figures(record)))
	}
	if projection := samples.Project(rest); projection != nil {
		return projection
	}
	endpoint, _ := scope.Caller.Endpoint(c.request.Model, scope.Policy.Model) // With no model, there is no price.
	return forecast.Guess(promptBytes/max(rest.Unstarted, 1), session.Catalogue(c.home()).Complete(endpoint).Price, rest)
}

// WarnIfLarge tells a person who has set no budget what they are about to spend.
func WarnIfLarge(change *session.Prepared, projection *skeptype.Projection) {
	if change.Scope.Policy.With(change.Policy).Budget != (wire.Budget{}) || !forecast.IsLarge(projection) {
		return
	}
	flag := "--budget"
	if projection.Cost.Likely == 0 {
		flag = "--budget-tokens"
	}
	change.Warnf(`no budget is set for %s. "skep resume %s %s N" sets one while it runs`, projection,
		wire.Root(change.Scope.Session.ID), flag)
}
