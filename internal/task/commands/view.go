package commands

import (
	"cmp"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/store"
)

// View is what can be read of a command.
type View interface {
	Live() (keeper.Live, bool)
	Exit() (exit keeper.Exit, ended bool, err error)
	Glance(stream keeper.Stream, n int64) (keeper.Output, error)
	Output(stream keeper.Stream) (keeper.Output, error)
}

// Find reads a command from this host's files, or else from what its own host has shared.
func Find(command keeper.Command) View {
	if !command.Home.External() || command.Claimed() {
		return command
	}
	if known, found, _ := shared(command).Read(); found {
		return copied{known}
	}
	return command
}

type copied struct{ known store.Command }

func (c copied) Live() (keeper.Live, bool) {
	return keeper.Live{Started: c.known.Started}, c.known.Exit == nil
}

func (c copied) Exit() (keeper.Exit, bool, error) {
	return *cmp.Or(c.known.Exit, &keeper.Exit{}), c.known.Exit != nil, nil
}

func (c copied) Output(stream keeper.Stream) (keeper.Output, error) {
	return c.known.Output[stream], nil
}

func (c copied) Glance(stream keeper.Stream, n int64) (keeper.Output, error) {
	whole := c.known.Output[stream]
	last, _ := whole.From(max(whole.Total-n, 0))
	return keeper.Output{Tail: last, Total: whole.Total}, nil
}
