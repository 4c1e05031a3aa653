// Package store holds the bulk that would not fit in Temporal's history, as blobs in a folder or an S3 bucket.
// It knows nothing of what they mean: each subject defines its own records. Keys never change. A session has:
//
//	session.json, policy.json
//	texts/HASH                 long texts and images, by content
//	tasks/, notifications/     how each was made
//	mcp/SERVER                 the tools that an MCP server last had
//	usage/WORKER               the tokens used
//	turns/MESSAGE              how the turn that read a message ended
//	work/ID/                   what one session, swarm or agent owns: its record, plan, nodes and effects
package store

import (
	"crypto/rand"
	"errors"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Store is one session's part of the store.
type Store struct{ Blob }

// Of is the store of the session that id belongs to.
func Of(h home.Home, id skeptype.ID) Store { return Store{Top(h).At(string(wire.Root(id)))} }

// Top is the whole store. Names there that start with a dot hold what spans sessions.
func Top(h home.Home) Blob { return Blob{bucket: bucketOf(h)} }

// Roots lists the ids that have a part of the store.
func Roots(h home.Home) ([]skeptype.ID, error) { return Top(h).ListIDs() }

// Check finds whether the store can be written and read.
func Check(h home.Home) error {
	probe := FileAt[string](Top(h).At(".check-" + rand.Text()))
	if err := probe.Write("check"); err != nil {
		return err
	}
	_, err := probe.Require()
	return errors.Join(err, probe.Remove())
}

// Work holds all that one session, swarm, agent or task owns.
func Work(h home.Home, id skeptype.ID) Blob { return Of(h, id).At("work", string(id)) }

// Owners lists the sessions, swarms, agents and tasks that have stored any work.
func (s Store) Owners() ([]skeptype.ID, error) { return s.At("work").ListIDs() }

// The next four blobs tell what kind of thing an id names, so more than one package needs their keys.

// SwarmPlan holds the plan of a swarm.
func SwarmPlan(h home.Home, id skeptype.ID) Blob { return Work(h, id).At("plan.json") }

// PipelinePlan holds the plan of a pipeline.
func PipelinePlan(h home.Home, id skeptype.ID) Blob { return Work(h, id).At("pipeline.json") }

// AgentSpec holds the spec of an agent that belongs to no swarm.
func AgentSpec(h home.Home, id skeptype.ID) Blob { return Work(h, id).At("spec.json") }

// TaskSpec holds the spec of a background task.
func TaskSpec(h home.Home, id skeptype.ID) Blob { return Of(h, id).At("tasks", string(id)) }

// TaskIDs lists the session's tasks.
func (s Store) TaskIDs() ([]skeptype.ID, error) { return s.At("tasks").ListIDs() }
