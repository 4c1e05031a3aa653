package tools

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Invocation is one call, and all that it may use.
type Invocation struct {
	model.ToolCall
	session.Scope
	Agent   skeptype.ID
	Key     wire.EffectKey
	Number  int  // of the call, in its conversation
	IsRetry bool // An earlier attempt may have got part of the way.
	Room    int  // characters that its result may have, if the model's window allows few

	Tasks        int            // how many of the agent's tasks have not ended
	WaitsForSlot bool           // The task that the call launched waits for a free slot.
	WasAsked     bool           // The call has waited for a person.
	Decision     *wire.Decision // the person's, if the call has asked
	// Withdraw stops listing the call as waiting for a person.
	Withdraw func() error

	// onlyReads is what the guard found of the call's command, before it let that run unasked.
	onlyReads bool
	// hooked is what the hooks before the call have said.
	hooked hookRecord

	Runs     runs.Client
	Commands commands.Runner
	Hub      *mcphub.Hub
}

// Result is a call's answer, or else the child that will give it, or the approval that it waits for.
type Result struct {
	Text    string
	Images  []wire.Image
	IsError bool
	Refused bool       // The call needed a person, and got none.
	Changed []string   // the files that the call changed
	IsPage  bool       // The text has been made to fit, and may be cut only at its end.
	Warning string     // for the person
	Note    string     // what hooks add, after the text has been made to fit
	Skill   wire.Skill // the one that the call has loaded

	Launch       *wire.Launch
	Background   bool        // The answer does not wait for the child.
	ReportedTask skeptype.ID // the task whose end the answer shows, and which then needs no notice
	Approval     *session.Approval

	fitted  bool      // The text is already as short as it can be made.
	stopped time.Time // when its command ended, which may be long before the engine came back
}

// failure is the result of a call that failed.
func failure(reason string) Result {
	return Result{Text: wire.ErrorResult(reason).Text.Excerpt, IsError: true}
}

func (in *Invocation) planner() *subagent.Planner {
	return &subagent.Planner{Runs: in.Runs, Scope: in.Scope}
}

// abs reads a path as the caller's shell would.
func (in *Invocation) abs(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok && in.Caller.Env.Get("HOME") != "" {
		return filepath.Join(in.Caller.Env.Get("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return in.localCopy(filepath.Clean(path))
	}
	return filepath.Join(in.Dir, path)
}

// displayPath is a path as briefly as the model can use it.
func (in *Invocation) displayPath(path string) string {
	if relative, err := filepath.Rel(in.Dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// realName is where a path leads, as a person is shown it. An approval then no longer holds once a link leads elsewhere.
func (in *Invocation) realName(path string) string {
	real := sandbox.Resolve(path)
	if relative, err := filepath.Rel(sandbox.Resolve(in.Dir), real); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return real
}
