// Package tools is what the model can call: a tool in each file, with its description beside it.
//
// A model's mistake is a result that starts with "Error:" and says how to do better; tools signal one
// with wire.ErrInvalid. Any other error is a broken machine, and Temporal tries the call again.
package tools

import (
	"context"
	"embed"
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
)

// Setting is who calls, and under what.
type Setting struct {
	Type    wire.AgentType
	Tools   wire.Toolset
	Types   func() agenttype.Catalog
	Session store.Session
	Policy  wire.Policy
	Caller  caller.Caller
}

// Invocation is one call, and all that it may use.
type Invocation struct {
	chat.ToolCall
	Setting
	Agent  wire.ID
	Key    wire.EffectKey
	Number int
	Tasks  int            // of the agent, that have not ended
	Held   bool           // the task that the call launched waits for a slot
	Answer *wire.Decision // to what the call asked
	// Proceed is called once the call is allowed, before it has any effect.
	Proceed  func() error
	Ledger   runs.Ledger
	Commands commands.Runner
	Hub      *mcphub.Hub
	Site     mcphub.Workspace
}

// Result is a call's answer, or the child that will give it.
type Result struct {
	Text     string
	Changed  string
	Refused  bool
	Warning  string // for the person
	Launch   *wire.Launch
	Approval *store.Approval // the call waits for it

	Background bool    // the answer does not wait for the child
	Read       wire.ID // the task whose ending the answer shows

	fitted bool // already as short as it can be made
}

func (in *Invocation) store() store.Store { return in.Ledger.Store(in.Agent) }

func (in *Invocation) planner() *subagent.Planner {
	return &subagent.Planner{Ledger: in.Ledger, Caller: in.Caller, Session: in.Session, Model: in.Policy.Model, Git: func() worktree.Git { return in.Git(in.Ledger.Home) }}
}

// abs reads a path as the caller's shell would.
func (in *Invocation) abs(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok && in.Caller.Env.Get("HOME") != "" {
		return filepath.Join(in.Caller.Env.Get("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return in.localCopy(filepath.Clean(path))
	}
	return filepath.Join(in.Session.Dir, path)
}

// displayPath is a path as briefly as the model can use it.
func (in *Invocation) displayPath(path string) string {
	if relative, err := filepath.Rel(in.Session.Dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// callTraits is what the loop and a viewer need to know of a call.
type callTraits struct {
	summary  string
	quick    bool
	readOnly bool
}

// audience is who is offered a tool.
type audience int

const (
	everyone audience = iota
	writers           // the lead and coders
	leadOnly
)

func (a audience) includes(agent wire.AgentType) bool {
	return a == everyone || agent == wire.TypeLead || a == writers && agent == wire.TypeCoder
}

func (s Setting) has(tool definition) bool {
	return tool.audience.includes(s.Type) && s.Tools.Has(tool.name)
}

// tool defines a tool whose arguments are an A.
type tool[A any] struct {
	definition
	traits func(A) callTraits
	run    func(context.Context, *Invocation, A) (Result, error)
	// conclude gives the result of a call that launched a child or was cut off, and ends what it left running.
	conclude func(context.Context, *Invocation, A) (Result, error)
}

type definition struct {
	name       string
	audience   audience
	alone      bool // must be the only call of its reply
	parameters schema
	// customize fits a copy of the parameters to a session, and says whether it is offered the tool at all.
	customize func(fields, Setting) bool
}

// anyTool is a tool, whatever its arguments.
type anyTool interface {
	head() definition
	inspect(arguments string) (callTraits, error)
	invoke(ctx context.Context, in *Invocation, concluding bool) (Result, error)
}

func (h definition) head() definition { return h }

//go:embed *.md
var descriptions embed.FS

func (h definition) offer(setting Setting) (_ chat.Tool, offered bool) {
	h.parameters.Properties = maps.Clone(h.parameters.Properties)
	if !setting.has(h) || h.customize != nil && !h.customize(h.parameters.Properties, setting) {
		return chat.Tool{}, false
	}
	description, _ := descriptions.ReadFile(h.name + ".md")
	parameters, _ := json.Marshal(h.parameters)
	return chat.Tool{Name: h.name, Description: strings.TrimSpace(string(description)), Parameters: parameters}, true
}

func (t tool[A]) inspect(arguments string) (callTraits, error) {
	args, err := decode[A](t.parameters, arguments)
	if err != nil {
		return callTraits{}, err
	}
	return t.traits(args), nil
}

var errInterrupted = wire.Invalidf("this call was interrupted before it finished")

func (t tool[A]) invoke(ctx context.Context, in *Invocation, concluding bool) (Result, error) {
	args, err := decode[A](t.parameters, in.Arguments)
	switch {
	case err != nil:
		return Result{}, err
	case !concluding:
		return t.run(ctx, in, args)
	case t.conclude != nil:
		return t.conclude(ctx, in, args)
	}
	return Result{}, errInterrupted
}
