package session

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const titleChars = 80

// Prepared is a checked change to a session, new or old. None of it is stored until Deliver is called.
type Prepared struct {
	// Scope is the session as the change will leave it. Its Policy is the stored one, with the new model.
	Scope Scope
	// Policy has the settings that were asked for.
	Policy wire.Policy
	IsNew  bool
	// Remote reports that the model is called by another host or by a pool, with that one's own settings.
	Remote bool

	recordChanged bool
	warnings      []string
	// isChat says that a person is watching, and so is warned of the set-up once, and not with every receipt.
	isChat        bool
	setUpWarnings func() []string
}

// Warnf notes a part of the request that will have no effect.
func (c *Prepared) Warnf(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// Receipt names the work that the change starts, with its warnings. Each about the set-up has a line of its own.
func (c *Prepared) Receipt(id skeptype.ID) skeptype.Receipt {
	lines := []string{strings.Join(c.warnings, "; ")}
	if !c.isChat {
		lines = append(lines, firstWarnings(c.setUpWarnings())...)
	}
	return skeptype.Receipt{ID: id, Warning: strings.TrimSpace(strings.Join(lines, "\n"))}
}

// Request is what a change is made from.
type Request struct {
	// ID names a new session, or anything in an old one.
	ID       skeptype.ID
	Settings skeptype.Settings
	// Title is given to a session that has none yet.
	Title string
	// Pooled says that the work goes to a pool, so this shell needs no model.
	Pooled bool
}

// PrepareOwn is Prepare for an id that must be a session's own, or unused.
func PrepareOwn(h home.Home, request Request) (*Prepared, error) {
	if kind, _ := KindOf(h, request.ID); kind != wire.KindSession {
		if err := wire.CheckName(string(request.ID)); err != nil {
			return nil, err
		}
		// Another command may be making a session under the same id, which is fine.
		record, found, err := RecordFile(h, request.ID).Read()
		if found && record.ID != request.ID {
			return nil, ErrTaken(request.ID)
		} else if err != nil {
			return nil, err
		}
	}
	return Prepare(h, request)
}

// Prepare checks a request against its session. It stores nothing, and needs no engine.
func Prepare(h home.Home, request Request) (*Prepared, error) {
	asked := request.Settings
	if err := CheckNotRemoved(h, request.ID); err != nil {
		return nil, err
	}
	caller, err := LoadCaller(h, request.ID)
	if err != nil {
		return nil, err
	}
	c := &Prepared{Scope: Scope{Home: h, Caller: caller}}
	c.Policy, err = CheckSettings(asked, &c.Scope.Caller)
	if err != nil {
		return nil, err
	}
	if err := c.findRecord(request.ID, asked.Dir); err != nil {
		return nil, err
	}
	c.Scope.Policy, _, err = PolicyFile(h, request.ID).Read()
	if err != nil {
		return nil, err
	}
	if asked.Model != c.Scope.Policy.Model && caller.Config.HasProviderOf(EnvOf(asked), asked.Model) {
		c.Scope.Caller.Env = nil // A change of provider leaves the earlier one's variables behind.
	}
	c.Scope.Policy.Model = cmp.Or(asked.Model, c.Scope.Policy.Model)
	c.warnOfUselessRules()
	if err := c.takeEnv(request); err != nil {
		return nil, err
	}
	if c.Scope.Session.Title == "" {
		c.Scope.Session.Title = text.OneLine(c.Scope.Caller.Redact(request.Title), titleChars)
		c.recordChanged = true
	}
	if asked.Chat && c.Scope.Session.IsScript {
		c.Scope.Session.IsScript, c.recordChanged = false, true
	}
	c.Scope = c.Scope.ForAgent(skeptype.TypeLead, wire.Toolset{}, "")
	c.isChat, c.setUpWarnings = asked.Chat, sync.OnceValue(c.checkSetUp)
	return c, nil
}

// checkSetUp has nothing to say of a session whose files are on another host.
func (c *Prepared) checkSetUp() []string {
	if !c.Scope.Session.isHostedBy(c.Scope.Home) {
		return nil
	}
	return c.Scope.SetUpWarnings()
}

func (c *Prepared) warnOfUselessRules() {
	if len(c.Policy.Allow) == 0 {
		return
	}
	switch cmp.Or(c.Policy.Mode, c.Scope.Policy.Mode) {
	case skeptype.ModePlan:
		c.Warnf("in permission mode plan, no rule allows a change")
	case skeptype.ModeYolo:
		c.Warnf("in permission mode yolo, allow rules have no effect: all that is not denied runs")
	}
}

// takeEnv gives the session the request's variables, and checks that they name a model if this host calls it.
func (c *Prepared) takeEnv(request Request) (err error) {
	isHosted := c.Scope.Session.isHostedBy(c.Scope.Home)
	isURL := func(target string) bool { return strings.Contains(target, "://") }
	if !isHosted && slices.ContainsFunc(request.Settings.Notify, isURL) {
		return wire.Invalidf(
			"session %s is on another host, and URLs do not travel: notify a channel of that host's config",
			wire.Root(request.ID))
	}
	c.Remote = request.Pooled || !isHosted
	if c.Remote {
		c.Scope.Caller.Env = EnvOf(request.Settings)
		return nil
	}
	c.Scope.Caller, err = c.Scope.Caller.WithEnv(EnvOf(request.Settings), c.Scope.Policy.Model)
	if err != nil {
		return err
	}
	warnings, err := c.Scope.Caller.CheckModel(c.Scope.Home, c.Scope.Policy.With(c.Policy))
	c.warnings = append(c.warnings, warnings...)
	return err
}

// findRecord reads the session's record, or makes one in the directory that is asked for.
func (c *Prepared) findRecord(id skeptype.ID, askedDir string) (err error) {
	h, record := c.Scope.Home, &c.Scope.Session
	c.IsNew = !Exists(h, wire.Root(id))
	if c.IsNew {
		*record = Record{ID: id, Created: time.Now(), Queue: h.Queue(), ListsChildren: true, IsScript: true}
		record.Dir, err = FindDir(askedDir)
		return err
	}
	*record, err = RecordFile(h, id).Require()
	if err != nil {
		return err
	}
	if record.isHostedBy(h) {
		return c.followDir(askedDir)
	}
	if askedDir != "" && askedDir != record.Dir {
		c.Warnf("the directory has no effect: session %s works in %s, on another host", wire.Root(id), record.Dir)
	}
	return nil
}

// followDir moves a session whose directory has gone to the one that is asked for. Any other must stay where it is.
func (c *Prepared) followDir(askedDir string) error {
	record := &c.Scope.Session
	own, err := os.Stat(record.Dir)
	isGone := errors.Is(err, fs.ErrNotExist)
	if isGone && askedDir == "" {
		return record.ErrDirGone()
	}
	dir, err := FindDir(cmp.Or(askedDir, record.Dir))
	if err != nil {
		return err
	}
	if isGone {
		former := append(record.FormerDirs, record.Dir)
		record.FormerDirs = slices.DeleteFunc(former, func(old string) bool { return old == dir })
		record.Dir, c.recordChanged = dir, true
		return nil
	}
	if asked, _ := os.Stat(dir); !os.SameFile(asked, own) {
		return wire.Invalidf("session %s works in %s: start a new session for %s", record.ID, record.Dir, dir)
	}
	return nil
}

// Preview reports on the session as a new one would be after the change.
func (c *Prepared) Preview() skeptype.Session {
	endpoint, _ := c.Scope.Caller.Endpoint(c.Scope.Policy.Model) // Prepare has checked it, unless it is remote.
	return skeptype.Session{
		SessionID: c.Scope.Session.ID, Status: skeptype.Idle, Cwd: c.Scope.Session.Dir,
		Model: endpoint.Name(), ContextWindow: Catalogue(c.Scope.Home).Complete(endpoint).Window,
		SwarmMode:  skeptype.SwarmOff,
		Permission: cmp.Or(c.Policy.Mode, c.Scope.Caller.Config.Permissions.Mode),
	}
}
