package client

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/internal/workspace/worktree"
)

// Settings applies to a session, and to all that it starts. A zero field keeps what the session
// has, and for a new session means the default.
type Settings struct {
	// Dir is the working directory, by default this program's. It changes later only if the session's own has gone.
	Dir string
	// Model is "provider/model", or a bare name. The default comes from the environment and config.toml.
	Model string
	// Permission is by default that of config.toml, or else manual.
	Permission Mode
	// SwarmMode is SwarmManual, to favour swarms from now on, or SwarmOff.
	SwarmMode SwarmMode
	// Allow adds rules, such as "bash(go test *)", to those of config.toml.
	Allow []string
	// Unattended refuses the calls that need a person, which would otherwise wait for [Client.Approve].
	// It lasts until the session is idle.
	Unattended bool
	// BudgetTokens bounds all the tokens of the session, and AgentBudgetTokens those of each agent. At either, work stops resumably.
	BudgetTokens, AgentBudgetTokens int
	// MaxWait is how long to wait for an endpoint that is down, by default 24 hours.
	MaxWait time.Duration
	// Notify has the result sent to each of these URLs, or channels of config.toml. It lasts until the session is idle.
	Notify []string
	// Env is the environment of commands, and names the model and its key. Nil means this program's.
	Env []string
}

// visit is a checked change to a session, none of which is stored yet.
type visit struct {
	session  store.Session
	isNew    bool
	changed  bool // the session has been given its title, or another directory
	afar     bool // the model is called by another host, or by a pool
	caller   caller.Caller
	model    string
	settings wire.Settings
	warnings []string
}

func (v *visit) warn(format string, args ...any) {
	v.warnings = append(v.warnings, fmt.Sprintf(format, args...))
}

func (v visit) receipt(id ID) Receipt {
	return Receipt{ID: id, Warning: strings.Join(v.warnings, "; ")}
}

// check gives the change that the settings make, and has the caller keep their URLs.
func (s Settings) check(by *caller.Caller) (change wire.Settings, err error) {
	if s.Permission != "" {
		if err := wire.CheckMode(s.Permission); err != nil {
			return change, err
		}
	}
	if s.MaxWait < 0 {
		return change, wire.Invalidf("the longest wait cannot be negative")
	}
	if s.SwarmMode != "" && s.SwarmMode != SwarmManual && s.SwarmMode != SwarmOff {
		return change, wire.Invalidf("unknown swarm mode %q: use manual or off", s.SwarmMode)
	}
	change = wire.Settings{Swarm: s.SwarmMode, Mode: s.Permission, Model: s.Model, MaxWait: s.MaxWait}
	change.Budget = (wire.Budget{Session: s.BudgetTokens, Agent: s.AgentBudgetTokens})
	if min(s.BudgetTokens, s.AgentBudgetTokens) < 0 {
		return change, wire.Invalidf("a budget cannot be negative")
	}
	for _, written := range s.Allow {
		change.Allow = append(change.Allow, rule.Rule(written))
	}
	if err := rule.Check(change.Allow...); err != nil {
		return change, wire.Invalidf("%w", err)
	}
	change.Attendance = wire.Attended
	if s.Unattended {
		change.Attendance = wire.Unattended
	}
	change.Notify, err = by.Adopt(s.Notify)
	return change, err
}

func (s Settings) env() []string {
	if s.Env == nil {
		return os.Environ()
	}
	return s.Env
}

// prepare checks settings against the session that id belongs to, or a new one with that id.
func (c *Client) prepare(id ID, title string, settings Settings, pooled bool) (v visit, err error) {
	if err := c.stored().CheckWhole(id); err != nil {
		return v, err
	}
	v.caller, err = caller.Load(c.home, id)
	if err != nil {
		return v, err
	}
	v.settings, err = settings.check(&v.caller)
	if err != nil {
		return v, err
	}
	if err := c.findSession(&v, id, settings.Dir); err != nil {
		return v, err
	}
	policy, _, err := store.Of(c.home, id).Policy().Read()
	if err != nil {
		return v, err
	}
	if mode := cmp.Or(settings.Permission, policy.Mode); len(settings.Allow) > 0 && mode == ModePlan {
		v.warn("in permission mode plan, no rule allows a change")
	} else if len(settings.Allow) > 0 && mode == ModeYolo {
		v.warn("in permission mode yolo, allow rules have no effect: all that is not denied runs")
	}
	v.model = cmp.Or(settings.Model, policy.Model)
	v.afar = pooled || !c.hosts(v.session)
	if v.afar {
		v.caller.Env = settings.env()
	} else {
		v.caller, err = v.caller.In(settings.env(), v.model)
	}
	if !c.hosts(v.session) && slices.ContainsFunc(settings.Notify, func(target string) bool { return strings.Contains(target, "://") }) {
		return v, wire.Invalidf("session %s is on another host, and URLs do not travel: notify a channel of that host's config", wire.Root(id))
	}
	v.changed = v.changed || v.session.Title == ""
	v.session.Title = cmp.Or(v.session.Title, text.OneLine(v.caller.Redact(title), 80))
	return v, err
}

// hosts reports whether a session's directory is on this machine.
func (c *Client) hosts(session store.Session) bool {
	return cmp.Or(session.Queue, wire.TaskQueue) == c.home.Queue()
}

// findSession reads the visit's session, or makes it. One whose directory has gone follows it to the one that is asked for.
func (c *Client) findSession(v *visit, id ID, asked string) (err error) {
	v.isNew = !c.exists(wire.Root(id))
	if v.isNew {
		v.session = store.Session{ID: id, Created: time.Now(), Queue: c.home.Queue()}
		v.session.Dir, _, err = folder(asked)
		return err
	}
	v.session, err = store.Of(c.home, id).Session().Require()
	if err != nil {
		return err
	}
	if !c.hosts(v.session) {
		if asked != "" && asked != v.session.Dir {
			v.warn("the directory has no effect: session %s works in %s, on another host", wire.Root(id), v.session.Dir)
		}
		return nil
	}
	own, ownErr := os.Stat(v.session.Dir)
	gone := errors.Is(ownErr, fs.ErrNotExist)
	if gone && asked == "" {
		return wire.Invalidf("%s", v.session.Gone())
	}
	dir, info, err := folder(cmp.Or(asked, v.session.Dir))
	switch {
	case err != nil:
		return err
	case gone:
		former := slices.DeleteFunc(append(v.session.FormerDirs, v.session.Dir), func(old string) bool { return old == dir })
		v.session.Dir, v.session.FormerDirs, v.changed = dir, former, true
	case !os.SameFile(info, own):
		return wire.Invalidf("session %s works in %s: start a new session for %s", v.session.ID, v.session.Dir, dir)
	}
	return nil
}

func folder(path string) (string, os.FileInfo, error) {
	dir, err := filepath.Abs(path)
	if err != nil {
		return "", nil, err
	}
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return "", nil, wire.Invalidf("cannot work in %s: there is no such folder", dir)
	}
	return dir, info, nil
}

func (v visit) planner(l runs.Ledger) *subagent.Planner {
	git := func() worktree.Git { return worktree.Git{Env: v.caller.CommandEnv()} }
	return &subagent.Planner{Ledger: l, Caller: v.caller, Session: v.session, Model: v.model, Remote: v.afar, Git: git}
}

func newMessageID() MessageID { return MessageID(rand.Text()[:16]) }
