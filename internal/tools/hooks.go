package tools

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/extension/hook"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/hooks"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools/nearmiss"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
)

// hookRecord is what the hooks before a call have said. It is stored, so that the call stays the same through a crash,
// an approval and a change to the hooks.
type hookRecord struct {
	hook.Verdict
	// Launched says that the call has started a child, so its hooks run when it is concluded.
	Launched bool `json:"launched,omitempty"`
}

func (in *Invocation) hookFile() store.File[hookRecord] {
	return store.FileAt[hookRecord](store.Work(in.Home, in.Agent).At("hooks-" + string(in.Key)))
}

func (in *Invocation) hookRunner() hooks.Runner {
	return hooks.Runner{Scope: in.Scope, Commands: in.Commands, Agent: in.Agent}
}

// hasHooks reports whether a hook may run for a tool at one of the events.
func hasHooks(scope session.Scope, tool string, events ...wire.HookEvent) bool {
	names := namesForHooks(tool)
	if tool == agentSwarm.name { // Its set-up is a command.
		names = append(names, namesForHooks(bash.name)...)
	}
	return slices.ContainsFunc(events, func(event wire.HookEvent) bool { return len(scope.Hooks().Matching(event, names...)) > 0 })
}

func (in *Invocation) occasion(event wire.HookEvent, index int, view hookView) hooks.Occasion {
	return hooks.Occasion{
		Key: wire.EffectKey(wire.HashOf(string(in.Key), strconv.Itoa(index))), Names: view.names,
		Input: hook.Input{Event: event, ToolName: view.names[0], ToolInput: view.input, ToolUseID: string(in.Key)},
	}
}

// recallHooks gives the call the arguments that its hooks have given it, if they have run.
func (in *Invocation) recallHooks() (haveRun bool, err error) {
	in.hooked, haveRun, err = in.hookFile().Read()
	in.takeUpdatedInput()
	return haveRun, err
}

func (in *Invocation) takeUpdatedInput() {
	if in.hooked.UpdatedInput != nil {
		in.ToolCall, _ = nearmiss.Translate(in.ToolCall) // The new arguments are for the tool that the old ones led to.
		in.Arguments = string(in.hooked.UpdatedInput)
	}
}

// runHooksBefore runs the call's PreToolUse hooks, once. Whatever they leave of it is then decoded and checked anew.
func (in *Invocation) runHooksBefore(ctx context.Context) error {
	haveRun, err := in.recallHooks()
	if haveRun || err != nil {
		return err
	}
	if _, err := decodeCall(in.Scope, &in.ToolCall); err != nil || !hasHooks(in.Scope, in.Name, wire.PreToolUse) {
		return err
	}
	for i, view := range in.hookViews() {
		verdict, err := in.hookRunner().Run(ctx, in.occasion(wire.PreToolUse, i, view))
		if err != nil {
			return err
		}
		if verdict.UpdatedInput != nil && view.isPart {
			verdict.UpdatedInput = nil
			verdict.Block = "it would change one part of this call, so make each part in a call of its own"
		}
		if in.hooked.Verdict = in.hooked.With(verdict); in.hooked.Block != "" {
			break
		}
	}
	in.takeUpdatedInput()
	return in.hookFile().Write(in.hooked)
}

// runHooksAfter runs the PostToolUse hooks of a call that has succeeded, and adds to its result all that hooks have
// had to say.
func (in *Invocation) runHooksAfter(ctx context.Context, call decodedCall, result Result) (Result, error) {
	said := in.hooked.Verdict
	if !result.IsError && hasHooks(in.Scope, in.Name, wire.PostToolUse) {
		for i, view := range in.hookViews() {
			at := in.occasion(wire.PostToolUse, i, view)
			at.Input.ToolResponse = &hook.ToolResponse{Stdout: in.Caller.Redact(result.Text), FilePath: view.path, Success: true}
			verdict, err := in.hookRunner().RunInSpan(ctx, at, footprintOfHooks(call, view))
			if err != nil {
				return result, err
			}
			said = said.With(verdict)
		}
	}
	if in.hooked.UpdatedInput != nil {
		result.Note = "[A hook changed the call's arguments to: " + text.Clip(string(in.hooked.UpdatedInput), 1000) + "]"
	}
	if words := strings.TrimSpace(said.Block + "\n" + said.Context); words != "" {
		result.Note = strings.TrimSpace(result.Note + "\n[A hook says:]\n" + words)
	}
	return result, nil
}

// footprintOfHooks takes it that the hooks after an edit change only its file, as a formatter does.
func footprintOfHooks(call decodedCall, view hookView) snapshot.Footprint {
	if view.path != "" && !call.traits.readOnly {
		return snapshot.Footprint{Paths: []string{view.path}}
	}
	return snapshot.Footprint{AnyFile: call.footprint.AnyFile}
}

// noteLaunch leaves the hooks of a call that starts a child for when that has given its result.
func (in *Invocation) noteLaunch() error {
	if in.hooked.Context == "" && !hasHooks(in.Scope, in.Name, wire.PostToolUse) {
		return nil
	}
	in.hooked.Launched = true
	return in.hookFile().Write(in.hooked)
}

// stopHooks ends those of a call that was cut off.
func (in *Invocation) stopHooks(ctx context.Context) (err error) {
	if !hasHooks(in.Scope, in.Name, wire.PreToolUse, wire.PostToolUse) {
		return nil
	}
	for i, view := range in.hookViews() {
		for _, event := range []wire.HookEvent{wire.PreToolUse, wire.PostToolUse} {
			err = cmp.Or(err, in.hookRunner().Stop(ctx, in.occasion(event, i, view)))
		}
	}
	return err
}
