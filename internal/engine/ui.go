package engine

import (
	"context"
	"errors"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
)

// UI is where an engine serves the Temporal UI. It does so once any engine of the home has been asked.
type UI struct {
	Process proc.Process `json:"process"`
	Origin  string       `json:"origin"`
	Token   string       `json:"token"`
	Error   string       `json:"error,omitempty"`
}

func uiFile(h home.Home) string        { return h.Engine("ui.json") }
func uiRequestFile(h home.Home) string { return h.Engine("ui.wanted") }

// LastUI is where the UI was last served. It is zero if it never was.
func LastUI(h home.Home) UI {
	served, _, _ := disk.ReadJSON[UI](uiFile(h)) // Without it, there is a new link.
	return served
}

// UILink asks the running engine for the UI, and returns the link to a page of it.
func UILink(ctx context.Context, h home.Home, page string) (string, error) {
	var served UI
	err := proc.Poll(ctx, func() (bool, error) {
		state, running := Find(h)
		served = LastUI(h)
		if !running {
			return false, context.DeadlineExceeded // This error makes the client start another engine.
		}
		if served.Process == state.Process || disk.Exists(uiRequestFile(h)) {
			return served.Process == state.Process, nil
		}
		return false, disk.Write(uiRequestFile(h), nil)
	})
	if err == nil && served.Error != "" {
		err = errors.New("serving the UI: " + served.Error)
	}
	return served.Origin + page + "?token=" + served.Token, err
}

// ServeUIIfWanted calls serve, and tells clients of the result, if one has asked or an earlier engine has served it.
func (l *Lock) ServeUIIfWanted(serve func() UI) error {
	if !disk.Exists(uiRequestFile(l.home)) && (l.hasServedUI || !disk.Exists(uiFile(l.home))) {
		return nil
	}
	l.hasServedUI = true
	served := serve()
	served.Process = proc.Self()
	return errors.Join(disk.WriteJSON(uiFile(l.home), served), disk.Remove(uiRequestFile(l.home)))
}
