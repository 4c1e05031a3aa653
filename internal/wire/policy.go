package wire

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/skep/skep/internal/wire/rule"
)

// Mode is a permission mode.
type Mode string

// The permission modes, from the least allowed to the most.
const (
	ModePlan   Mode = "plan"
	ModeManual Mode = "manual"
	ModeAuto   Mode = "auto"
	ModeYolo   Mode = "yolo"
)

// Modes lists them in that order.
var Modes = []Mode{ModePlan, ModeManual, ModeAuto, ModeYolo}

// CheckMode refuses an unknown mode.
func CheckMode(mode Mode) error {
	if !slices.Contains(Modes, mode) {
		return Invalidf("unknown permission mode %q: use plan, manual, auto or yolo", mode)
	}
	return nil
}

// SwarmMode says whether, and for how long, a session favours swarms.
type SwarmMode string

// The swarm modes.
const (
	SwarmOff    SwarmMode = "off"
	SwarmManual SwarmMode = "manual" // until it is turned off
	SwarmTask   SwarmMode = "task"   // until the turn ends
)

// Attendance says what becomes of a call that needs a person.
type Attendance string

// The kinds of attendance.
const (
	Attended   Attendance = "wait"
	Unattended Attendance = "refuse"
)

// Budget bounds the tokens of a whole session, and of each of its agents. Zero is no bound.
type Budget struct {
	Session int `json:"session,omitempty"`
	Agent   int `json:"agent,omitempty"`
}

func (b Budget) with(change Budget) Budget {
	return Budget{Session: cmp.Or(change.Session, b.Session), Agent: cmp.Or(change.Agent, b.Agent)}
}

// HostRules is the config of a session's host, as of its last message, for the workers of a pool.
type HostRules struct {
	Allow   []rule.Rule `json:"allow,omitempty"`
	Deny    []rule.Rule `json:"deny,omitempty"`
	Offline bool        `json:"offline,omitempty"`
}

// Policy is what a session and all that it starts may do. The session alone writes it, before it
// acknowledges a change, and every activity reads it before it starts new work.
type Policy struct {
	Mode       Mode          `json:"mode"`
	BeforePlan Mode          `json:"before_plan,omitempty"`
	Swarm      SwarmMode     `json:"swarm"`
	Model      string        `json:"model,omitempty"` // empty: whatever the environment and the config name
	MaxWait    time.Duration `json:"max_wait"`
	Budget     Budget        `json:"budget,omitzero"`
	Allow      []rule.Rule   `json:"allow,omitempty"`
	Grants     []Hash        `json:"grants,omitempty"` // from answers of "always"

	Host HostRules `json:"host,omitzero"`

	// These last until the session is idle.
	Notify     []Channel  `json:"notify,omitempty"`
	Attendance Attendance `json:"attendance,omitempty"`
}

// Settings changes a session's Policy. Zero fields change nothing, and lists add to it.
type Settings struct {
	Mode       Mode          `json:"mode,omitempty"`
	Model      string        `json:"model,omitempty"`
	MaxWait    time.Duration `json:"max_wait,omitempty"`
	Swarm      SwarmMode     `json:"swarm,omitempty"`
	Budget     Budget        `json:"budget,omitzero"`
	Allow      []rule.Rule   `json:"allow,omitempty"`
	Grants     []Hash        `json:"grants,omitempty"`
	Notify     []Channel     `json:"notify,omitempty"`
	Attendance Attendance    `json:"attendance,omitempty"`
}

// With is a cron's settings, changed. A list replaces the old one.
func (s Settings) With(change Settings) Settings {
	s.Mode, s.Model, s.MaxWait = cmp.Or(change.Mode, s.Mode), cmp.Or(change.Model, s.Model), cmp.Or(change.MaxWait, s.MaxWait)
	s.Budget = s.Budget.with(change.Budget)
	if len(change.Notify) > 0 {
		s.Notify = change.Notify
	}
	if len(change.Allow) > 0 {
		s.Allow = change.Allow
	}
	return s
}

// With is the policy, changed.
func (p Policy) With(change Settings) Policy {
	if change.Mode == ModePlan && p.Mode != ModePlan {
		p.BeforePlan = p.Mode
	}
	p.Mode, p.Model, p.MaxWait = cmp.Or(change.Mode, p.Mode), cmp.Or(change.Model, p.Model), cmp.Or(change.MaxWait, p.MaxWait)
	p.Allow, p.Grants, p.Notify = union(p.Allow, change.Allow), union(p.Grants, change.Grants), union(p.Notify, change.Notify)
	p.Budget = p.Budget.with(change.Budget)
	if change.Swarm != SwarmTask || p.Swarm != SwarmManual {
		p.Swarm = cmp.Or(change.Swarm, p.Swarm)
	}
	if p.Attendance != Attended { // a script that joins in takes nobody's questions away
		p.Attendance = cmp.Or(change.Attendance, p.Attendance)
	}
	return p
}

// RightsHash is equal for policies that allow the same calls unasked.
func (p Policy) RightsHash() Hash { return HashOf(fmt.Sprint(p.Mode, p.Allow, p.Grants, p.Host.Allow)) }

// ForCron is what a cron gets from the session that makes it.
func (p Policy) ForCron() Settings {
	return Settings{Mode: p.Mode, Model: p.Model, MaxWait: p.MaxWait, Allow: p.Allow, Budget: p.Budget}
}

func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// LimitedTo is the policy on a worker that allows no more than a mode. Below yolo no rule can pass that.
func (p Policy) LimitedTo(ceiling Mode) Policy {
	p.Mode, p.Allow = Modes[min(slices.Index(Modes, p.Mode), slices.Index(Modes, ceiling))], slices.Concat(p.Allow, p.Host.Allow)
	if ceiling != ModeYolo {
		p.Allow = slices.DeleteFunc(p.Allow, func(r rule.Rule) bool { return ceiling != ModeAuto || !r.Confined() })
	}
	return p
}
