package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// agentOptions is the arguments that agent and agent_swarm share.
type agentOptions struct {
	Description string `json:"description,omitempty" jsonschema:"A few words for the person watching."`
	Model       string `json:"model,omitempty" jsonschema:"Another model than yours. Leave it out unless the person named one."`

	Type    string `json:"subagent_type,omitempty"`
	Timeout millis `json:"timeout,omitempty"`
}

func (o agentOptions) options(in *Invocation) subagent.Options {
	return subagent.Options{
		Description: o.Description, Type: o.Type, Model: o.Model, Timeout: o.Timeout.duration(), ParentCall: in.ID,
	}
}

const typeDescription = "coder (the default) can edit and run commands; explore and plan can only read."

var timeoutDescription = fmt.Sprintf(
	"Working time for an agent, in milliseconds; %d by default.", subagent.DefaultTimeout.Milliseconds())

type agentArgs struct {
	agentOptions
	Background bool `json:"run_in_background,omitempty" jsonschema:"Make it a task, and go on."`

	Prompt string      `json:"prompt,omitempty"`
	Resume skeptype.ID `json:"resume_agent_id,omitempty"`
}

func (a agentArgs) id(in *Invocation) skeptype.ID {
	return cmp.Or(a.Resume, wire.ChildID(in.Agent, wire.KindAgent, in.Number))
}

var agent = tool[agentArgs]{
	definition: definition{
		name: "agent", audience: leadOnly, customize: addAgentTypes,
		parameters: schemaOf[agentArgs](described{
			"prompt":          "The whole task. With resume_agent_id, a further instruction, which may be left out.",
			"resume_agent_id": "The agent_id of an agent that has ended, to go on with its conversation.",
			"subagent_type":   typeDescription,
			"timeout":         timeoutDescription,
		}),
	},
	traits: func(a agentArgs) callTraits {
		reads := slices.Contains([]skeptype.AgentType{skeptype.TypeExplore, skeptype.TypePlan},
			agenttype.Normal(a.Type))
		return callTraits{
			summary:  cmp.Or(a.Description, a.Prompt, string(a.Resume)),
			readOnly: a.Resume == "" && !a.Background && reads,
		}
	},
	needs: agentNeeds,
	run: func(ctx context.Context, in *Invocation, a agentArgs) (result Result, err error) {
		if a.Resume != "" {
			result.Launch, err = in.planner().Resume(ctx, subagent.Resumption{ID: a.Resume, Instruction: a.Prompt},
				a.options(in))
		} else {
			result.Launch, err = in.planner().Agent(ctx, a.id(in), a.Prompt, a.options(in))
		}
		if err == nil && a.Background {
			return in.startTask(task.Spec{ID: a.id(in), Name: cmp.Or(a.Description, result.Launch.Agent.Title),
				Dir: in.Dir}, result.Launch)
		}
		return result, err
	},
	conclude: func(ctx context.Context, in *Invocation, a agentArgs) (Result, error) {
		if a.Background {
			return in.taskStarted(ctx, a.id(in))
		}
		if err := in.endChild(ctx, a.id(in), wire.KindAgent); err != nil {
			return Result{}, err
		}
		ended, err := subagent.Status(ctx, in.Runs, a.id(in))
		if err != nil {
			return Result{}, err
		}
		if a.Resume != "" && a.Type != "" && agenttype.Normal(a.Type) != ended.Type {
			ended.Warning = "subagent_type had no effect: an agent that is resumed keeps its type."
		}
		return in.agentResult(ended)
	},
}

func agentNeeds(_ context.Context, in *Invocation, a agentArgs) (need, error) {
	agentType, err := in.planner().Type(a.Type)
	if a.Resume != "" {
		agentType, err = in.planner().TypeOf(a.Resume)
	} else if err == nil {
		err = session.CheckPrompt(a.Prompt)
	}
	action := permission.StartAgent{Type: agentType.Name, ReadOnly: session.IsReadOnly(agentType.Base)}
	return permissionTo(action, cmp.Or(a.Prompt, "Resume "+string(a.Resume))), err
}

// addAgentTypes tells of the types that files define.
func addAgentTypes(parameters fields, scope session.Scope) (offered bool) {
	field := parameters["subagent_type"]
	for _, defined := range scope.AgentTypes().Types {
		field.Description += fmt.Sprintf("\n%s: %s", defined.Name, defined.Description)
	}
	parameters["subagent_type"] = field
	return true
}

// endChild makes sure that the child which a call launched has ended. It fails if the call never got that far.
func (in *Invocation) endChild(ctx context.Context, id skeptype.ID, want wire.Kind) error {
	if kind, _ := session.KindOf(in.Home, id); kind != want || wire.Root(id) != wire.Root(in.Agent) {
		return errInterrupted
	}
	return in.Runs.Stop(ctx, id)
}
