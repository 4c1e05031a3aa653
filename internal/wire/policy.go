package wire

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/skeptype"
)

// Modes lists the permission modes, from the one that allows least to the one that allows most.
var Modes = []skeptype.Mode{skeptype.ModePlan, skeptype.ModeManual, skeptype.ModeAuto, skeptype.ModeYolo}

// CheckMode refuses an unknown mode.
func CheckMode(mode skeptype.Mode) error {
	if !slices.Contains(Modes, mode) {
		return Invalidf("unknown permission mode %q: use plan, manual, auto or yolo", mode)
	}
	return nil
}

// Attendance says what becomes of a call that needs a person.
type Attendance string

// These are the kinds of attendance.
const (
	Attended   Attendance = "wait"
	Unattended Attendance = "refuse"
)

// Budget bounds the tokens and the money of a whole session, and of each of its agents. Zero is no bound.
type Budget struct {
	Session      int     `json:"session,omitempty"`
	Agent        int     `json:"agent,omitempty"`
	SessionMoney float64 `json:"session_money,omitempty"`
	AgentMoney   float64 `json:"agent_money,omitempty"`
}

// NoMoneyBound, in a change, takes a bound on money away.
const NoMoneyBound = -1

// BoundsMoney reports whether the budget needs a model's price.
func (b Budget) BoundsMoney() bool { return b.SessionMoney > 0 || b.AgentMoney > 0 }

func (b Budget) with(change Budget) Budget {
	return Budget{
		Session: cmp.Or(change.Session, b.Session), Agent: cmp.Or(change.Agent, b.Agent),
		SessionMoney: max(cmp.Or(change.SessionMoney, b.SessionMoney), 0),
		AgentMoney:   max(cmp.Or(change.AgentMoney, b.AgentMoney), 0),
	}
}

// HostRules is the config of a session's host as of its last message. The workers of a pool go by it.
type HostRules struct {
	Allow   []skeptype.Rule `json:"allow,omitempty"`
	Deny    []skeptype.Rule `json:"deny,omitempty"`
	Offline bool            `json:"offline,omitempty"`
}

// Policy is the stored shape of settings: what a session and all that it starts may do. The session alone writes
// it, before it acknowledges a change, and every activity reads it before it starts new work.
// A change is a Policy too, with only the fields that it sets.
type Policy struct {
	Mode       skeptype.Mode      `json:"mode,omitempty"`
	BeforePlan skeptype.Mode      `json:"before_plan,omitempty"`
	Swarm      skeptype.SwarmMode `json:"swarm,omitempty"`
	Model      string             `json:"model,omitempty"` // empty: whatever the environment and the config name
	Effort     skeptype.Effort    `json:"effort,omitempty"`
	Tier       skeptype.Tier      `json:"tier,omitempty"`
	MaxWait    time.Duration      `json:"max_wait,omitempty"`
	Budget     Budget             `json:"budget,omitzero"`
	Allow      []skeptype.Rule    `json:"allow,omitempty"`
	Grants     []Hash             `json:"grants,omitempty"` // from answers of "always"

	Host HostRules `json:"host,omitzero"`

	// These last until the session is idle.
	Notify     []skeptype.Channel `json:"notify,omitempty"`
	Attendance Attendance         `json:"attendance,omitempty"`
}

// Replace is how a cron's policy is edited. Unlike in With, a list takes the place of the old one.
func (p Policy) Replace(change Policy) Policy {
	p.Mode = cmp.Or(change.Mode, p.Mode)
	p.Model = cmp.Or(change.Model, p.Model)
	p.Effort = cmp.Or(change.Effort, p.Effort)
	p.Tier = cmp.Or(change.Tier, p.Tier)
	p.MaxWait = cmp.Or(change.MaxWait, p.MaxWait)
	p.Budget = p.Budget.with(change.Budget)
	if len(change.Notify) > 0 {
		p.Notify = change.Notify
	}
	if len(change.Allow) > 0 {
		p.Allow = change.Allow
	}
	return p
}

// With applies a change. Its zero fields change nothing, and its lists add to the old ones.
func (p Policy) With(change Policy) Policy {
	if change.Mode == skeptype.ModePlan && p.Mode != skeptype.ModePlan {
		p.BeforePlan = p.Mode
	}
	p.Mode = cmp.Or(change.Mode, p.Mode)
	p.Model = cmp.Or(change.Model, p.Model)
	p.Effort = cmp.Or(change.Effort, p.Effort)
	p.Tier = cmp.Or(change.Tier, p.Tier)
	p.MaxWait = cmp.Or(change.MaxWait, p.MaxWait)
	p.Allow = union(p.Allow, change.Allow)
	p.Grants = union(p.Grants, change.Grants)
	p.Notify = union(p.Notify, change.Notify)
	p.Budget = p.Budget.with(change.Budget)
	if change.Swarm != skeptype.SwarmTask || p.Swarm != skeptype.SwarmManual {
		p.Swarm = cmp.Or(change.Swarm, p.Swarm)
	}
	if p.Attendance != Attended { // A script that joins in must not take a person's questions away.
		p.Attendance = cmp.Or(change.Attendance, p.Attendance)
	}
	return p
}

// RightsHash is equal for policies that allow the same calls without asking.
func (p Policy) RightsHash() Hash { return HashOf(fmt.Sprint(p.Mode, p.Allow, p.Grants, p.Host.Allow)) }

// ForCron is the part of a session's policy that a cron which it makes inherits.
func (p Policy) ForCron() Policy {
	return Policy{
		Mode: p.Mode, Model: p.Model, Effort: p.Effort, Tier: p.Tier, MaxWait: p.MaxWait, Allow: p.Allow, Budget: p.Budget,
	}
}

func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// LimitedTo is the policy on a worker that allows no more than a mode. It drops the rules that would allow more.
func (p Policy) LimitedTo(ceiling skeptype.Mode) Policy {
	p.Mode = Modes[min(slices.Index(Modes, p.Mode), slices.Index(Modes, ceiling))]
	p.Allow = slices.Concat(p.Allow, p.Host.Allow)
	if ceiling != skeptype.ModeYolo {
		p.Allow = slices.DeleteFunc(p.Allow, func(r skeptype.Rule) bool {
			return ceiling != skeptype.ModeAuto || !r.Confined()
		})
	}
	return p
}
