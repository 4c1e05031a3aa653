// Package task owns background tasks: running and stopping one, its status, its output, and the notice of its end.
package task

import (
	"time"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// Spec is how a background task was made. It is a command, or else the agent that has the task's id.
type Spec struct {
	ID          skeptype.ID    `json:"id"`
	Owner       skeptype.ID    `json:"owner"`
	Name        string         `json:"name"`
	Line        string         `json:"command,omitempty"`
	Dir         string         `json:"cwd"`
	Timeout     time.Duration  `json:"timeout,omitempty"`
	Key         wire.EffectKey `json:"key,omitempty"`
	Workspace   string         `json:"workspace,omitempty"` // its owner's working directory
	Unsandboxed bool           `json:"outside,omitempty"`
	Service     bool           `json:"service,omitempty"`
	ReadOnly    bool           `json:"read_only,omitempty"` // It was allowed as a command that only reads.
	// Sandbox is the one that it was to run in when it was asked for. It only helps to explain a failure.
	Sandbox *sandbox.Profile `json:"sandbox,omitempty"`
	Created time.Time        `json:"created"`
}

// SpecFile is written before the task starts.
func SpecFile(h home.Home, id skeptype.ID) store.File[Spec] {
	return store.FileAt[Spec](store.TaskSpec(h, id))
}

// IsAgent tells a background agent from a command.
func (s Spec) IsAgent() bool { return s.Key == "" }

// command names the keeper's command of a task that is no agent.
func (s Spec) command(h home.Home) keeper.Command {
	return keeper.Command{Home: h, Owner: s.ID, Key: s.Key}
}

// span has a key of its own, since that of the call which started the task ends at once.
func (s Spec) span() snapshot.Call {
	return snapshot.Call{Owner: s.ID, Key: s.Key + "-task", Label: "task " + string(s.ID)}
}

// Find reads how a task was made. An id that names no task is wire.ErrInvalid.
func Find(h home.Home, id skeptype.ID) (spec Spec, err error) {
	found := false
	if wire.WellFormed(id) {
		spec, found, err = SpecFile(h, id).Read()
	}
	if err == nil && !found {
		err = ErrUnknown(id)
	}
	return spec, err
}

// ErrUnknown is the error for an id that names no task.
func ErrUnknown(id skeptype.ID) error {
	return wire.Invalidf("there is no task %q: use a task_id from the list of tasks, or from the call that started it",
		text.OneLine(string(id), 100))
}
