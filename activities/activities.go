// Package activities has every effect that skep's workflows cause. Each is a thin adapter over an
// internal package, and is safe to run again. Programs that embed skep want package worker.
package activities

import (
	"context"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/skep/skep/internal/machine"
	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/feed"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type activities struct {
	ledger                 runs.Ledger
	on                     *machine.Machine
	models                 chat.Client
	openFiles              openFiles
	calls, meters, exports keylock.Set[wire.ID]
}

// Register adds the activities to a worker.
func Register(registry worker.ActivityRegistry, on *machine.Machine) {
	a := &activities{ledger: on.Ledger, on: on, openFiles: sharedOpenFiles()}
	r := registrar{registry, a}
	register(r, wire.BeginRun, a.beginRun)
	register(r, wire.Admit, a.admit)
	register(r, wire.CallModel, a.callModel)
	register(r, wire.RunTool, a.runTool)
	register(r, wire.ConcludeTool, a.concludeTool)
	register(r, wire.EndTurn, a.endTurn)
	register(r, wire.AwaitChild, a.awaitChild)
	register(r, wire.NextAgents, a.nextAgents)
	register(r, wire.EndSwarm, a.endSwarm)
	register(r, wire.RecordStop, a.recordStop)
	register(r, wire.WriteResults, a.writeResults)
	register(r, wire.CheckAnswer, a.checkAnswer)
	register(r, wire.OpenWorktree, a.openWorktree)
	register(r, wire.CloseWorktree, a.closeWorktree)
	register(r, wire.WriteOff, a.writeOff)
	register(r, wire.RunTask, a.runTask)
	register(r, wire.StopTask, a.stopTask)
	register(r, wire.WordNotice, a.wordNotice)
	register(r, wire.NoteWait, a.noteWait)
	register(r, wire.BeginFire, a.beginFire)
	register(r, wire.TimeFire, a.timeFire)
	register(r, wire.EndFire, a.endFire)
	register(r, wire.Announce, a.announce)
	register(r, wire.Deliver, a.deliver)
	register(r, wire.EndDelivery, a.endDelivery)
}

type registrar struct {
	worker.ActivityRegistry
	*activities
}

// register gives each activity the id of the workflow that it serves, and a heartbeat, and judges its error.
func register[In, Out any](r registrar, name wire.Activity[In, Out], run func(context.Context, wire.ID, In) (Out, error)) {
	r.RegisterActivityWithOptions(func(ctx context.Context, in In) (Out, error) {
		r.on.Touch()
		r.haltIfHomeHasGone()
		ctx, stop := startHeartbeat(ctx, r.on.HeartbeatThrottle())
		defer stop()
		id := wire.ID(activity.GetInfo(ctx).WorkflowExecution.ID)
		out, err := run(ctx, id, in)
		r.haltIfHomeHasGone()
		return out, r.judgeError(ctx, id, err)
	}, activity.RegisterOptions{Name: name.Name})
}

func (a *activities) publish(event skeptype.Event) { feed.Of(a.ledger.Home, event.ID).Publish(event) }
