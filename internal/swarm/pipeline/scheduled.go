package pipeline

import (
	"context"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/wire"
)

// A cron's pipeline is read once, and planned at each fire. In both, owner is the session that a fire has.

func scheduled(r runs.Client, owner *session.Prepared) start {
	return start{Planner: Planner{swarm.PlannerFor(r, owner)}, change: owner}
}

// ReadForCron reads a file, and finds what a start would refuse or warn of.
func ReadForCron(owner *session.Prepared, path string) (_ definition.Pipeline, warnings []string, _ error) {
	s := scheduled(runs.Client{Home: owner.Scope.Home}, owner)
	file, err := s.load(path, Request{})
	if err != nil {
		return file, nil, err
	}
	first, err := s.draft(Plan{ID: wire.Root(owner.Scope.Session.ID)}, file, Request{})
	return file, first.Warnings, err
}

// PlanFire stores a fire's pipeline. The file is held to the permissions again, since those may have changed.
func PlanFire(ctx context.Context, r runs.Client, owner *session.Prepared, file definition.Pipeline) (*wire.Launch, error) {
	s := scheduled(r, owner)
	if err := s.permitNeeds(file, Request{}); err != nil {
		return nil, err
	}
	return s.Plan(ctx, wire.Root(owner.Scope.Session.ID), file, Request{})
}
