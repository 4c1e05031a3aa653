package swarm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Resume plans another run of a swarm, for its agents that did not complete, or that had calls refused.
func (p Planner) Resume(ctx context.Context, resume subagent.Resumption, timeout time.Duration) (*wire.Launch, error) {
	if open, err := p.Agents.Runs.IsOpen(ctx, resume.ID); open || err != nil {
		return nil, cmp.Or(err, wire.Invalidf(`swarm %s is still running: "skep wait %[1]s" waits for it`, resume.ID))
	}
	planned, err := plan.File(p.home(), resume.ID).Require()
	if err != nil {
		return nil, err
	}
	planned.Input.Timeout = max(timeout, 0)
	planned.Input.Instruction, err = p.Agents.Instruction(resume)
	return &wire.Launch{Swarm: &planned.Input}, err
}

// Repeat plans another run of a swarm that is asked for a second time. It returns nil if that swarm is running.
func (p Planner) Repeat(ctx context.Context, id skeptype.ID, request Request) (*wire.Launch, error) {
	planned, err := plan.File(p.home(), id).Require()
	if err := cmp.Or(err, p.check(request)); err != nil {
		return nil, err
	}
	if planned.Fingerprint != request.fingerprint() {
		return nil, wire.Invalidf(`the id %s is taken by a swarm with another template, other items, `+
			`or another type, schema, check, pool or worktree setting: choose another id, or "skep rm %[1]s"`, id)
	}
	size := request.size(planned.Total)
	out := cmp.Or(request.Out, planned.Out)
	open, err := p.Agents.Runs.IsOpen(ctx, id)
	switch {
	case open && (size > planned.Input.Size || out != planned.Out):
		return nil, wire.Invalidf(`swarm %s is still running, with a smaller limit or another results file: `+
			`"skep wait %[1]s" waits for it`, id)
	case open || err != nil:
		return nil, err
	}
	planned.Out, planned.Input.Out = out, out != ""
	planned.Input.Size = max(planned.Input.Size, size)
	planned.Input.Concurrency = cmp.Or(request.Concurrency, planned.Input.Concurrency)
	planned.Input.OnError = cmp.Or(request.OnError, planned.Input.OnError)
	thisRun := planned.Input
	thisRun.Size, thisRun.Timeout = size, request.Timeout
	return &wire.Launch{Swarm: &thisRun}, plan.File(p.home(), id).Write(planned)
}

// IgnoredSettings names what a request asks of a running swarm that the swarm cannot take up.
// It is empty if there is nothing.
func IgnoredSettings(h home.Home, id skeptype.ID, request Request) string {
	planned, _, _ := plan.File(h, id).Read()
	first, _, _ := plan.FindMember(h, wire.MemberID(id, 0))
	var kept []string
	for name, differs := range map[string]bool{
		"concurrency":  request.Concurrency != 0 && request.Concurrency != planned.Input.Concurrency,
		"error policy": request.OnError != "" && request.OnError != planned.Input.OnError,
		"timeout":      request.Timeout != 0 && request.Timeout != first.Agent.Timeout,
		"limit":        request.size(planned.Total) < planned.Input.Size,
	} {
		if differs {
			kept = append(kept, name)
		}
	}
	slices.Sort(kept)
	return strings.Join(kept, " and ")
}
