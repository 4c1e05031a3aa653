package e2e

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
)

func background(command string) args { return args{"command": command, "run_in_background": true} }

// gate is a piece of a command that waits for a file.
func gate(file string) string { return "until [ -e " + file + " ]; do sleep 0.02; done" }

// detach starts the session s with every permission.
func (w *world) detach() { w.ok("run", "--session", "s", "--permission", "yolo", "--detach", "go") }

func (w *world) untilWaiting(id client.ID) {
	w.until(string(id)+" waits", func() bool { return status[client.Session](w, id).Status == client.Waiting })
}

// untilClosed waits for a session's run to close. That comes just after its result, and prune passes over an open one.
func (w *world) untilClosed(id client.ID) {
	w.Helper()
	require.NoError(w, w.operator().Await(w.ctx, id))
}

// with is the same world from a shell that has further variables.
func (w *world) with(variables ...string) *world {
	other := *w
	other.env = slices.Concat(w.env, variables)
	return &other
}

func (w *world) withNoModel() *world { return w.with("SKEP_BASE_URL=", "SKEP_API_KEY=", "SKEP_MODEL=") }

func (w *world) yolo() string { return w.ok("run", "--session", "s", "--permission", "yolo", "go") }

func service(command string) args { return args{"command": command, "service": true} }

// neverStalls is the setting for a test that holds one call open during hundreds of others, which can take minutes.
const neverStalls = `stall_timeout = "1h"`
