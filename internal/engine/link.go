package engine

import (
	"context"
	"log/slog"
	"sync"

	sdk "go.temporal.io/sdk/client"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
)

// Link is a client program's one connection to a home's engine. It is made when it is first needed.
type Link struct {
	Home home.Home
	// Binary is the skep program, from which an engine is started if none runs.
	Binary string

	mu       sync.Mutex
	temporal sdk.Client
}

// Connection reaches the home's runs through the link.
func (l *Link) Connection() runs.Connection {
	return runs.Connection{Home: l.Home, Connect: l.connect, EnginePID: l.enginePID}
}

func (l *Link) connect(ctx context.Context) (_ runs.Client, err error) {
	if _, err := Ensure(ctx, l.Home, l.Binary); err != nil {
		return runs.Client{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.temporal == nil {
		l.temporal, err = Dial(l.Home, slog.New(slog.DiscardHandler), func() (string, error) {
			state, err := Ensure(context.Background(), l.Home, l.Binary)
			return state.Address, err
		})
	}
	return runs.Client{Home: l.Home, Temporal: l.temporal}, err
}

func (l *Link) enginePID() int {
	if state, running := Find(l.Home); running {
		return state.Process.PID
	}
	return 0
}

// Close releases the connection. The engine goes on.
func (l *Link) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.temporal != nil {
		l.temporal.Close()
	}
}
