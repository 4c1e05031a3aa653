// Package engine finds, starts, replaces and stops a home's engine: the one process that
// holds its Temporal server and its worker.
package engine

import (
	"os"
	"runtime/debug"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
)

// State is what a running engine says of itself.
type State struct {
	Process proc.Process `json:"process"`
	Address string       `json:"address"`
	Version string       `json:"version"`
	Built   time.Time    `json:"built"`
	Cluster home.Cluster `json:"cluster,omitzero"`
	// Embedded is set where the process is another program, which skep must never replace or kill.
	Embedded bool `json:"embedded,omitempty"`
	// Format is that of the homes which the engine reads.
	Format int `json:"format,omitempty"`
}

func stateFile(h home.Home) string { return h.Engine("state.json") }

// LogFile is where the engine logs.
func LogFile(h home.Home) string { return h.Engine("engine.log") }

// Find returns the home's engine, if it runs.
func Find(h home.Home) (State, bool) {
	state, _, _ := disk.ReadJSON[State](stateFile(h))
	return state, state.Process.Alive()
}

// Version is this build's version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func builtAt(binary string) time.Time {
	info, err := os.Stat(binary)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
