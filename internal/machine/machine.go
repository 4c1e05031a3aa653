// Package machine is what a worker's activities and its housekeeping share.
package machine

import (
	"sync/atomic"
	"time"

	"github.com/skep/skep/internal/engine/metrics"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/model/limiter"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
)

// Machine is one worker's hold on its home.
type Machine struct {
	Ledger   runs.Ledger
	Commands commands.Runner
	Name     string // that no other live worker has
	Limiters limiter.Set
	Calls    Calls
	Hub      mcphub.Hub
	Metrics  *metrics.Metrics

	// Pool is set on a worker that serves other hosts' sessions, with its own variables and a ceiling on their mode.
	Pool    string
	Ceiling wire.Mode

	// InPlace reports whether the home is still where this worker found it.
	InPlace func() bool

	touched atomic.Bool
}

// Touch notes that there is work. Listing open runs would miss what starts and ends between two looks.
func (m *Machine) Touch() { m.touched.Store(true) }

// Touched reports whether there has been work since it was last asked.
func (m *Machine) Touched() bool { return m.touched.Swap(false) }

// HeartbeatThrottle is the least time between two heartbeats of an activity.
func (m *Machine) HeartbeatThrottle() time.Duration {
	if m.Ledger.Home.External() {
		return 2 * time.Second // there, a cancellation arrives with a heartbeat
	}
	return 5 * time.Second
}
