package disk

import (
	"context"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock waits for a lock that holds against other processes, and ends with this one.
func Lock(ctx context.Context, path string) (*flock.Flock, error) {
	if err := MakeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	return lock, err
}
