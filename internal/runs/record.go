package runs

import (
	"context"
	"time"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Record follows one workflow id through its runs.
type Record struct {
	Kind wire.Kind `json:"kind"`
	// Runs lists run ids, oldest first, from the last that is known to hold a checkpoint.
	Runs []string `json:"runs"`
	// Launches counts the first start and each resume. Continuing as new is no launch.
	Launches int `json:"launches"`
	// Started is the time of the latest launch.
	Started time.Time `json:"started"`
	// Outcome is that of the latest launch, or of a session's latest turn.
	Outcome *wire.Outcome `json:"outcome,omitempty"`
	Work    Work          `json:"work,omitzero"`
	// Head is the checkpoint as of the last turn's end, so that a conversation outlives its history in Temporal.
	Head *wire.Checkpoint `json:"head,omitempty"`
	// Resting marks a session that has nothing to do, and whose run is open only for its services.
	Resting bool `json:"resting,omitempty"`
}

// Work sums up an agent's whole conversation.
type Work struct {
	Usage        wire.Usage             `json:"usage,omitzero"`
	CutOff       int                    `json:"cut_off,omitempty"`
	Warning      string                 `json:"warning,omitempty"`
	ToolCalls    []skeptype.CallSummary `json:"tool_calls,omitempty"`
	FilesChanged []string               `json:"files_changed,omitempty"`
}

// RecordFile is written only by the activities of id's own workflow.
func RecordFile(h home.Home, id skeptype.ID) store.File[Record] {
	return store.FileAt[Record](store.Work(h, id).At("record.json"))
}

// LastRun is the id of the newest run. It is empty if there has been none.
func (r Record) LastRun() string {
	if len(r.Runs) == 0 {
		return ""
	}
	return r.Runs[len(r.Runs)-1]
}

// Terminated is the error text of work that an operator has terminated.
const Terminated = "terminated in Temporal"

// FinalOutcome is how the last launch ended, given that its run has closed.
// Only a Terminate closes a run without writing its outcome.
func (r Record) FinalOutcome() wire.Outcome {
	if r.Outcome == nil {
		return wire.Outcome{Status: skeptype.Aborted, Error: Terminated}
	}
	return *r.Outcome
}

// AwaitOutcome waits for id's run to close, and returns how it ended.
func (c Client) AwaitOutcome(ctx context.Context, id skeptype.ID) (wire.Outcome, error) {
	if err := c.Await(ctx, id); err != nil {
		return wire.Outcome{}, err
	}
	record, _, err := RecordFile(c.Home, id).Read()
	return record.FinalOutcome(), err
}

// Removed is the answer of a swarm's completed agent whose conversation has been deleted.
const Removed = "(removed)"
