// Package doctor checks a set-up by using it.
package doctor

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/skeptype"
)

// Options says what to check beyond the defaults.
type Options struct {
	Home   string
	Binary string
	Model  string
	Notify []string // to send a test message to
	Pools  []string
	Fix    bool // add what a cluster lacks
	Trial  Trial
}

// Run reports each check as it ends, and leaves out those that depend on one that failed.
func Run(ctx context.Context, options Options, onCheck func(skeptype.Check)) {
	report := func(name, detail string, err error) bool {
		if err != nil {
			detail = err.Error()
		}
		onCheck(skeptype.Check{Name: name, OK: err == nil, Detail: detail})
		return err == nil
	}
	h, err := home.Open(options.Home)
	if !report("home", h.Dir, err) {
		return
	}
	// An engine needs a cluster to be in order, and is itself what the embedded Temporal needs.
	var state engine.State
	startEngine := func() bool {
		state, err = engine.Ensure(ctx, h, options.Binary)
		return report("engine", fmt.Sprintf("pid %d, with Temporal at %s", state.Process.PID, state.Address), err)
	}
	canRun := false
	if h.External() || startEngine() {
		temporal, err := engine.Dial(h, slog.New(slog.DiscardHandler), func() (string, error) {
			return state.Address, nil
		})
		if err != nil {
			report("temporal", "", err)
			return
		}
		defer temporal.Close()
		canRun = checkTemporal(ctx, runs.Client{Home: h, Temporal: temporal}, options, report)
	}
	if options.Fix {
		return // A job that prepares a cluster has no model.
	}
	if h.External() {
		canRun = startEngine() && canRun
	}
	settings, err := config.Load(h.Config())
	if !report("config", h.Config(), err) {
		return
	}
	confinement := "commands run in the kernel's sandbox"
	if err := (sandbox.Profile{Network: settings.Sandbox.Network}).Check(); err != nil {
		confinement = fmt.Sprintf("none, so auto asks before each command: %v", err)
	}
	report("sandbox", confinement, nil)
	if scope, err := session.ScopeOfDirectory(h, skeptype.Settings{}); err != nil {
		report("directory", "", err)
	} else {
		setUp{scope: scope, onCheck: onCheck}.check(ctx, report)
	}
	for _, target := range options.Notify {
		name, err := sendTest(ctx, session.Caller{Config: settings, Env: os.Environ()}, target)
		report("notify", "a test message went to "+string(name), err)
	}
	checkModel(ctx, h, settings, options, canRun, report)
}

func sendTest(ctx context.Context, caller session.Caller, target string) (skeptype.Channel, error) {
	names, err := caller.AddTargets([]string{target})
	if err != nil {
		return "", err
	}
	channel, err := caller.Channel(names[0])
	if err == nil {
		err = notify.Send(ctx, channel, notify.Message{
			ID: "msg_" + rand.Text(), Type: notify.Test, Time: time.Now().UTC(), Title: "a test message",
			Status: skeptype.Completed, Output: "This channel works.",
		})
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", names[0], err)
	}
	return names[0], nil
}
