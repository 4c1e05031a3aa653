// Package demo shows a swarm surviving kill -9, and a failed agent being resumed, with no key: all is real but the model.
package demo

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/wire"
)

const (
	maxFiles   = 12
	maxScanned = 2000
	agentSteps = 3
)

// Demo is the stand-in model, which also kills the engine and keeps count.
type Demo struct {
	home   home.Home
	files  []string
	model  *standin.Model
	onKill func(pid int)

	mu       sync.Mutex
	answered map[step]bool // has every call that arrived
	count    Count
}

type step struct {
	prompt string
	number int
}

// Count is what the stand-in saw.
type Count struct {
	Calls            int `json:"model_calls"`
	Kills            int `json:"engine_kills"`
	RepeatedInFlight int `json:"repeated_in_flight"`
	RepeatedAnswered int `json:"repeated_answered"` // the stand-in had sent its reply
}

// Start picks files from dir, and serves the stand-in for the engine of h.
func Start(ctx context.Context, h home.Home, dir string, onKill func(pid int)) (*Demo, error) {
	d := &Demo{home: h, files: sample(ctx, dir), onKill: onKill, answered: map[step]bool{}}
	if len(d.files) < 2 {
		return nil, wire.Invalidf(
			"%s has fewer than two files to survey: run the demo in a project, or name one with -C", dir)
	}
	d.model = standin.Start(rand.Text(), d.answer)
	return d, nil
}

// sample spreads its picks over the tree.
func sample(ctx context.Context, dir string) (picked []string) {
	var all []string
	for entry := range walk.Tree(ctx, dir, 0) {
		if entry.Type().IsRegular() {
			all = append(all, entry.Path)
			if len(all) == maxScanned {
				break
			}
		}
	}
	for i := range min(len(all), maxFiles) {
		picked = append(picked, all[i*len(all)/min(len(all), maxFiles)])
	}
	return picked
}

// Prompt is the work to send. It can only read.
func (d *Demo) Prompt(dir string, env []string) client.Prompt {
	return client.Prompt{
		Text: task, Swarm: true, Settings: client.Settings{Dir: dir, Permission: client.ModePlan,
			Env: slices.Concat(env, d.model.Env())},
	}
}

// Close stops the stand-in, and says what it counted.
func (d *Demo) Close() Count {
	d.model.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.count
}

func (d *Demo) answer(request *standin.Request) standin.Reply {
	call := step{prompt: request.Prompt(), number: request.Step()}
	d.arrive(call)
	select {
	case <-time.After(latency):
	case <-request.Done():
		return standin.Reply{}
	}
	d.mu.Lock()
	d.answered[call] = request.Err() == nil
	d.mu.Unlock()
	if request.IsLead() {
		return lead(request, d.files)
	}
	return surveyor(request, d.files[len(d.files)-1])
}

func (d *Demo) arrive(call step) {
	d.mu.Lock()
	defer d.mu.Unlock()
	answered, repeated := d.answered[call]
	if answered {
		d.count.RepeatedAnswered++
	} else if repeated {
		d.count.RepeatedInFlight++
	}
	d.answered[call] = answered
	d.count.Calls++
	if d.count.Calls == 2+len(d.files)*agentSteps/2 {
		// Half a reply's time later, the calls around this one are in flight too.
		time.AfterFunc(latency/2, d.kill)
	}
}

func (d *Demo) kill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if state, running := engine.Find(d.home); running {
		state.Process.Signal(syscall.SIGKILL)
		d.count.Kills++
		d.onKill(state.Process.PID)
	}
}
