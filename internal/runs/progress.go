package runs

import (
	"slices"
	"time"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Progress is what a running workflow is doing or waiting for, as "skep status" shows it.
type Progress struct {
	Usage   wire.Usage         `json:"usage,omitzero"`
	Action  string             `json:"action,omitempty"`
	Waiting string             `json:"waiting,omitempty"` // follows the words "waiting for"
	Cause   skeptype.WaitCause `json:"cause,omitempty"`
	Call    string             `json:"call,omitempty"` // the tool call that waits for an approval
	Since   time.Time          `json:"since"`
}

// ProgressFile is written at each model call, and whenever a wait begins or ends.
func ProgressFile(h home.Home, id skeptype.ID) store.BestEffort[Progress] {
	return store.BestEffortAt[Progress](store.Work(h, id).At("progress.json"))
}

// Wait is zero unless the workflow is waiting.
func (p Progress) Wait() skeptype.Wait {
	if p.Waiting == "" {
		return skeptype.Wait{}
	}
	return skeptype.Wait{Cause: p.Cause, Text: p.Waiting, Call: p.Call, Since: p.Since}
}

// IsHeldUp reports whether the workflow waits for something other than its own tasks.
func (p Progress) IsHeldUp() bool { return p.Waiting != "" && p.Cause != skeptype.WaitTasks }

// ShowWait tells viewers what the run is waiting for. A wait that is already shown keeps its time.
func (r Run) ShowWait(wait skeptype.Wait) {
	file := ProgressFile(r.Home, r.ID)
	if progress, _ := file.Read(); progress.Waiting != wait.Text {
		progress.Waiting = wait.Text
		progress.Cause = wait.Cause
		progress.Call = wait.Call
		progress.Since = time.Now()
		file.Write(progress)
	}
	r.Publish(skeptype.Event{Type: skeptype.EventWaiting, Text: wait.Text, WaitCause: wait.Cause})
}

// ShowAction tells viewers what the run is doing now.
func (r Run) ShowAction(action string) {
	file := ProgressFile(r.Home, r.ID)
	progress, _ := file.Read()
	progress.Action = action
	if progress.Waiting == "" {
		progress.Since = time.Now()
	}
	file.Write(progress)
}

// ShowError tells viewers of an error that is being retried.
func (r Run) ShowError(err error) {
	r.ShowWait(skeptype.Wait{
		Cause: skeptype.WaitError, Text: "another try, after this error: " + text.OneLine(err.Error(), 500),
	})
}

// EndWait stops showing a wait that has one of the causes. With no causes, it stops showing any wait.
func (r Run) EndWait(causes ...skeptype.WaitCause) {
	file := ProgressFile(r.Home, r.ID)
	progress, _ := file.Read()
	if progress.Waiting != "" && (len(causes) == 0 || slices.Contains(causes, progress.Cause)) {
		file.Write(Progress{Usage: progress.Usage, Action: progress.Action, Since: time.Now()})
	}
}
