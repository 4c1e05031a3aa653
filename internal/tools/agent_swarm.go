package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

type swarmArgs struct {
	agentOptions
	Items []item      `json:"items,omitempty" jsonschema:"One for each agent, with prompt_template."`
	Tasks []swarmTask `json:"tasks,omitempty" jsonschema:"One for each agent, where a template will not do."`

	Template    string           `json:"prompt_template,omitempty"`
	Resume      resumeList       `json:"resume_agent_ids,omitempty"`
	Concurrency int              `json:"concurrency,omitempty"`
	OnError     skeptype.OnError `json:"on_error,omitempty"`
	Schema      json.RawMessage  `json:"output_schema,omitempty"`
	Worktree    bool             `json:"worktree,omitempty"`
	Setup       string           `json:"setup,omitempty" jsonschema:"A command to run first in each worktree, such as npm ci."`
	Copy        []string         `json:"copy,omitempty" jsonschema:"Globs of ignored files to copy into each worktree, such as .env."`
}

type swarmTask struct {
	Prompt string `json:"prompt" jsonschema:"The whole task."`
	Type   string `json:"subagent_type,omitempty"`
}

const minNewAgents = 2

var agentSwarm = tool[swarmArgs]{
	definition: definition{
		name: "agent_swarm", audience: leadOnly, alone: true, customize: addAgentTypes,
		parameters: schemaOf[swarmArgs](described{
			"prompt_template": "The whole task for one item, with " + items.Placeholder + " where the item goes.",
			"resume_agent_ids": "Agents to go on with. It may also be an object that maps each id to a further " +
				"instruction.",
			"subagent_type": typeDescription,
			"concurrency":   "Agents at once. Leave it out unless they compete for something.",
			"on_error":      "When an agent fails: go on with the rest (the default), or stop them all.",
			"timeout":       timeoutDescription,
			"output_schema": "A JSON Schema that each answer must fit. It then comes as data.",
			"worktree": "Give each agent its own git worktree, made from HEAD, for when they may edit the " +
				"same files. Each result names a branch, which is not merged.",
		}),
	},
	traits: func(a swarmArgs) callTraits {
		return callTraits{summary: fmt.Sprintf("%s (%s)", a.Description, text.Plural(a.size(), "agent"))}
	},
	needs: swarmNeeds,
	run: func(ctx context.Context, in *Invocation, a swarmArgs) (result Result, err error) {
		request, err := a.request(in)
		if err == nil {
			result.Launch, err = in.swarmPlanner().Plan(ctx, in.swarmID(), request)
		}
		return result, err
	},
	conclude: func(ctx context.Context, in *Invocation, _ swarmArgs) (Result, error) {
		if err := in.endChild(ctx, in.swarmID(), wire.KindSwarm); err != nil {
			return Result{}, err
		}
		ended, err := swarm.Status(ctx, in.Runs, in.swarmID())
		if err != nil {
			return Result{}, err
		}
		return in.swarmResult(ended)
	},
}

func swarmNeeds(_ context.Context, in *Invocation, a swarmArgs) (need, error) {
	request, err := a.request(in)
	if err != nil {
		return need{}, err
	}
	types, err := in.swarmPlanner().Types(request)
	if err != nil {
		return need{}, err
	}
	preparations, err := in.swarmPlanner().Preparations(request)
	detail := fmt.Sprintf("%s %v: %s", text.Plural(a.size(), "agent"), types, request.Description)
	if len(a.Copy) > 0 {
		detail += "\nCopied into each worktree: " + strings.Join(a.Copy, " ")
	}
	if a.Setup != "" {
		detail += "\nRun in each worktree:\n" + a.Setup
	}
	if len(request.Jobs) > 0 {
		detail += "\nThe first prompt:\n" + request.Jobs[0].Prompt
	}
	return permissionTo(append(preparations, permission.StartSwarm(types)), detail), err
}

func (in *Invocation) swarmPlanner() swarm.Planner {
	return swarm.Planner{Agents: in.planner(), Git: in.Git}
}

func (in *Invocation) swarmID() skeptype.ID { return wire.ChildID(in.Agent, wire.KindSwarm, in.Number) }

func (a swarmArgs) request(in *Invocation) (request swarm.Request, err error) {
	request = swarm.Request{Options: a.options(in), Resume: a.Resume, Concurrency: a.Concurrency, OnError: a.OnError}
	// A model may send the schema as a string.
	request.Schema = []byte(items.Cell(a.Schema))
	request.Worktree, request.Setup, request.Copy, request.FromModel = a.Worktree, a.Setup, a.Copy, true
	request.Jobs, err = a.jobs(in.Caller.Config.Swarm.MaxItems)
	return request, err
}

func (a swarmArgs) size() int { return len(a.Tasks) + len(a.Items) + len(a.Resume) }

func (a swarmArgs) jobs(limit int) (jobs []swarm.Job, err error) {
	switch {
	case len(a.Tasks) > 0 && (len(a.Items) > 0 || a.Template != ""):
		return nil, wire.Invalidf("give either tasks, or prompt_template with items, and not both")
	case a.size() > limit:
		return nil, wire.Invalidf("that is %d agents, and a swarm takes at most %d: "+
			"group the items, or run several swarms in turn", a.size(), limit)
	case len(a.Resume) == 0 && a.size() < minNewAgents:
		return nil, wire.Invalidf("a swarm needs at least %d items or tasks: for one, use the agent tool", minNewAgents)
	case len(a.Items) == 0 && a.Template != "":
		return nil, wire.Invalidf("prompt_template is for items, and there are none. " +
			"To instruct agents that you resume, make resume_agent_ids an object of ids and instructions")
	case len(a.Items) > 0:
		var list items.List
		for _, given := range a.Items {
			list.Items = append(list.Items, string(given))
		}
		return swarm.Expand(a.Template, list)
	}
	for _, given := range a.Tasks {
		jobs = append(jobs, swarm.Job{Item: given.Prompt, Prompt: given.Prompt, Type: given.Type})
	}
	return jobs, nil
}

// item is a string, or the JSON of whatever else the model put in the list, such as a number.
type item string

func (i *item) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(i)) != nil {
		*i = item(data)
	}
	return nil
}

// resumeList is a list of ids, or an object of ids and instructions, in the order given.
type resumeList []subagent.Resumption

var errResumeShape = errors.New("resume_agent_ids must be a list of ids, or an object that maps ids to instructions")

func (l *resumeList) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	opening, _ := decoder.Token()
	if opening != nil && opening != json.Delim('[') && opening != json.Delim('{') {
		return errResumeShape
	}
	for decoder.More() {
		token, err := decoder.Token()
		id, isString := token.(string)
		resume := subagent.Resumption{ID: skeptype.ID(id)}
		if opening == json.Delim('{') {
			err = cmp.Or(err, decoder.Decode(&resume.Instruction))
		}
		if err != nil || !isString {
			return errResumeShape
		}
		*l = append(*l, resume)
	}
	return nil
}
