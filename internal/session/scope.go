package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/hook"
	"github.com/skep/skep/internal/extension/skill"
	"github.com/skep/skep/internal/model/retry"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Scope is the resolved shape of settings: an agent's type, tools, directory and permissions as they are now.
// Each activity reads one afresh, so that a change holds from the next step on.
type Scope struct {
	Home    home.Home
	Session Record
	Caller  Caller
	// Policy is the one that holds on this worker. On a pool's, it allows no more than the pool does.
	Policy wire.Policy
	// StoredPolicy is as the session wrote it.
	StoredPolicy wire.Policy
	isOnPool     bool

	// ForAgent sets the rest.
	Type       skeptype.AgentType
	Tools      wire.Toolset
	Dir        string // the agent's worktree, or else the session's directory
	AgentTypes func() agenttype.Catalog
	Skills     func() skill.Catalog
	hooks      func() hook.Set
}

// ForAgent narrows the scope to one agent. An empty dir means the session's directory.
func (s Scope) ForAgent(agentType skeptype.AgentType, tools wire.Toolset, dir string) Scope {
	s.Type, s.Tools = agentType, tools
	s.Dir = cmp.Or(s.Session.FindWorktree(s.Home, dir), s.Session.Dir)
	s.AgentTypes = sync.OnceValue(func() agenttype.Catalog { return agenttype.Load(s.Places()) })
	s.hooks = sync.OnceValue(s.loadHooks)
	s.Skills = sync.OnceValue(func() skill.Catalog { return skill.Load(s.Places()) })
	return s
}

// ScopeOf reads a run's settings. If config.toml has been broken since the work began, the error is
// retried, and the work waits for the repair.
func ScopeOf(run runs.Run) (Scope, error) {
	s, unreadable, err := readScope(run)
	if err == nil && errors.Is(unreadable, wire.ErrInvalid) {
		run.ShowWait(skeptype.Wait{Cause: skeptype.WaitConfig, Text: "a repair of " + unreadable.Error()})
		return s, runs.Expected(unreadable)
	}
	return s, cmp.Or(err, unreadable)
}

// ScopeForWork is ScopeOf for an activity that starts something new, in dir or else in the session's directory.
// It fails if the work has been stopped, or the directory has gone.
func ScopeForWork(ctx context.Context, run runs.Run, turn wire.TurnID, dir string) (Scope, error) {
	if err := run.CheckStop(ctx, turn); err != nil {
		return Scope{}, err
	}
	s, err := ScopeOf(run)
	if err != nil {
		return s, err
	}
	return s, s.CheckDir(dir)
}

// ScopeForCleanup is for what must be done whatever state the settings are in.
// Defaults take the place of those that cannot be read.
func ScopeForCleanup(run runs.Run) (Scope, error) {
	s, _, err := readScope(run)
	return s, err
}

// ScopeOfPerson is for commands that a person's own program runs for a session, with that program's variables.
func ScopeOfPerson(h home.Home, id skeptype.ID, asked skeptype.Settings) (Scope, error) {
	s, err := ScopeForCleanup(runs.Run{Client: runs.Client{Home: h}, ID: id})
	s.Caller.Env = EnvOf(asked)
	return s, err
}

// ScopeOfDirectory is what the lead of a new session would have, with the settings' directory and variables.
func ScopeOfDirectory(h home.Home, asked skeptype.Settings) (Scope, error) {
	settings, configErr := config.Load(h.Config())
	dir, dirErr := FindDir(asked.Dir)
	s := Scope{Home: h, Session: Record{Dir: dir}, Caller: Caller{Config: settings, Env: EnvOf(asked)}}
	return s.ForAgent(skeptype.TypeLead, wire.Toolset{}, ""), cmp.Or(configErr, dirErr)
}

// readScope returns two errors. With only the first, which is about the config or the policy, the scope can be used.
func readScope(run runs.Run) (s Scope, unreadable, err error) {
	s.Home = run.Home
	s.Session, err = RecordFile(run.Home, run.ID).Require()
	if err != nil {
		return s, nil, err
	}
	caller, callerErr := LoadCaller(run.Home, run.ID)
	policy, found, policyErr := PolicyFile(run.Home, run.ID).Read()
	if !found {
		policy = wire.Policy{
			Mode: caller.Config.Permissions.Mode, Swarm: skeptype.SwarmOff, MaxWait: retry.DefaultMaxWait,
		}
	}
	if callerErr != nil && !found || policyErr != nil {
		policy.Mode = skeptype.ModeManual
	}
	caller.Config.Permissions.Allow = caller.Config.Permissions.AllowIn(s.Session.Dir)
	s.Caller = caller
	s.Policy = policy
	s.StoredPolicy = policy
	if run.PoolCeiling != "" {
		s = s.onPool(run.PoolCeiling)
	}
	return s, cmp.Or(policyErr, callerErr), nil
}

// onPool gives a scope the worker's own variables, and the stricter of its limits and those of the session's host.
func (s Scope) onPool(ceiling skeptype.Mode) Scope {
	own := s.Caller.Config
	own.Permissions.Allow = nil
	own.Permissions.Deny = slices.Concat(own.Permissions.Deny, s.Policy.Host.Deny)
	own.Sandbox.Network = own.Sandbox.Network && !s.Policy.Host.Offline
	s.Policy, s.isOnPool = s.Policy.LimitedTo(ceiling), true
	s.Caller = Caller{Config: own, Env: os.Environ()}
	return s
}

// CheckDir fails if the session's directory has gone, or the agent's worktree if one is given.
// An agent that went on would make the folder again, empty.
func (s Scope) CheckDir(worktree string) error {
	isGone := func(dir string) bool {
		_, err := os.Stat(dir)
		return errors.Is(err, fs.ErrNotExist)
	}
	worktree = s.Session.FindWorktree(s.Home, worktree)
	switch {
	case isGone(s.Session.Dir):
		return runs.Fault(wire.FaultWorkspace, s.Session.ErrDirGone().Error())
	case worktree != "" && isGone(worktree):
		return runs.Fault(wire.FaultRequest,
			fmt.Sprintf("its worktree, %s, has been deleted: a resume makes it again from its branch", worktree))
	}
	return nil
}
