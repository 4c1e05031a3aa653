package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

// need is what a call must be given before it runs. Its zero value needs nothing, as for a call that an earlier
// attempt has already begun.
type need struct {
	// action is checked against the agent's permissions.
	action permission.Action
	// detail is what a person is shown if the action needs their approval. It may be costly, like a diff.
	detail func() (string, error)
	// question goes to the person whatever the permissions are.
	question *question
	// footprint is what the call may change, and so what is snapshotted around it.
	footprint snapshot.Footprint
}

func (n need) changing(footprint snapshot.Footprint) need {
	n.footprint = footprint
	return n
}

// permissionTo needs an action to be allowed, and shows a fixed text if a person is asked.
func permissionTo(action permission.Action, detail string) need {
	return need{action: action, detail: func() (string, error) { return detail, nil }}
}

// question is what a call stops to ask a person.
type question struct {
	kind    skeptype.ApprovalKind
	reason  string
	detail  string
	options []string
	// always says what an answer of "always" would cover, and grant records it. Only a permission has them.
	always string
	grant  wire.Hash
	rule   skeptype.Rule // may be offered too
}

// permit returns a refusal as its error, or a question that has yet to be answered, or neither if the call may run.
func (in *Invocation) permit(needed need) (*question, error) {
	if needed.action == nil {
		return cmp.Or(needed.question, in.questionOfHook()), nil
	}
	err := in.Guard().Check(needed.action)
	asked, asks := errors.AsType[*permission.Question](err)
	if in.hooked.Ask != "" && (asks || err == nil) { // No answer but one for this very call will do.
		asked, asks = &permission.Question{Reason: in.reasonOfHook()}, true
	}
	if !asks {
		return nil, err
	}
	detail, err := needed.detail()
	if err != nil {
		return nil, err
	}
	// An approval covers only what was shown, and a file may have changed in the days since its diff was.
	if in.Decision != nil && in.Decision.Shown == wire.DigestDetail(in.Caller.Redact(detail)) {
		return nil, nil
	}
	if in.Decision != nil {
		asked.Reason += ", and what it would do has changed since you allowed it"
	}
	return &question{
		kind: skeptype.AskCall, reason: asked.Reason, detail: detail, always: asked.Always, grant: asked.Grant,
		rule: asked.Rule,
	}, nil
}

func (in *Invocation) reasonOfHook() string { return "a hook wants it (" + in.hooked.Ask + ")" }

// questionOfHook is what a hook wants asked about a call that needs no permission, until that has been answered.
func (in *Invocation) questionOfHook() *question {
	if in.hooked.Ask == "" || in.Decision != nil {
		return nil
	}
	return &question{kind: skeptype.AskCall, reason: in.reasonOfHook(), detail: in.Arguments}
}

// denial is the result of a call that was answered with no.
func denial(decision wire.Decision) Result {
	switch {
	case decision.Lapsed:
		return unanswered("denied: nobody answered, and the approval lapsed before the cron's next fire. " +
			"Report what you could not do.")
	case decision.Text != "":
		return failure("the person denied this call, and said: " + decision.Text)
	}
	return failure("the person denied this call. Do not try it another way.")
}

// unanswered is the result of a call that needed a person, and got none.
func unanswered(reason string) Result {
	result := failure(reason)
	result.Refused = true
	return result
}

// ask makes the call wait for a person, or refuses it if there is nobody to ask.
func (in *Invocation) ask(q question) Result {
	if in.Policy.Attendance == wire.Unattended {
		way := "a freer --permission, or an --allow rule, lets such calls run, and --detach has them wait for an answer"
		if q.kind != skeptype.AskCall || in.hooked.Ask != "" {
			way = "--detach would have it wait for an answer"
		}
		return unanswered(fmt.Sprintf("refused: %s, and there is nobody to ask. "+
			"Do what you can without it, and tell the person that %s.", q.reason, way))
	}
	arguments := json.RawMessage(in.Caller.Redact(in.Arguments))
	if !json.Valid(arguments) {
		arguments = json.RawMessage("{}")
	}
	return Result{Approval: &session.Approval{Call: in.Number, Grant: q.grant, Approval: skeptype.Approval{
		ApprovalID: wire.ApprovalOf(in.Agent, in.Number), SessionID: in.Session.ID, AgentID: in.Agent,
		Kind: q.kind, Tool: in.Name, Arguments: arguments, Cwd: in.Dir,
		Reason: q.reason, Detail: in.Caller.Redact(q.detail), Options: q.options, Always: q.always,
		Rule: skeptype.Rule(in.Caller.Redact(string(q.rule))),
	}}}
}
