// Package permission decides what an agent's tools may do. Each check returns nil, a *Refusal or a *Question.
package permission

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// Refusal is a call that no answer could allow.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refusef(format string, args ...any) error { return &Refusal{Reason: fmt.Sprintf(format, args...)} }

func denied(by skeptype.Rule) error {
	return refusef("the rule %s denies this. Do not work around it: go on without, and say what you left out", by)
}

// Question is a call that needs a person's approval.
type Question struct {
	Reason string
	Always string // what "always" would cover from then on; empty if it cannot be given
	Grant  wire.Hash
	Rule   skeptype.Rule // a narrow rule that would allow the call and its like, if there is one
}

func (q *Question) Error() string { return q.Reason }

// Guard holds one agent to its session's policy.
type Guard struct {
	policy           wire.Policy
	readOnly, online bool
	allow, deny      rule.Set
	env              config.Env
	skillFolders     func() []string
	bounds           func() bounds // They are worked out lazily, since yolo seldom needs them.
}

// Agent is the agent that a guard is for.
type Agent struct {
	Home     home.Home
	Session  skeptype.ID
	Dir      string
	ReadOnly bool
	// SkillFolders lists what is read unasked, like the workspace. It may be nil.
	SkillFolders func() []string
}

// New makes the guard for one call.
func New(agent Agent, policy wire.Policy, settings config.Config, env config.Env) Guard {
	rules := settings.Permissions
	return Guard{
		policy: policy, readOnly: agent.ReadOnly, online: settings.Sandbox.Network,
		allow: slices.Concat(rules.Allow, policy.Allow), deny: rules.Deny, env: env,
		skillFolders: agent.SkillFolders,
		bounds:       sync.OnceValue(func() bounds { return boundsOf(agent, settings, env) }),
	}
}

func (g Guard) inMode(modes ...skeptype.Mode) bool { return slices.Contains(modes, g.policy.Mode) }

var errPlanning = refusef("permission mode plan lets you only read. " +
	"Show your plan with exit_plan_mode, or if you lack that tool, answer with it")

// ask decides on what neither the mode nor a rule allows. always says what an answer of "always" would cover,
// and exactly narrows that, for instance to one command line.
func (g Guard) ask(reason, always string, exactly ...string) error {
	grant := wire.HashOf(append(exactly, always)...)
	switch {
	case g.inMode(skeptype.ModePlan):
		return errPlanning
	case g.inMode(skeptype.ModeYolo), slices.Contains(g.policy.Grants, grant):
		return nil
	}
	return &Question{Reason: reason, Always: always, Grant: grant}
}

func (g Guard) askByMode(what, always string, exactly ...string) error {
	return g.ask(fmt.Sprintf("permission mode %s asks before %s", g.policy.Mode, what), always, exactly...)
}

// checkNamed checks a tool whose rules match one name, such as a type of agent.
func (g Guard) checkNamed(tool rule.Tool, name string, modeAllows bool, what, always string) error {
	if by, found := g.deny.MatchName(tool, name); found {
		return denied(by)
	}
	if _, allowed := g.allow.MatchName(tool, name); modeAllows || allowed && !g.inMode(skeptype.ModePlan) {
		return nil
	}
	return g.askByMode(what, always)
}

// stricter prefers a refusal to a question, and a question to nothing.
func stricter(a, b error) error {
	if _, refused := errors.AsType[*Refusal](b); refused || a == nil {
		return b
	}
	return a
}
