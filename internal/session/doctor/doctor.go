// Package doctor checks a set-up by using it.
package doctor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Options says what to check beyond the defaults.
type Options struct {
	Model  string
	Notify []string // to send a test message to
	Pools  []string
	Fix    bool // add what a cluster lacks
}

// Run reports each check as it ends, and leaves out those that depend on one that failed.
func Run(ctx context.Context, binary string, options Options, report func(Check)) {
	passes := func(name, detail string, err error) bool {
		if err != nil {
			detail = err.Error()
		}
		report(Check{Name: name, OK: err == nil, Detail: detail})
		return err == nil
	}
	h, err := home.Open("")
	if !passes("home", h.Dir, err) {
		return
	}
	// An engine needs a cluster to be in order, and is itself what the embedded Temporal needs.
	var state engine.State
	startEngine := func() bool {
		state, err = engine.Ensure(ctx, h, binary)
		return passes("engine", fmt.Sprintf("pid %d, with Temporal at %s", state.Process.PID, state.Address), err)
	}
	if h.External() || startEngine() {
		temporal, err := engine.Dial(h, slog.New(slog.DiscardHandler), func() (string, error) { return state.Address, nil })
		if err != nil {
			passes("temporal", "", err)
			return
		}
		defer temporal.Close()
		checkTemporal(ctx, runs.Ledger{Home: h, Temporal: temporal}, options, passes)
	}
	if options.Fix {
		return // a job that prepares a cluster has no model
	}
	if h.External() {
		startEngine()
	}
	settings, err := config.Load(h.Config())
	if !passes("config", h.Config(), err) {
		return
	}
	boxed := "commands run in the kernel's sandbox"
	if err := (sandbox.Profile{Network: settings.Sandbox.Network}).Check(); err != nil {
		boxed = fmt.Sprintf("none, so auto asks before each command: %v", err)
	}
	passes("sandbox", boxed, nil)
	checkExtensions(ctx, h, caller.Caller{Config: settings, Env: os.Environ()}, passes)
	for _, target := range options.Notify {
		name, err := sendTest(ctx, caller.Caller{Config: settings, Env: os.Environ()}, target)
		passes("notify", "a test message went to "+string(name), err)
	}
	endpoint, err := settings.Endpoint(os.Environ(), options.Model)
	if !passes("model", endpoint.Name()+" at "+endpoint.Address(), err) {
		return
	}
	began := time.Now()
	err = RoundTrip(ctx, endpoint)
	passes("tools", fmt.Sprintf("the model called a tool and answered its result, in %v", time.Since(began).Round(time.Millisecond)), err)
}

func sendTest(ctx context.Context, by caller.Caller, target string) (wire.Channel, error) {
	names, err := by.Adopt([]string{target})
	if err != nil {
		return "", err
	}
	channel, err := by.Channel(names[0])
	if err == nil {
		err = channel.Send(ctx, notify.Message{
			ID: "msg_" + rand.Text(), Type: notify.Test, Time: time.Now().UTC(), Title: "a test message", Status: wire.Completed, Output: "This channel works.",
		})
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", names[0], err)
	}
	return names[0], nil
}

// RoundTrip has a model call a tool, and answer its result.
func RoundTrip(ctx context.Context, endpoint chat.Endpoint) error {
	var models chat.Client
	request := chat.Request{
		System:  "You are checking a connection. Do exactly as you are asked.",
		History: []chat.Exchange{{User: `Call the tool get_code with the name "doctor", then reply with the code that it returns.`}},
		Tools: []chat.Tool{{
			Name: "get_code", Description: "Look up a code by its name.",
			Parameters: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`),
		}},
	}
	reply, err := models.Complete(ctx, endpoint, request, chat.Observer{})
	if err != nil {
		return fmt.Errorf("%w. Check the address, the model's name and the key", err)
	}
	if len(reply.Calls) == 0 {
		return fmt.Errorf("the model called no tool, and said %q: choose one that supports tool calls", text.OneLine(reply.Text, 100))
	}
	code, results := strings.ToLower(rand.Text()[:6]), map[int]string{}
	for position := range reply.Calls {
		results[position] = code
	}
	request.History = append(request.History, chat.Exchange{Reply: &reply, Results: results})
	if _, err := models.Complete(ctx, endpoint, request, chat.Observer{}); err != nil {
		return fmt.Errorf("the model called a tool, and then failed on its result: %w", err)
	}
	return nil
}
