package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/model/retry"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
)

// scope is a session's settings as they are now.
type scope struct {
	home    home.Home
	session store.Session
	written wire.Policy // as the session has it
	policy  wire.Policy // on this worker
	caller  caller.Caller
}

// scope reads the settings. If config.toml has been broken since the work began, the error is
// retried, and the work waits for the repair.
func (a *activities) scope(id wire.ID) (scope, error) {
	s, faulty, err := a.readScope(id)
	if err == nil && errors.Is(faulty, wire.ErrInvalid) {
		a.showWait(id, "a repair of "+faulty.Error(), wire.WaitConfig)
		return s, expected(faulty)
	}
	return s, cmp.Or(err, faulty)
}

// workScope is for what starts something new, in dir or else in the session's directory.
func (a *activities) workScope(ctx context.Context, id wire.ID, turn wire.TurnID, dir string) (scope, error) {
	if err := a.checkStop(ctx, id, turn); err != nil {
		return scope{}, err
	}
	s, err := a.scope(id)
	if err != nil {
		return s, err
	}
	return s, s.checkWorkspace(dir)
}

// cleanupScope is for what must be done whatever state the settings are in. Defaults stand in for those that cannot be read.
func (a *activities) cleanupScope(id wire.ID) (scope, error) {
	s, _, err := a.readScope(id)
	return s, err
}

// readScope tells the faults that leave a scope usable from an error that does not.
func (a *activities) readScope(id wire.ID) (s scope, faulty, err error) {
	s.home = a.ledger.Home
	s.session, err = a.ledger.Store(id).Session().Require()
	if err != nil {
		return s, nil, err
	}
	s.caller, faulty = caller.Load(a.ledger.Home, id)
	policy, found, policyErr := a.ledger.Store(id).Policy().Read()
	if !found {
		policy = wire.Policy{Mode: s.caller.Config.Permissions.Mode, Swarm: wire.SwarmOff, MaxWait: retry.DefaultMaxWait}
	}
	if faulty != nil && !found || policyErr != nil {
		policy.Mode = wire.ModeManual
	}
	s.written, s.policy = policy, policy
	if a.on.Pool != "" {
		own := s.caller.Config
		own.Permissions.Allow, own.Permissions.Deny = nil, slices.Concat(own.Permissions.Deny, s.policy.Host.Deny)
		own.Sandbox.Network = own.Sandbox.Network && !s.policy.Host.Offline
		s.policy, s.caller = s.policy.LimitedTo(a.on.Ceiling), caller.Caller{Config: own, Env: os.Environ()}
	}
	return s, cmp.Or(policyErr, faulty), nil
}

// dir is the working directory of an agent that was given one, or else the session's.
func (s scope) dir(own string) string {
	return cmp.Or(s.home.Relocate(s.session.ID, own), s.session.Dir)
}

// setting is for an agent of a type, that works in dir or else in the session's directory.
func (s scope) setting(agent wire.AgentType, dir string) tools.Setting {
	s.session.Dir = s.dir(dir)
	types := sync.OnceValue(func() agenttype.Catalog { return agenttype.Load(s.home, s.session.Dir) })
	return tools.Setting{Type: agent, Session: s.session, Policy: s.policy, Caller: s.caller, Types: types}
}

// checkWorkspace keeps an agent from working on, and from making a new folder, where its own has gone.
func (s scope) checkWorkspace(own string) error {
	isGone := func(dir string) bool {
		_, err := os.Stat(dir)
		return errors.Is(err, fs.ErrNotExist)
	}
	switch {
	case isGone(s.session.Dir):
		return fault(wire.FaultWorkspace, s.session.Gone())
	case own != "" && isGone(s.dir(own)):
		return fault(wire.FaultRequest, fmt.Sprintf("its worktree, %s, has been deleted: a resume makes it again from its branch", s.dir(own)))
	}
	return nil
}
