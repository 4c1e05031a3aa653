package hooks

import (
	"cmp"
	"context"
	"fmt"

	"github.com/skep/skep/internal/extension/hook"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// maxBlockedStops is how many answers in a row hooks may send back, as in Claude Code.
const maxBlockedStops = 8

// RunEvent runs the hooks of a prompt, a start or an answer, and words what they say.
func RunEvent(
	ctx context.Context, run runs.Run, runner commands.Runner, request wire.HookRequest,
) (result wire.HookResult, _ error) {
	scope, err := session.ScopeForWork(ctx, run, request.Turn, request.Dir)
	if err != nil {
		return result, err
	}
	r, at, err := prepare(run, scope, runner, request)
	if err != nil {
		return result, err
	}
	release, err := run.ReserveFiles(ctx, runs.ForTool)
	if err != nil {
		return result, err
	}
	defer release()
	run.ShowAction("running " + string(request.Event) + " hooks")
	isStop := request.Event == wire.Stop || request.Event == wire.SubagentStop
	verdict, err := r.RunInSpan(ctx, at, snapshot.Footprint{AnyFile: isStop})
	forModel := ""
	switch {
	case err != nil:
		return result, err
	case verdict.Block != "" && request.Event == wire.UserPromptSubmit:
		result.Refusal = "a hook has blocked the prompt: " + text.OneLine(verdict.Block, 1000)
		// Its sender has been told that it was stopped, and is no longer waiting.
		if wasHeld, _ := session.HasAnswered(run.Home, run.ID, request.Message); wasHeld && request.Message != "" && run.Attempt == 1 {
			scope.Tell("a prompt that was stopped earlier is dropped, since " + result.Refusal)
		}
		return result, session.RefusePrompt(run, request.Message, result.Refusal)
	case verdict.Block != "" && isStop && request.Blocked >= maxBlockedStops:
		scope.WarnOnce(fmt.Sprintf("%s has stopped, though a hook sent its answer back %d times, and still says: %s",
			run.ID, maxBlockedStops, verdict.Block))
	case verdict.Block != "" && isStop:
		forModel = "[A hook does not let you stop yet:]\n" + verdict.Block
	case verdict.Context != "" && !isStop:
		forModel = "[A hook adds this:]\n" + verdict.Context
	}
	result.ForModel, err = store.Of(run.Home, run.ID).SaveText(forModel)
	return result, err
}

// StopEvent ends the hooks that an interrupted turn has left running.
func StopEvent(ctx context.Context, run runs.Run, runner commands.Runner, request wire.HookRequest) error {
	scope, err := session.ScopeForCleanup(run)
	if err != nil {
		return err
	}
	r, at, err := prepare(run, scope, runner, request)
	if err != nil {
		return err
	}
	if r.Agent != run.ID { // The other agents of its swarm wait for the same hooks, unless they are stopped too.
		if by, err := run.StoppedBy(ctx, run.ID, run.RunID, ""); err != nil || by == "" || by == run.ID {
			return err
		}
	}
	return r.Stop(ctx, at)
}

func prepare(run runs.Run, scope session.Scope, runner commands.Runner, request wire.HookRequest) (Runner, Occasion, error) {
	r := Runner{Scope: scope.ForAgent(skeptype.TypeCoder, wire.Toolset{}, request.Dir), Commands: runner, Agent: run.ID}
	said, err := store.Of(run.Home, run.ID).LoadText(request.Text)
	key := wire.HashOf(string(run.ID), string(request.Turn), string(request.Head), string(request.Message), said)
	at := Occasion{Key: wire.EffectKey(key), Input: hook.Input{Event: request.Event, Source: request.Source}}
	switch request.Event {
	case wire.UserPromptSubmit:
		for _, file := range request.Files { // A hook that looks for secrets must see all that the model would.
			content, fileErr := store.Of(run.Home, run.ID).Get(file.Hash)
			said, err = said+"\n\n"+content, cmp.Or(err, fileErr)
		}
		at.Input.Prompt = said
	case wire.SessionStart:
		at.Names = []string{string(request.Source)}
		if run.Kind == wire.KindAgent && request.Source == wire.FromStartup {
			// A swarm with no lead starts once for each launch, and all its agents are told what the hooks say.
			record, _, _ := runs.RecordFile(run.Home, scope.Session.ID).Read()
			r.Scope, r.Agent = scope.ForAgent(skeptype.TypeCoder, wire.Toolset{}, ""), scope.Session.ID
			at.Key = wire.EffectKey(wire.HashOf(fmt.Sprint(r.Agent, " ", record.Launches)))
		}
	default:
		at.Input.LastMessage, at.Input.StopHookActive = &said, new(request.Blocked > 0)
		if request.Event == wire.SubagentStop {
			at.Names = namesOfType(r.agentType())
		}
	}
	return r, at, err
}

func namesOfType(agent skeptype.AgentType) []string {
	if agent == skeptype.TypeCoder {
		return []string{string(agent), "general-purpose"}
	}
	return []string{string(agent)}
}
