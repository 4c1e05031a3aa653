package commands

import (
	"cmp"

	"github.com/skep/skep/internal/keeper"
)

// View is what can be read of a command.
type View interface {
	Started() (keeper.Started, bool)
	Exit() (exit keeper.Exit, ended bool, err error)
	Tail(stream keeper.Stream, n int64) (keeper.Output, error)
	Output(stream keeper.Stream) (keeper.Output, error)
}

// Find reads a command from this host's files, or else from what its own host has shared.
func Find(command keeper.Command) View {
	if !command.Home.External() || command.Claimed() {
		return command
	}
	if known, found, _ := sharedFile(command).Read(); found {
		return remoteView{known}
	}
	return command
}

type remoteView struct{ known sharedState }

func (c remoteView) Started() (keeper.Started, bool) {
	return keeper.Started{Started: c.known.Started}, c.known.Exit == nil
}

func (c remoteView) Exit() (keeper.Exit, bool, error) {
	return *cmp.Or(c.known.Exit, &keeper.Exit{}), c.known.Exit != nil, nil
}

func (c remoteView) Output(stream keeper.Stream) (keeper.Output, error) {
	return c.known.Output[stream], nil
}

func (c remoteView) Tail(stream keeper.Stream, n int64) (keeper.Output, error) {
	whole := c.known.Output[stream]
	last, _ := whole.From(max(whole.Total-n, 0))
	return keeper.Output{Tail: last, Total: whole.Total}, nil
}
