package skeptype

import "time"

// Task is the state or result of a command or an agent that runs in the background.
type Task struct {
	// TaskID names the task.
	TaskID ID `json:"task_id"`
	// AgentID is the same id if the task is an agent, and empty if it is a command.
	AgentID ID `json:"agent_id,omitempty"`
	// Owner names the session or agent that started it.
	Owner ID `json:"owner"`
	// Name is a few words on what it does.
	Name string `json:"name"`
	// Command is up to 2,000 characters of its command line.
	Command string `json:"command"`
	// Cwd is where it runs.
	Cwd string `json:"cwd"`
	// Service marks a command, such as a dev server, that no turn waits for. It runs until it or its owner is stopped.
	Service bool `json:"service,omitempty"`
	// Status is Pending, Running, Completed, Failed or Stopped.
	Status Status `json:"status"`
	// CreatedAt is when it was asked for.
	CreatedAt time.Time `json:"created_at"`
	// StartedAt is nil until it starts.
	StartedAt *time.Time `json:"started_at"`
	// CompletedAt is nil until it ends.
	CompletedAt *time.Time `json:"completed_at"`
	// ExitCode is nil until a command exits. It is 128 plus the signal's number if a signal ended the command.
	ExitCode *int `json:"exit_code"`
	// Error says why it did not complete.
	Error string `json:"error"`
	// Note says what else its reader should know.
	Note string `json:"note,omitempty"`
	// StdoutBytes counts what it has written to standard output, whether that was kept or not.
	StdoutBytes int64 `json:"stdout_bytes"`
	// StderrBytes counts the same for standard error.
	StderrBytes int64 `json:"stderr_bytes"`
}

// TaskOutput is a task with what it has printed.
type TaskOutput struct {
	Task
	// Stdout is what was kept of a command's standard output, or an agent's answer.
	Stdout string `json:"stdout"`
	// Stderr is what was kept of its standard error.
	Stderr string `json:"stderr"`
	// Truncated reports whether some of the output is left out.
	Truncated bool `json:"truncated"`
	// DroppedBytes counts what the cap on output has cut from the middle.
	DroppedBytes int64 `json:"dropped_bytes"`
}
