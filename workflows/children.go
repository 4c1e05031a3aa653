package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// children is those that run while their parent goes on with other work. Its list is part of a checkpoint.
type children struct {
	live *[]wire.Child
	// onEnd is called while the child is still listed, so that a later run would call it if this one does not finish.
	onEnd    func(workflow.Context, wire.Child, wire.Outcome)
	starting int
}

// adopt follows the children that an earlier run started.
func (b *children) adopt(ctx workflow.Context) {
	for _, left := range *b.live {
		workflow.Go(ctx, func(ctx workflow.Context) { b.follow(ctx, child{Child: left}) })
	}
}

// launch starts a child, and returns at once.
func (b *children) launch(ctx workflow.Context, listed wire.Child, launch wire.Launch) {
	*b.live = append(*b.live, listed)
	b.starting++
	workflow.Go(ctx, func(ctx workflow.Context) {
		started := startChild(ctx, launch)
		started.Child = listed
		b.starting--
		b.follow(ctx, started)
	})
}

func (b *children) follow(ctx workflow.Context, c child) {
	if c.Slots > 0 {
		workflow.Go(ctx, func(ctx workflow.Context) { b.startWhenSlotIsFree(ctx, c.Child) })
	}
	b.onEnd(ctx, c.Child, c.await(ctx))
	i := b.index(c.ID)
	*b.live = slices.Delete(*b.live, i, i+1)
}

// startWhenSlotIsFree signals a held command once few enough are ahead of it.
func (b *children) startWhenSlotIsFree(ctx workflow.Context, held wire.Child) {
	_ = workflow.Await(ctx, func() bool { return countCommands((*b.live)[:max(b.index(held.ID), 0)]) < held.Slots })
	if ctx.Err() == nil && b.index(held.ID) >= 0 {
		workflow.SignalExternalWorkflow(detached(ctx), string(held.ID), "", wire.SignalStart, nil)
	}
}

func countCommands(children []wire.Child) (count int) {
	for _, c := range children {
		if c.Kind == wire.KindTask && !c.Service {
			count++
		}
	}
	return count
}

func (b *children) index(id skeptype.ID) int {
	return slices.IndexFunc(*b.live, func(c wire.Child) bool { return c.ID == id })
}

func (b *children) empty() bool { return len(*b.live) == 0 }

// allStarted reports whether every child is known to have started, so that a later run can find it.
func (b *children) allStarted() bool { return b.starting == 0 }
