package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// ReadOnly reports whether an agent of a type can change nothing.
func ReadOnly(agent wire.AgentType) bool { return !writers.includes(agent) }

func (s Setting) guard(h home.Home) permission.Guard {
	return permission.New(permission.Agent{Home: h, Session: s.Session.ID, Dir: s.Session.Dir, ReadOnly: ReadOnly(s.Type)}, s.Policy, s.Caller)
}

func (in *Invocation) guard() permission.Guard { return in.Setting.guard(in.Ledger.Home) }

// Command is how the keeper is to run a command that has been allowed.
func (s Setting) Command(h home.Home, command permission.RunCommand) keeper.Spec {
	spec := keeper.Spec{Script: command.Line, Dir: command.Dir, Env: s.Caller.CommandEnv()}
	if profile, temp := s.guard(h).Sandbox(command); profile != nil {
		_ = os.MkdirAll(temp, 0o700) // without it, the command fails only if it needs one
		spec.Sandbox, spec.Env = profile, append(spec.Env, "TMPDIR="+temp)
	}
	return spec
}

// question is a call that stops for a person, with what to show them.
type question struct {
	permission.Question
	kind    skeptype.ApprovalKind
	detail  string
	options []string
}

func (q *question) Error() string { return q.Reason }

// permit passes on a guard's verdict, unless that is a question which has been answered. detail is what the person sees.
func (in *Invocation) permit(verdict error, detail func() (string, error)) error {
	asked, asks := errors.AsType[*permission.Question](verdict)
	if verdict != nil && !asks {
		return verdict
	}
	if !asks {
		return in.Proceed()
	}
	shown, err := detail()
	if err != nil {
		return err
	}
	// A file may have changed in the days since its diff was shown.
	if in.Answer != nil && in.Answer.Shown == wire.DigestDetail(in.Caller.Redact(shown)) {
		return in.Proceed()
	}
	return &question{Question: *asked, kind: skeptype.AskCall, detail: shown}
}

func showing(detail string) func() (string, error) {
	return func() (string, error) { return detail, nil }
}

// denial is the result of a call that was answered with no.
func denial(answer wire.Decision) Result {
	switch {
	case answer.Lapsed:
		return Result{Text: "Error: denied: nobody answered, and the approval lapsed before the cron's next fire. Report what you could not do.", Refused: true}
	case answer.Text != "":
		return Result{Text: "Error: the person denied this call, and said: " + answer.Text}
	}
	return Result{Text: "Error: the person denied this call. Do not try it another way."}
}

func (in *Invocation) ask(q *question) Result {
	if in.Policy.Attendance == wire.Unattended {
		way := "a freer --permission, or an --allow rule, lets such calls run, and --detach has them wait for an answer"
		if q.kind != skeptype.AskCall {
			way = "--detach would have it wait for an answer"
		}
		return Result{Text: fmt.Sprintf("Error: refused: %s, and there is nobody to ask. Do what you can without it, and tell the person that %s.", q.Reason, way), Refused: true}
	}
	arguments := json.RawMessage(in.Caller.Redact(in.Arguments))
	if !json.Valid(arguments) {
		arguments = json.RawMessage("{}")
	}
	return Result{Approval: &store.Approval{Call: in.Number, Grant: q.Grant, Approval: skeptype.Approval{
		ApprovalID: wire.ApprovalOf(in.Agent, in.Number), SessionID: in.Session.ID, AgentID: in.Agent, Kind: q.kind, Tool: in.Name,
		Arguments: arguments, Cwd: in.Session.Dir, Reason: q.Reason, Detail: in.Caller.Redact(q.detail), Options: q.options, Always: q.Always,
	}}}
}

// Git is for skep's own git calls on a session's behalf.
func (s Setting) Git(h home.Home) worktree.Git {
	spec := s.Command(h, permission.RunCommand{Dir: s.Session.Dir})
	if spec.Sandbox != nil {
		spec.Sandbox.Write = append(slices.Clip(spec.Sandbox.Write), sandbox.Resolve(h.Worktrees(s.Session.ID)))
	}
	return worktree.Git{Env: spec.Env, Sandbox: spec.Sandbox}
}
