// Package commands runs commands through this host's keeper. In a cluster it also tells the other hosts which has
// each command, so that a retry that lands elsewhere never starts it again.
package commands

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
)

// Runner is one worker's way to its commands.
type Runner struct {
	Keeper *keeper.Keeper
	Queue  string // that reaches this host alone
}

func shared(command keeper.Command) store.File[store.Command] {
	return store.Of(command.Home, command.Owner).Command(command.Owner, command.Key)
}

// take makes a command this host's, unless it has ended or another has it. Then the workflow must ask that one.
func (r Runner) take(command keeper.Command) (ended *keeper.Exit, err error) {
	if !command.Home.External() {
		return nil, nil
	}
	known, found, err := shared(command).Read()
	switch {
	case err != nil || known.Exit != nil:
		return known.Exit, err
	case !found:
		return nil, shared(command).Write(store.Command{Queue: r.Queue, Started: time.Now()})
	case known.Queue != r.Queue:
		where := wire.Elsewhere{Queue: known.Queue, Owner: command.Owner, Key: command.Key}
		return nil, temporal.NewApplicationErrorWithOptions("the command is on "+known.Queue, string(wire.FaultElsewhere),
			temporal.ApplicationErrorOptions{NonRetryable: true, Details: []any{where}, Category: temporal.ApplicationErrorCategoryBenign})
	}
	return nil, nil
}

const shareEvery = 5 * time.Second

// Run starts a command unless that has been done, and waits for it. If ctx ends, the command goes on.
func (r Runner) Run(ctx context.Context, command keeper.Command, spec keeper.Spec) (keeper.Exit, error) {
	if ended, err := r.take(command); ended != nil || err != nil {
		return *cmp.Or(ended, &keeper.Exit{}), err
	}
	if !command.Home.External() || !spec.Apart {
		return r.Keeper.Run(ctx, command, spec)
	}
	for {
		while, cancel := context.WithTimeout(ctx, shareEvery)
		exit, err := r.Keeper.Run(while, command, spec)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return exit, cmp.Or(err, share(command))
		}
		_ = share(command) // the next does as well
	}
}

// Stop ends a command, or sees to it that it never starts.
func (r Runner) Stop(ctx context.Context, command keeper.Command, reason string) (keeper.Exit, error) {
	if ended, err := r.take(command); ended != nil || err != nil {
		return *cmp.Or(ended, &keeper.Exit{}), err
	}
	exit, err := command.Stop(ctx, reason, keeper.Grace)
	if err == nil && command.Home.External() {
		err = share(command)
	}
	return exit, err
}

// share copies a command's state and output to the store, unless it has been written off.
func share(command keeper.Command) error {
	known, err := shared(command).Need()
	exit, ended, exitErr := command.Exit()
	stdout, outErr := command.Output(keeper.Stdout)
	stderr, errErr := command.Output(keeper.Stderr)
	unchanged := !ended && known.Output[keeper.Stdout].Total == stdout.Total && known.Output[keeper.Stderr].Total == stderr.Total
	if err = errors.Join(err, exitErr, outErr, errErr); err != nil || unchanged || known.Exit != nil {
		return err
	}
	if known.Output = map[keeper.Stream]keeper.Output{keeper.Stdout: stdout, keeper.Stderr: stderr}; ended {
		known.Exit = &exit
	}
	return shared(command).Write(known)
}

// WriteOff records a command as lost with its host.
func WriteOff(command keeper.Command) error {
	known, err := shared(command).Need()
	if err != nil || known.Exit != nil {
		return err
	}
	known.Exit = &keeper.Exit{Cause: keeper.Lost, Started: known.Started, Ended: time.Now()}
	return shared(command).Write(known)
}

// Begun reports whether a command has been started, or kept from starting, on any host.
func Begun(command keeper.Command) bool {
	_, elsewhere := Find(command).(copied)
	return elsewhere || command.Claimed()
}

// StopAll ends the commands on this host whose owners are picked, all at once.
func StopAll(ctx context.Context, h home.Home, reason string, grace time.Duration, picked func(owner wire.ID) bool) error {
	running, err := keeper.Running(h)
	var stopping errgroup.Group
	for _, command := range running {
		if picked(command.Owner) {
			stopping.Go(func() error {
				_, err := command.Stop(ctx, reason, grace)
				return err
			})
		}
	}
	return errors.Join(err, stopping.Wait())
}
