// Package tools is what the model can call: a tool in each file, with its description beside it.
// Every call takes the one path in path.go.
//
// A model's mistake is a result that says how to do better. A tool signals one with wire.ErrInvalid.
// Any other error is a fault of the machine, and Temporal tries the call again.
package tools

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools/nearmiss"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// all is in the order that the model sees.
var all = []anyTool{
	readFile, writeFile, editFile, applyPatch, glob, grep, bash, fetchURL, todo, agent, agentSwarm,
	taskList, taskOutput, taskStop, cronCreate, cronList, cronDelete, askUser, exitPlanMode, pipelineTool, skillTool,
}

// tool defines a tool whose arguments are an A. The schema that the model sees is made from A's fields and tags.
type tool[A any] struct {
	definition
	// traits tells the workflow how to schedule a call, and viewers how to show it.
	traits func(A) callTraits
	// needs checks the arguments, and says what the call needs before it runs. Nil means that it needs nothing.
	needs func(context.Context, *Invocation, A) (need, error)
	// run does the work. It may be run again after a crash, and must then repeat no effect.
	run func(context.Context, *Invocation, A) (Result, error)
	// conclude gives the result of a call that launched a child or was cut off, and ends what it left running.
	conclude func(context.Context, *Invocation, A) (Result, error)
}

// definition is what is known of a tool without knowing its arguments' type.
type definition struct {
	name       string
	audience   audience
	alone      bool // The tool must be the only call of its reply.
	parameters schema
	// standsFor names the tool that an agent's type must have for it to have this one. Empty means itself.
	standsFor string
	// onlyFor, if set, matches the names of the models that it is offered to.
	onlyFor *regexp.Regexp
	// customize fits a copy of the parameters to a session, and says whether the tool is offered at all.
	customize func(fields, session.Scope) (offered bool)
}

type callTraits struct {
	summary  string
	quick    bool // The call is short enough for a local activity.
	readOnly bool // The call may run beside others that only read.
}

// audience says which agents are offered a tool.
type audience int

const (
	everyone audience = iota
	writers           // the lead and coders
	leadOnly
)

func (d definition) isAvailableTo(scope session.Scope) bool {
	inAudience := d.audience == everyone || scope.Type == skeptype.TypeLead ||
		d.audience == writers && scope.Type == skeptype.TypeCoder
	return inAudience && scope.Tools.Has(cmp.Or(d.standsFor, d.name)) && !slices.Contains(scope.Tools.Except, d.name)
}

// anyTool is a tool, whatever the type of its arguments.
type anyTool interface {
	define() definition
	decode(arguments string) (decodedCall, error)
}

func (d definition) define() definition { return d }

// decodedCall is a tool's functions, bound to one call's arguments.
type decodedCall struct {
	traits   callTraits
	needs    func(context.Context, *Invocation) (need, error)
	run      func(context.Context, *Invocation) (Result, error)
	conclude func(context.Context, *Invocation) (Result, error)
	// footprint is known once its needs are.
	footprint snapshot.Footprint
}

var errInterrupted = wire.Invalidf("this call was interrupted before it finished")

func (t tool[A]) decode(arguments string) (decodedCall, error) {
	args, err := decodeArguments[A](t.parameters, arguments)
	if err != nil {
		return decodedCall{}, err
	}
	return t.bind(args), nil
}

func (t tool[A]) bind(args A) decodedCall {
	return decodedCall{
		traits: t.traits(args),
		needs: func(ctx context.Context, in *Invocation) (need, error) {
			if t.needs == nil {
				return need{}, nil
			}
			return t.needs(ctx, in, args)
		},
		run: func(ctx context.Context, in *Invocation) (Result, error) { return t.run(ctx, in, args) },
		conclude: func(ctx context.Context, in *Invocation) (Result, error) {
			if t.conclude == nil {
				return Result{}, errInterrupted
			}
			return t.conclude(ctx, in, args)
		},
	}
}

// decodeCall also gives the call its real name and arguments, for all who see it later.
func decodeCall(scope session.Scope, call *model.ToolCall) (_ decodedCall, err error) {
	*call, err = nearmiss.Translate(*call)
	found, findErr := find(scope, call.Name)
	if err := cmp.Or(findErr, err); err != nil {
		return decodedCall{}, err
	}
	return found.decode(call.Arguments)
}

func find(scope session.Scope, name string) (anyTool, error) {
	if strings.HasPrefix(name, rule.MCPPrefix) && scope.Tools.Has(name) {
		return mcpTool{}, nil
	}
	var names []string
	for _, t := range all {
		if defined := t.define(); defined.isAvailableTo(scope) {
			if defined.name == name {
				return t, nil
			}
			if defined.onlyFor == nil {
				names = append(names, defined.name)
			}
		}
	}
	return nil, wire.Invalidf("you have no tool %q: your tools are %s", text.OneLine(name, 64),
		strings.Join(names, ", "))
}
