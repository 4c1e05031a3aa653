package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/pipeline"
	pipelinefile "github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type pipelineArgs struct {
	Path string      `json:"path"`
	ID   skeptype.ID `json:"pipeline_id,omitempty" jsonschema:"An earlier one to go on with. Only what failed or changed runs."`
}

func (a pipelineArgs) id(in *Invocation) skeptype.ID {
	return cmp.Or(a.ID, wire.ChildID(in.Agent, wire.KindPipeline, in.Number))
}

var pipelineTool = tool[pipelineArgs]{
	definition: definition{
		name: "pipeline", audience: leadOnly, alone: true, standsFor: "agent_swarm", parameters: schemaOf[pipelineArgs](nil),
	},
	traits: func(a pipelineArgs) callTraits { return callTraits{summary: a.Path} },
	needs:  pipelineNeeds,
	run: func(ctx context.Context, in *Invocation, a pipelineArgs) (result Result, err error) {
		read, err := in.readPipeline(a)
		if err == nil && read.Fault != "" {
			err = wire.Invalidf("%s", read.Fault)
		}
		if err == nil {
			result.Launch, err = in.pipelinePlanner().Plan(ctx, a.id(in), read.File, in.pipelineRequest())
		}
		return result, err
	},
	conclude: func(ctx context.Context, in *Invocation, a pipelineArgs) (Result, error) {
		if err := in.endChild(ctx, a.id(in), wire.KindPipeline); err != nil {
			return Result{}, err
		}
		ended, err := pipeline.Status(ctx, in.Runs, a.id(in))
		if err != nil {
			return Result{}, err
		}
		return in.pipelineResult(ended, pipeline.Results(ctx, in.Home, ended.PipelineID))
	},
}

func (in *Invocation) pipelinePlanner() pipeline.Planner {
	return pipeline.Planner{Planner: in.swarmPlanner()}
}

func (in *Invocation) pipelineRequest() pipeline.Request {
	return pipeline.Request{FromModel: true, ParentCall: in.ID}
}

// pipelineFile is a pipeline's file as a call first read it. So what a person approves, days later, is what runs.
type pipelineFile struct {
	File  pipelinefile.Pipeline `json:"file"`
	Paths []string              `json:"paths"` // all that were read
	// Fault may quote a file, so the model is told of it only once it may read them all.
	Fault string `json:"fault,omitempty"`
}

func (in *Invocation) readPipeline(a pipelineArgs) (pipelineFile, error) {
	stored := store.FileAt[pipelineFile](store.Work(in.Home, in.Agent).At("pipeline-" + string(in.Key)))
	read, found, err := stored.Read()
	if found || err != nil {
		return read, err
	}
	read.File, err = pipelinefile.Load(in.abs(a.Path), func(path string) error {
		read.Paths = append(read.Paths, sandbox.Resolve(path))
		if refusal, isRefused := errors.AsType[*permission.Refusal](in.Guard().Check(permission.ReadPath(path))); isRefused {
			return refusal
		}
		return nil
	})
	if err != nil {
		read.File, read.Fault = pipelinefile.Pipeline{}, err.Error()
	}
	if err := stored.WriteBytes([]byte(in.Caller.Redact(text.JSON(read, "")))); err != nil {
		return read, err
	}
	return stored.Require()
}

func pipelineNeeds(ctx context.Context, in *Invocation, a pipelineArgs) (need, error) {
	if kind, _ := session.KindOf(in.Home, a.ID); a.ID != "" && (kind != wire.KindPipeline || wire.Root(a.ID) != wire.Root(in.Agent)) {
		return need{}, wire.Invalidf("this session has no pipeline %q: leave pipeline_id out to start one", text.OneLine(string(a.ID), 100))
	}
	read, err := in.readPipeline(a)
	if err != nil {
		return need{}, err
	}
	var actions permission.All
	for _, path := range read.Paths {
		actions = append(actions, permission.ReadPath(path))
	}
	reads := "Reads: " + strings.Join(read.Paths, ", ")
	if read.Fault != "" {
		return permissionTo(actions, reads), nil
	}
	planner := in.pipelinePlanner()
	types, typesErr := planner.Types(read.File)
	needs, needsErr := planner.Needs(read.File)
	if err := cmp.Or(typesErr, needsErr, planner.Check(ctx, a.id(in), read.File, in.pipelineRequest())); err != nil {
		// This may quote a file too.
		if _, asks := errors.AsType[*permission.Question](in.Guard().Check(actions)); asks && in.Decision == nil {
			return permissionTo(actions, reads), nil
		}
		return need{}, err
	}
	for _, each := range needs {
		actions = append(actions, each.Action)
	}
	return permissionTo(append(actions, permission.StartSwarm(types)), describePipeline(read.File)+"\n"+reads), nil
}

// describePipeline shows a person each stage, with the whole of its template and its commands.
func describePipeline(file pipelinefile.Pipeline) string {
	var lines []string
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, "   "+label+": "+strings.ReplaceAll(value, "\n", "\n      "))
		}
	}
	source := text.Plural(len(file.Items.Items)+len(file.Items.Rows), "item")
	if file.Command != "" {
		source = "the items that a command lists"
	}
	lines = append(lines, fmt.Sprintf("%s on %s: %s", text.Plural(len(file.Stages), "stage"), source, text.OneLine(file.Description, 200)))
	add("Runs, for the items", file.Command)
	for i, s := range file.Stages {
		lines = append(lines, fmt.Sprintf("%d. %s: %s", i+1, s.Name, s.Outline()))
		add("Selects", s.Select)
		add("Prompt", s.Template)
		add("Copies into each worktree", strings.Join(s.Copy, " "))
		add("Runs in each worktree", s.Setup)
		add("Runs to check each answer", s.Verify)
	}
	return strings.Join(lines, "\n")
}
