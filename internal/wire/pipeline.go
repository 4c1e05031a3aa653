package wire

import (
	"time"

	"github.com/skep/skep/skeptype"
)

// PipelineInput starts a run of a pipeline. Its stages are in its plan, in the store.
type PipelineInput struct {
	ID          skeptype.ID       `json:"id"`
	Description string            `json:"description,omitempty"`
	Carried     *PipelineProgress `json:"carried,omitempty"`
}

// PipelineProgress is a pipeline's checkpoint.
type PipelineProgress struct {
	Running []Child   `json:"running,omitempty"` // the stages' swarms
	Tally   Tally     `json:"tally,omitzero"`
	Started time.Time `json:"started"`
}

// Stages is a pipeline's swarms, under one version of its plan.
type Stages struct {
	// Version goes up whenever a person asks the pipeline for something.
	Version int          `json:"version"`
	Swarms  []StageSwarm `json:"swarms"`
	// ListsItems says that a command has yet to list the first stage's items.
	ListsItems bool `json:"lists_items,omitempty"`
}

// StageSwarm is the swarm of one stage.
type StageSwarm struct {
	Input  SwarmInput `json:"input"`
	IsOpen bool       `json:"open,omitempty"` // It is running already.
}

// FeedRequest asks for the stages to be fed until they have all ended, or the plan has another version.
type FeedRequest struct {
	Version int `json:"version"`
	// MayReopen allows the answer that a stage which has ended must be started again.
	MayReopen bool `json:"may_reopen,omitempty"`
}

// FeedEnd is the answer.
type FeedEnd struct {
	// Again asks for the stages to be opened and fed anew. Otherwise the pipeline has ended, as the rest says.
	Again  bool            `json:"again,omitempty"`
	Status skeptype.Status `json:"status,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// Feed is the argument of SignalFeed. It says how things stand, so it does no harm if it comes twice.
type Feed struct {
	// Stage is the swarm's place in its pipeline, from 1.
	Stage int `json:"stage"`
	// Version is that of the pipeline's plan. Under a later one, a swarm that has halted goes on.
	Version     int `json:"version"`
	Concurrency int `json:"concurrency,omitempty"`

	End    int    `json:"end,omitempty"`    // the number after the plan's last entry
	Size   int    `json:"size,omitempty"`   // the entries that are not superseded
	Open   bool   `json:"open,omitempty"`   // More entries may follow.
	Survey bool   `json:"survey,omitempty"` // Entries that the swarm may have passed have changed.
	Halt   string `json:"halt,omitempty"`   // why no more agents are to start
}
