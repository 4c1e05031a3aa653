package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
)

// workOptions is the flags of the commands that start work.
type workOptions struct {
	client.Settings
	detach    bool
	ephemeral bool
	events    bool
}

func addSettingsFlags(command *cobra.Command, o *client.Settings) {
	command.Flags().StringVarP(&o.Dir, "directory", "C", "", "work in `DIR`")
	addSessionFlags(command, o)
}

// addSessionFlags adds all the settings but the directory.
func addSessionFlags(command *cobra.Command, o *client.Settings) {
	flags := command.Flags()
	flags.StringVar(&o.Model, "model", "", "the model, as provider/`NAME` or a bare name")
	flags.StringVar((*string)(&o.Permission), "permission", "",
		"the session's permission `MODE` from now on: plan, manual, auto or yolo")
	flags.StringArrayVar(&o.Allow, "allow", nil, "allow the calls that match a `RULE`, such as 'bash(go test *)'; may be repeated")
	flags.Var((*countFlag)(&o.BudgetTokens), "budget-tokens",
		"stop, resumably, once the session and its agents have used `N` tokens")
	flags.Var((*countFlag)(&o.AgentBudgetTokens), "agent-budget-tokens", "stop each agent once it has used `N` tokens")
	flags.Var((*amountFlag)(&o.Budget), "budget", "stop, resumably, once the session has spent this `AMOUNT` of money")
	flags.Var((*amountFlag)(&o.AgentBudget), "agent-budget", "stop each agent once it has spent this `AMOUNT` of money")
	flags.StringVar((*string)(&o.Effort), "effort", "",
		"the `LEVEL` of reasoning: none, minimal, low, medium, high, xhigh, max or default")
	flags.VarPF((*flexFlag)(&o.Tier), "flex", "",
		"use the provider's half-price tier, whose calls may wait; --flex=false ends that").NoOptDefVal = "true"
	flags.Var((*durationFlag)(&o.MaxWait), "max-wait", "how long to wait for an endpoint that is down (default 24h)")
	flags.StringArrayVar(&o.Notify, "notify", nil,
		"send the result to a `URL`, or a channel of config.toml; may be repeated")
}

func (o *workOptions) addFlags(command *cobra.Command, ephemeral bool) {
	addSettingsFlags(command, &o.Settings)
	flags := command.Flags()
	flags.BoolVar(&o.detach, "detach", false, "print the work's id and return, while the work goes on")
	flags.BoolVar(&o.events, "events", false, "print JSON Lines as things happen")
	command.MarkFlagsMutuallyExclusive("detach", "events")
	if ephemeral {
		flags.BoolVar(&o.ephemeral, "ephemeral", false, "use a scratch home, so that nothing outlives the command")
		command.MarkFlagsMutuallyExclusive("detach", "ephemeral")
	}
}

// settings makes a session unattended if there is no terminal to ask on, unless --detach says that someone will come.
func (a *app) settings(options workOptions) client.Settings {
	options.Unattended = !options.detach && a.keyboard() == nil
	return options.Settings
}

type starter func(context.Context, *client.Client) (client.Receipt, error)

// work starts something under an id that is known beforehand, and follows it to its end.
func (a *app) work(ctx context.Context, options workOptions, id client.ID, start starter) error {
	if !options.ephemeral {
		return a.workIn(ctx, "", options, id, start)
	}
	return inScratchHome(ctx, func(ctx context.Context, scratch home.Home) error {
		if err := copyConfig(scratch); err != nil {
			return err
		}
		return a.workIn(ctx, scratch.Dir, options, id, start)
	})
}

func (a *app) workIn(ctx context.Context, dir string, options workOptions, id client.ID, start starter) error {
	c, err := newClient(dir)
	if err != nil {
		return err
	}
	defer c.Close()
	c = c.WithMostAgents(client.ViewedAgents)
	for _, broken := range c.CheckAgentTypes(options.Dir) {
		a.notef("Warning: %v", broken)
	}
	start = a.withWarning(start)
	if options.detach {
		receipt, err := start(ctx, c)
		if err != nil {
			return err
		}
		if session, _ := c.Session(ctx, receipt.ID); session.Permission == client.ModeManual {
			a.notef(`Warning: in permission mode manual, a call that changes a file or runs a command waits until ` +
				`you answer it: see "skep approvals".`)
		}
		return a.printID(ctx, c, receipt.ID)
	}
	return a.follow(ctx, c, options, id, start)
}

// withWarning has a starter print which part of its request had no effect.
func (a *app) withWarning(start starter) starter {
	return func(ctx context.Context, c *client.Client) (client.Receipt, error) {
		receipt, err := start(ctx, c)
		if err == nil {
			for warning := range strings.Lines(receipt.Warning) {
				a.notef("Warning: %s.", strings.TrimSpace(warning))
			}
		}
		return receipt, err
	}
}

// printID prints an id, or with --json the state of what it names.
func (a *app) printID(ctx context.Context, c *client.Client, id client.ID) error {
	if !a.json {
		a.printf("%s", id)
		return nil
	}
	found, err := c.WithMostAgents(client.ViewedAgents).Status(ctx, id)
	if err != nil {
		return err
	}
	return a.printReport(ctx, c, found)
}

// follow shows work as it goes, and then its result. Ctrl-C stops the work.
func (a *app) follow(ctx context.Context, c *client.Client, options workOptions, id client.ID, start starter) error {
	view := newProgress(a.console, id, a.outTerm && a.errTerm && !a.json)
	keyboard := a.keyboard()
	view.asks = keyboard != nil
	stopFollowing := a.subscribe(ctx, c, id, view, options, keyboard)
	receipt, err := start(ctx, c)
	var ended client.Report
	if err == nil {
		ended, err = c.Wait(ctx, receipt)
	}
	stopFollowing()
	view.finish()
	if ctx.Err() != nil {
		return a.interrupt(context.WithoutCancel(ctx), c, options, id)
	}
	if err != nil {
		return err
	}
	if len(options.Notify) > 0 {
		defer a.awaitDelivery(ctx, c, id, options)
	}
	if ended.Turn != nil {
		defer a.nameServices(ctx, c, id, options)
	}
	return a.printEnd(ctx, c, ended, options, view.streamed())
}

// nameServices tells of those that a turn leaves running.
func (a *app) nameServices(ctx context.Context, c *client.Client, id client.ID, options workOptions) {
	tasks, _ := c.Tasks(ctx, id) // The turn's result stands without them.
	for _, task := range tasks {
		switch {
		case !task.Service || task.Status.Ended():
		case options.ephemeral:
			a.notef("Service %s (%s) ends now, with the scratch home.", task.TaskID, task.Name)
		default:
			a.notef("Service %s (%s) is still running. To end it: skep task stop %[1]s", task.TaskID, task.Name)
		}
	}
}

// subscribe shows the news as it comes, and puts approvals to the person if there is a keyboard.
func (a *app) subscribe(
	ctx context.Context, c *client.Client, id client.ID, view *progress, options workOptions, keyboard *os.File,
) (stop func()) {
	show := view.show
	if options.events {
		show = func(event client.Event) {
			event.Seq = 0 // The numbers would have gaps, since the events about approvals are not printed.
			_ = printJSONLine(a.console, event)
		}
	}
	if keyboard == nil {
		return c.Subscribe(id, show).Close
	}
	return startAsker(ctx, c, id, view, keyboard, show).stop
}

// awaitDelivery says what has not arrived after a first try. With no engine left to try again, it waits longer.
func (a *app) awaitDelivery(ctx context.Context, c *client.Client, id client.ID, options workOptions) {
	ctx, cancel := context.WithTimeout(ctx, 40*time.Second)
	defer cancel()
	var sent []client.Notification
	_ = proc.Poll(ctx, func() (done bool, err error) {
		sent, err = c.Notifications(ctx, id)
		return !slices.ContainsFunc(sent, func(n client.Notification) bool {
			return n.Status == client.Pending && (n.Error == "" || options.ephemeral)
		}), err
	})
	a.warnOfUndelivered(sent[max(len(sent)-len(options.Notify), 0):])
}

func (a *app) interrupt(ctx context.Context, c *client.Client, options workOptions, id client.ID) error {
	if options.ephemeral {
		return exitInterrupted
	}
	if err := c.Stop(ctx, id); err != nil {
		if !errors.Is(err, wire.ErrInvalid) {
			a.notef("skep: could not stop %s: %v", id, err)
		}
		return exitInterrupted
	}
	if a.json || options.events {
		if ended, err := c.Wait(ctx, client.Receipt{ID: id}); err == nil {
			_ = a.printEnd(ctx, c, ended, options, "")
			return exitInterrupted
		}
	}
	a.notef("\nStopped. To go on: skep resume %s", id)
	return exitInterrupted
}

// inScratchHome calls use with a new home, and discards that with all its processes however the command ends.
func inScratchHome(ctx context.Context, use func(context.Context, home.Home) error) error {
	endings := []os.Signal{syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Listening for it would undo nohup.
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, endings...)
	defer stop()
	_ = os.Unsetenv(home.VarTemporal) // On a cluster, the work would outlive the command.
	scratch, err := engine.Scratch()
	if err != nil {
		return err
	}
	err = use(ctx, scratch)
	return errors.Join(err, engine.Discard(context.WithoutCancel(ctx), scratch))
}

func copyConfig(to home.Home) error {
	own, err := home.Locate("")
	if err != nil {
		return nil //nolint:nilerr // with no home of one's own, there is no config to copy
	}
	for _, path := range []string{own.Config(), config.SavedFile(own.Config())} {
		if settings, readErr := os.ReadFile(path); !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr, disk.Write(filepath.Join(to.Dir, filepath.Base(path)), settings))
		}
	}
	// A refreshed catalogue has prices that a budget may need. The rest is the person's own set-up.
	shared := []string{own.Models(), own.Agents(), own.Trust(), own.Logins(), own.Hooks()}
	for _, path := range slices.Concat(shared, own.Instructions()) {
		if disk.Exists(path) {
			err = errors.Join(err, os.Symlink(path, filepath.Join(to.Dir, filepath.Base(path))))
		}
	}
	return err
}
