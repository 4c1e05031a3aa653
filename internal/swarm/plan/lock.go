package plan

import (
	"context"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Lock keeps this host's other commands from making or changing a swarm's plan.
// Swarms share a few lock files, so nobody may hold two, or hold one for long.
func Lock(ctx context.Context, h home.Home, id skeptype.ID) (unlock func(), err error) {
	return lockAs(ctx, h, "swarm-", id)
}

// LockPipeline is Lock for a pipeline's plan. Its holder may go on to lock one of the stages.
func LockPipeline(ctx context.Context, h home.Home, id skeptype.ID) (unlock func(), err error) {
	return lockAs(ctx, h, "pipeline-", id)
}

func lockAs(ctx context.Context, h home.Home, prefix string, id skeptype.ID) (unlock func(), err error) {
	lock, err := disk.Lock(ctx, h.Engine(prefix+string(wire.HashOf(id)[:1])+".lock"))
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// EditMembers changes the entries of some agents, each in the plan of the swarm that made it.
func EditMembers(ctx context.Context, h home.Home, edits map[skeptype.ID]func(*Entry)) error {
	bySwarm := map[skeptype.ID]map[int]func(*Entry){}
	for agent, edit := range edits {
		swarm, number, _ := wire.Member(agent)
		if bySwarm[swarm] == nil {
			bySwarm[swarm] = map[int]func(*Entry){}
		}
		bySwarm[swarm][number] = edit
	}
	for swarm, own := range bySwarm {
		unlock, err := Lock(ctx, h, swarm)
		if err != nil {
			return err
		}
		err = Edit(h, swarm, own)
		unlock()
		if err != nil {
			return err
		}
	}
	return nil
}
