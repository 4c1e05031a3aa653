package wire

import "github.com/skep/skep/skeptype"

// TaskInput starts a background command. The command itself is in the store.
type TaskInput struct {
	ID      skeptype.ID `json:"id"`
	Name    string      `json:"name"`
	Slots   int         `json:"slots"`          // how many of its owner's commands may run at once
	Held    bool        `json:"held,omitempty"` // until SignalStart
	Service bool        `json:"service,omitempty"`
}

// TaskSnapshot is a command's state and last lines. It is the task's heartbeat, and its answer to QueryState.
type TaskSnapshot struct {
	Status      skeptype.Status `json:"status"`
	ExitCode    *int            `json:"exit_code,omitempty"`
	StdoutBytes int64           `json:"stdout_bytes"`
	StderrBytes int64           `json:"stderr_bytes"`
	Stdout      string          `json:"stdout_tail"`
	Stderr      string          `json:"stderr_tail"`
}

// TaskReader takes a snapshot of a task on this host.
type TaskReader func(skeptype.ID) (TaskSnapshot, error)

// RemoteCommand is a command that another host of the cluster has.
type RemoteCommand struct {
	Queue string      `json:"queue"`
	Owner skeptype.ID `json:"owner"`
	Key   EffectKey   `json:"key"`
}
