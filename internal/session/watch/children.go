package watch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// byAge orders the ids of a session's children, whose numbers count up.
func byAge(a, b skeptype.ID) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// readTasks reads the tasks that are new, that have not ended, or that the news has named.
func (r *reading) readTasks(ctx context.Context) (err error) {
	known, due := map[skeptype.ID]skeptype.Task{}, maps.Clone(r.touched)
	if due == nil {
		due = map[skeptype.ID]bool{}
	}
	var listed []skeptype.ID
	if r.relist {
		listed, err = store.Of(r.conn.Home, r.id).TaskIDs()
		if err != nil {
			return err
		}
	}
	for _, old := range r.snapshot.Tasks {
		known[old.TaskID] = old
		_, stillListed := slices.BinarySearch(listed, old.TaskID)
		if r.everything || !old.Status.Ended() || r.relist && !stillListed {
			due[old.TaskID] = true
		}
	}
	for _, id := range listed {
		if _, isKnown := known[id]; !isKnown {
			due[id] = true
		}
	}
	for id := range due {
		old, isKnown := known[id]
		state, err := task.Status(ctx, r.runs, id)
		switch isGone := errors.Is(err, wire.ErrInvalid); {
		case isGone && isKnown:
			r.change.RemovedTasks = append(r.change.RemovedTasks, id)
		case isGone:
		case err != nil:
			return err
		case !equal(state, old):
			r.change.Tasks = append(r.change.Tasks, state)
		}
	}
	slices.SortFunc(r.change.Tasks, func(a, b skeptype.Task) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return nil
}

// readAgents does the same for the agents that belong to no swarm, or for the one that was subscribed to.
func (r *reading) readAgents(ctx context.Context) error {
	var ids []skeptype.ID
	switch r.kind {
	case wire.KindAgent:
		ids = []skeptype.ID{r.id}
	case wire.KindSession:
		ids = slices.SortedFunc(slices.Values(r.children.Agents), byAge)
	}
	known := map[skeptype.ID]skeptype.Agent{}
	for _, old := range r.snapshot.Agents {
		known[old.AgentID] = old
	}
	for _, id := range ids {
		old := known[id]
		delete(known, id)
		if old.Status.Ended() && !r.everything && !r.touched[id] {
			continue
		}
		state, err := subagent.Status(ctx, r.runs, id)
		if err != nil {
			return err
		}
		if !equal(state, old) {
			r.change.Agents = append(r.change.Agents, state)
		}
	}
	r.change.Removed = slices.AppendSeq(r.change.Removed, maps.Keys(known))
	return nil
}

// ownOrNewest is the id that was subscribed to, if it is of a kind, or else the newest of a session's that are.
func (r *reading) ownOrNewest(kind wire.Kind, ofSession []skeptype.ID) skeptype.ID {
	if r.kind == kind {
		return r.id
	} else if r.kind == wire.KindSession && len(ofSession) > 0 {
		return slices.MaxFunc(ofSession, byAge)
	}
	return ""
}

func (r *reading) readPipeline(ctx context.Context) error {
	id, old := r.ownOrNewest(wire.KindPipeline, r.children.Pipelines), r.snapshot.Pipeline
	if id == "" && old != nil {
		r.change.Removed = append(r.change.Removed, old.PipelineID)
	}
	isAtRest := old != nil && old.PipelineID == id && old.Status.Ended() && len(r.touched) == 0 && !r.relist
	if id == "" || isAtRest {
		return nil
	}
	state, err := pipeline.Status(ctx, r.runs, id)
	if err == nil && !equal(&state, old) {
		r.change.Pipeline = &state
	}
	return err
}

func (r *reading) readSwarm(ctx context.Context) error {
	id, old := r.ownOrNewest(wire.KindSwarm, r.children.Swarms), r.snapshot.Swarm
	if id == "" {
		if old != nil {
			r.change.Removed = append(r.change.Removed, old.SwarmID)
		}
		return nil
	}
	if old == nil || old.SwarmID != id {
		old, r.swarm = &skeptype.Swarm{SwarmID: id}, nil
	}
	state, gone, err := r.readChanges(ctx, *old)
	if err != nil {
		return err
	}
	unchanged := *old
	unchanged.Agents = nil
	if r.change.Removed = append(r.change.Removed, gone...); len(gone) > 0 || !equal(state, unchanged) {
		r.change.Swarm = &state
	}
	return nil
}

// readChanges returns the swarm with only its agents that have changed, and the ids of those that it no longer has.
func (r *reading) readChanges(ctx context.Context, old skeptype.Swarm) (skeptype.Swarm, []skeptype.ID, error) {
	if planned, _, _ := plan.File(r.conn.Home, old.SwarmID).Read(); planned.Count() > r.options.MostAgents {
		return r.readChangesOfLarge(ctx, old, planned)
	}
	if r.everything || r.swarm == nil {
		r.swarm = &swarm.Reader{ID: old.SwarmID}
	}
	changed, err := r.swarm.Update(ctx, r.runs, r.touched)
	return r.swarm.ReportWith(changed), r.swarm.Missing(old.Agents), err
}

// readChangesOfLarge does the same for a swarm of which only some agents are listed.
func (r *reading) readChangesOfLarge(
	ctx context.Context, old skeptype.Swarm, planned plan.Plan,
) (skeptype.Swarm, []skeptype.ID, error) {
	r.swarm = nil
	isAtRest := old.Status.Ended() && old.Running+old.Waiting == 0 && len(r.touched) == 0 && !r.relist
	if isAtRest && equal(planned, r.planOfLarge) { // A verdict changes the plan, and sends no news.
		old.Agents = nil
		return old, nil, nil
	}
	state, err := swarm.Overview(ctx, r.runs, old.SwarmID, r.options.MostAgents)
	if err == nil {
		r.planOfLarge = planned
	}
	known := map[skeptype.ID]skeptype.SwarmAgent{}
	for _, agent := range old.Agents {
		known[agent.AgentID] = agent
	}
	listed := state.Agents
	state.Agents = nil
	for _, agent := range listed {
		if !equal(agent, known[agent.AgentID]) {
			state.Agents = append(state.Agents, agent)
		}
		delete(known, agent.AgentID)
	}
	return state, slices.Sorted(maps.Keys(known)), err
}
