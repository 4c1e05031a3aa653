package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
)

// Only the engine may write to its databases, so a client asks it by leaving a file, in which the engine answers.
type shrinkRequest struct {
	Done  bool   `json:"done"`
	Error string `json:"error,omitempty"`
}

func shrinkFolder(h home.Home) string { return h.Engine("shrink") }

// Shrink has the running engine give the room that its databases no longer need back to the disk, and waits for that.
func Shrink(ctx context.Context, h home.Home) error {
	var request shrinkRequest
	path := filepath.Join(shrinkFolder(h), rand.Text())
	if err := disk.WriteJSONUnsynced(path, request); err != nil {
		return err
	}
	defer func() { _ = disk.Remove(path) }()
	err := proc.Poll(ctx, func() (_ bool, err error) {
		if _, running := Find(h); !running {
			return false, context.DeadlineExceeded // This error makes the client start another engine.
		}
		request, _, err = disk.ReadJSON[shrinkRequest](path)
		return request.Done, err
	})
	if err == nil && request.Error != "" {
		err = errors.New("the databases keep their size, which the next prune tries again to lower: " + request.Error)
	}
	return err
}

// ShrinkIfWanted calls shrink for each client that has asked, and tells it of the result.
func (l *Lock) ShrinkIfWanted(shrink func() error) error {
	names, err := disk.List(shrinkFolder(l.home))
	for _, name := range names {
		path := filepath.Join(shrinkFolder(l.home), name)
		request, found, _ := disk.ReadJSON[shrinkRequest](path)
		if !found || request.Done {
			continue
		}
		if failure := shrink(); failure != nil {
			request.Error = failure.Error()
		}
		request.Done = true
		err = errors.Join(err, disk.WriteJSONUnsynced(path, request))
	}
	return err
}
