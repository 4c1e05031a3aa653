package step

import (
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/skeptype"
)

// show replaces the conversation's progress. Its usage is that of this step, and is added to the earlier ones.
func (a *attempt) show(progress runs.Progress) {
	progress.Usage = progress.Usage.Plus(a.request.Checkpoint.Usage)
	runs.ProgressFile(a.run.Home, a.run.ID).Write(progress)
}

func (a *attempt) showAction(action string) {
	a.lastNoted = time.Now()
	a.show(runs.Progress{Action: action, Since: a.lastNoted})
}

func (a *attempt) showWait(what string, cause skeptype.WaitCause, since time.Time) {
	a.show(runs.Progress{Waiting: what, Cause: cause, Since: since})
	a.run.Publish(skeptype.Event{Type: skeptype.EventWaiting, Text: what, WaitCause: cause})
}

// stream passes a piece of the reply on to viewers, and now and then shows that the agent is alive.
func (a *attempt) stream(delta model.Delta) {
	if time.Since(a.lastNoted) > 10*time.Second {
		a.showAction("thinking")
	}
	if delta.Reasoning != "" {
		a.publishIfLead(skeptype.Event{Type: skeptype.EventReasoning, Text: delta.Reasoning})
	}
	if delta.Text != "" {
		a.publishIfLead(skeptype.Event{Type: skeptype.EventText, Text: delta.Text})
	}
}

// publishIfLead leaves subagents' streams out, since nobody could read a hundred at once.
func (a *attempt) publishIfLead(event skeptype.Event) {
	if a.request.Type == skeptype.TypeLead {
		a.run.Publish(event)
	}
}

// warned has the warnings that each session has had lately, so that a swarm gives each only once.
var warned, _ = lru.New[string, struct{}](1000)

// warnOnce tells a person again in each turn of their own, since they may have given it a new image.
func (a *attempt) warnOnce(warning string) {
	key := fmt.Sprint(a.run.Home.Dir, a.scope.Session.ID, a.scope.Session.Created.UnixNano(), warning)
	if a.request.Type == skeptype.TypeLead {
		key += string(a.turn())
	}
	if known, _ := warned.ContainsOrAdd(key, struct{}{}); !known {
		a.run.Publish(skeptype.Event{Type: skeptype.EventWarning, Text: warning})
	}
}
