package activities

import (
	"slices"
	"time"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *activities) showWait(id wire.ID, what string, cause wire.WaitCause) {
	hint := a.ledger.Store(id).Progress(id)
	progress, _ := hint.Read()
	if progress.Waiting != what {
		hint.Write(store.Progress{Usage: progress.Usage, Action: progress.Action, Waiting: what, Cause: cause, Since: time.Now()})
	}
	a.publish(skeptype.Event{Type: skeptype.EventWaiting, ID: id, Text: what})
}

// endWait stops showing a wait that has one of the causes, or with none any wait.
func (a *activities) endWait(id wire.ID, causes ...wire.WaitCause) {
	hint := a.ledger.Store(id).Progress(id)
	if progress, _ := hint.Read(); progress.Waiting != "" && (len(causes) == 0 || slices.Contains(causes, progress.Cause)) {
		hint.Write(store.Progress{Usage: progress.Usage, Action: progress.Action, Since: time.Now()})
	}
}

func (a *activities) showError(id wire.ID, err error) {
	a.showWait(id, "another try, after this error: "+text.OneLine(err.Error(), 500), wire.WaitError)
}
