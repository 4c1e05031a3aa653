// Package commands runs commands through this host's keeper. In a cluster it also tells the other hosts which has
// each command, so that a retry that lands elsewhere never starts it again.
package commands

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
)

// Runner is one worker's way to its commands.
type Runner struct {
	Keeper *keeper.Keeper
	Queue  string // the task queue that reaches only this host
}

// sharedState is what the other hosts of a cluster know of a command.
type sharedState struct {
	Queue   string                          `json:"queue"` // reaches the host that has it
	Started time.Time                       `json:"started"`
	Exit    *keeper.Exit                    `json:"exit,omitempty"`
	Output  map[keeper.Stream]keeper.Output `json:"output,omitempty"` // only a task's is shared
}

// sharedFile is written before the command starts.
func sharedFile(command keeper.Command) store.File[sharedState] {
	return store.FileAt[sharedState](store.Work(command.Home, command.Owner).At("command-" + string(command.Key)))
}

// claimForHost makes a command this host's, unless it has ended or another has it. Then the workflow must ask that one.
func (r Runner) claimForHost(command keeper.Command) (ended *keeper.Exit, err error) {
	if !command.Home.External() {
		return nil, nil
	}
	known, found, err := sharedFile(command).Read()
	switch {
	case err != nil || known.Exit != nil:
		return known.Exit, err
	case !found:
		return nil, sharedFile(command).Write(sharedState{Queue: r.Queue, Started: time.Now()})
	case known.Queue != r.Queue:
		where := wire.RemoteCommand{Queue: known.Queue, Owner: command.Owner, Key: command.Key}
		return nil, temporal.NewApplicationErrorWithOptions("the command is on "+known.Queue,
			string(wire.FaultElsewhere),
			temporal.ApplicationErrorOptions{
				NonRetryable: true, Details: []any{where}, Category: temporal.ApplicationErrorCategoryBenign,
			})
	}
	return nil, nil
}

const shareEvery = 5 * time.Second

// Run starts a command unless that has been done, and waits for it. If ctx ends, the command goes on.
func (r Runner) Run(ctx context.Context, command keeper.Command, spec keeper.Spec) (keeper.Exit, error) {
	if ended, err := r.claimForHost(command); ended != nil || err != nil {
		return *cmp.Or(ended, &keeper.Exit{}), err
	}
	if !command.Home.External() || !spec.SeparateStderr {
		return r.Keeper.Run(ctx, command, spec)
	}
	for {
		while, cancel := context.WithTimeout(ctx, shareEvery)
		exit, err := r.Keeper.Run(while, command, spec)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return exit, cmp.Or(err, publishState(command))
		}
		_ = publishState(command) // The next write makes up for one that fails.
	}
}

// Stop ends a command, or sees to it that it never starts.
func (r Runner) Stop(ctx context.Context, command keeper.Command, reason string) (keeper.Exit, error) {
	if ended, err := r.claimForHost(command); ended != nil || err != nil {
		return *cmp.Or(ended, &keeper.Exit{}), err
	}
	exit, err := command.Stop(ctx, reason, keeper.Grace)
	if err == nil && command.Home.External() {
		err = publishState(command)
	}
	return exit, err
}

// publishState copies a command's state and output to the store, unless it has been written off.
func publishState(command keeper.Command) error {
	known, err := sharedFile(command).Require()
	exit, ended, exitErr := command.Exit()
	stdout, outErr := command.Output(keeper.Stdout)
	stderr, errErr := command.Output(keeper.Stderr)
	unchanged := !ended && known.Output[keeper.Stdout].Total == stdout.Total &&
		known.Output[keeper.Stderr].Total == stderr.Total
	err = errors.Join(err, exitErr, outErr, errErr)
	if err != nil || unchanged || known.Exit != nil {
		return err
	}
	known.Output = map[keeper.Stream]keeper.Output{keeper.Stdout: stdout, keeper.Stderr: stderr}
	if ended {
		known.Exit = &exit
	}
	return sharedFile(command).Write(known)
}

// MarkLost records a command as lost with its host.
func MarkLost(command keeper.Command) error {
	known, err := sharedFile(command).Require()
	if err != nil || known.Exit != nil {
		return err
	}
	known.Exit = &keeper.Exit{Cause: keeper.Lost, Started: known.Started, Ended: time.Now()}
	return sharedFile(command).Write(known)
}

// HasBegun reports whether a command has been started, or kept from starting, on any host.
func HasBegun(command keeper.Command) bool {
	_, elsewhere := Find(command).(remoteView)
	return elsewhere || command.Claimed()
}
