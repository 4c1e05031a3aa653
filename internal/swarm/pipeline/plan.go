// Package pipeline owns pipelines: starting, amending and resuming one, its status, and the flow of results from each
// of its stages to the next. Each stage is an ordinary swarm, whose plan the pipeline fills as it goes.
//
// Nothing records which item has flowed where. The items of each stage follow from the pipeline's plan and the agents'
// own records, and an agent is found by the content of its job. So a crash, a resume and an amendment are all the same
// to it: it works out what is wanted, and starts what is not there.
package pipeline

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Plan is what a pipeline is to do. Only those who ask something of it write it, and never the pipeline itself.
type Plan struct {
	ID          skeptype.ID `json:"id"`
	Description string      `json:"description"`
	Stages      []Stage     `json:"stages"`
	// Former lists the swarms of the stages that amendments have removed.
	Former []skeptype.ID `json:"former,omitempty"`

	// Items is the hash of the first stage's, unless a Command lists them.
	Items   wire.Hash `json:"items,omitempty"`
	Command string    `json:"command,omitempty"`
	// ListedFor is the version from which the command's list holds.
	ListedFor int `json:"listed_for,omitempty"`

	Limit      int             `json:"limit,omitempty"` // of a pilot
	Out        string          `json:"out,omitempty"`
	Pool       string          `json:"pool,omitempty"`
	FromModel  bool            `json:"from_model,omitempty"`
	ParentCall string          `json:"parent_call,omitempty"`
	Origin     worktree.Origin `json:"origin,omitzero"` // of all its worktrees, as of its start or last amendment
	Warnings   []string        `json:"warnings,omitempty"`

	// Version goes up with each write.
	Version int `json:"version"`
	// WokenBy names an agent that was resumed alone, if the pipeline was started again only to carry its result on.
	WokenBy skeptype.ID `json:"woken_by,omitempty"`
}

// Stage is one stage of a plan.
type Stage struct {
	definition.Stage
	SwarmID skeptype.ID `json:"swarm_id"`
	// HadFewerVotes is set once an amendment has raised them. An item may then be decided, and yet have voters at work.
	HadFewerVotes bool `json:"had_fewer_votes,omitempty"`
	// These two are set by flags, and go before what the file says.
	AskedConcurrency int `json:"asked_concurrency,omitempty"`
	AskedCap         int `json:"asked_cap,omitempty"`
}

func planFile(h home.Home, id skeptype.ID) store.File[Plan] {
	return store.FileAt[Plan](store.PipelinePlan(h, id))
}

// Owner names the pipeline that a stage's swarm, or one of that swarm's agents, belongs to.
func Owner(h home.Home, id skeptype.ID) (_ skeptype.ID, found bool) {
	if swarm, _, isMember := wire.Member(id); isMember {
		id = swarm
	}
	if !wire.WellFormed(id) || wire.Parent(id) == "" {
		return "", false
	}
	stored, _, _ := plan.File(h, id).Read()
	return wire.Parent(id), stored.IsFed()
}

// Swarms lists those of a pipeline's stages, in order.
func Swarms(h home.Home, id skeptype.ID) ([]skeptype.ID, error) {
	p, err := planFile(h, id).Require()
	return p.swarms(), err
}

func (p Plan) swarms() (ids []skeptype.ID) {
	for _, stage := range p.Stages {
		ids = append(ids, stage.SwarmID)
	}
	return ids
}

func (p Plan) launch() *wire.Launch {
	return &wire.Launch{Pipeline: &wire.PipelineInput{ID: p.ID, Description: p.Description}}
}

func (p Plan) options(s Stage) subagent.Options {
	return subagent.Options{
		Type: s.Type, Model: s.Model, Timeout: s.Timeout, Schema: []byte(s.Schema), Verify: s.Verify,
		Worktree: s.Worktree, Copy: s.Copy, Setup: s.Setup, Pool: p.Pool, FromModel: p.FromModel, ParentCall: p.ParentCall,
	}
}

func (s Stage) concurrency(own config.Config) int {
	return cmp.Or(s.AskedConcurrency, s.Concurrency, own.Swarm.Concurrency)
}

func (s Stage) votes() int { return max(s.Votes, 1) }

// listedFile has the hash of what a command has listed, and the version that it was listed for.
func listedFile(h home.Home, id skeptype.ID) store.File[listed] {
	return store.FileAt[listed](store.Work(h, id).At("listed.json"))
}

type listed struct {
	For   int       `json:"for"`
	Items wire.Hash `json:"items"`
}

// itemsHash is empty while a command has yet to list the items.
func (p Plan) itemsHash(h home.Home) (wire.Hash, error) {
	if p.Command == "" {
		return p.Items, nil
	}
	list, _, err := listedFile(h, p.ID).Read()
	if list.For != p.ListedFor {
		return "", err
	}
	return list.Items, err
}

// readItems returns nil while a command has yet to list them.
func (p Plan) readItems(h home.Home) (*items.List, error) {
	hash, err := p.itemsHash(h)
	if hash == "" {
		return nil, err
	}
	stored, err := store.Of(h, p.ID).Get(hash)
	if err != nil {
		return nil, err
	}
	var list items.List
	return &list, json.Unmarshal([]byte(stored), &list)
}

func (p Plan) stageOf(swarm skeptype.ID) int {
	return slices.IndexFunc(p.Stages, func(s Stage) bool { return s.SwarmID == swarm })
}
