package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
)

// agentOptions is the arguments that agent and agent_swarm share.
type agentOptions struct {
	Description string `json:"description"`
	Type        string `json:"subagent_type"`
	Model       string `json:"model"`
	Timeout     millis `json:"timeout"`
}

func (o agentOptions) launch(in *Invocation) subagent.Options {
	return subagent.Options{Description: o.Description, Type: o.Type, Model: o.Model, Timeout: o.Timeout.duration(), ParentCall: in.ID}
}

var (
	typeField    = str("coder (the default) can edit and run commands; explore and plan can only read.")
	modelField   = str("Another model than yours. Leave it out unless the person named one.")
	timeoutField = integer(fmt.Sprintf("Working time for an agent, in milliseconds; %d by default.", subagent.DefaultTimeout.Milliseconds()))
)

type agentArgs struct {
	agentOptions
	Prompt string  `json:"prompt"`
	Resume wire.ID `json:"resume_agent_id"`

	Background bool `json:"run_in_background"`
}

func (a agentArgs) id(in *Invocation) wire.ID {
	return cmp.Or(a.Resume, wire.ChildID(in.Agent, wire.KindAgent, in.Number))
}

var agent = tool[agentArgs]{
	definition: definition{name: "agent", audience: leadOnly, customize: addAgentTypes, parameters: object(fields{
		"prompt":            str("The whole task. With resume_agent_id, a further instruction, which may be left out."),
		"description":       str("A few words for the person watching."),
		"subagent_type":     typeField,
		"model":             modelField,
		"timeout":           timeoutField,
		"resume_agent_id":   str("The agent_id of an agent that has ended, to go on with its conversation."),
		"run_in_background": boolean("Return a task at once, and be told when it ends."),
	})},
	traits: func(a agentArgs) callTraits {
		reads := slices.Contains([]wire.AgentType{wire.TypeExplore, wire.TypePlan}, agenttype.Normal(a.Type))
		return callTraits{summary: cmp.Or(a.Description, a.Prompt, string(a.Resume)), readOnly: a.Resume == "" && !a.Background && reads}
	},
	run: func(ctx context.Context, in *Invocation, a agentArgs) (result Result, err error) {
		if err := in.permitAgent(a); err != nil {
			return Result{}, err
		}
		if a.Resume != "" {
			result.Launch, err = in.planner().ResumeAgent(ctx, subagent.Resume{ID: a.Resume, Instruction: a.Prompt}, a.launch(in))
		} else {
			result.Launch, err = in.planner().Agent(ctx, a.id(in), a.Prompt, a.launch(in))
		}
		if err == nil && a.Background {
			return in.startTask(store.Task{ID: a.id(in), Name: cmp.Or(a.Description, result.Launch.Agent.Title), Dir: in.Session.Dir}, result.Launch)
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
		ended, err := in.Ledger.Agent(ctx, a.id(in))
		if err != nil {
			return Result{}, err
		}
		if a.Resume != "" && a.Type != "" && agenttype.Normal(a.Type) != ended.Type {
			ended.Warning = "subagent_type had no effect: an agent that is resumed keeps its type."
		}
		return in.agentResult(ended)
	},
}

func (in *Invocation) permitAgent(a agentArgs) error {
	agent, err := in.planner().Type(a.Type)
	if a.Resume == "" {
		err = cmp.Or(err, subagent.CheckPrompt(a.Prompt))
	} else {
		agent, err = in.planner().TypeOf(a.Resume)
		if a.Prompt == "" {
			a.Prompt = "Resume " + string(a.Resume)
		}
	}
	if err != nil {
		return err
	}
	return in.permit(in.guard().Agent(agent.Name, ReadOnly(agent.Base)), showing(a.Prompt))
}

// addAgentTypes tells of the types that files define.
func addAgentTypes(parameters fields, setting Setting) (offered bool) {
	field := typeField
	for _, defined := range setting.Types().Types {
		field.Description += fmt.Sprintf("\n%s: %s", defined.Name, defined.Description)
	}
	parameters["subagent_type"] = field
	return true
}

// endChild makes sure that the child which a call launched has ended. It fails if the call never got that far.
func (in *Invocation) endChild(ctx context.Context, id wire.ID, want wire.Kind) error {
	if kind, _ := in.Ledger.Kind(id); kind != want || wire.Root(id) != wire.Root(in.Agent) {
		return errInterrupted
	}
	return in.Ledger.Stop(ctx, id)
}
