package activities

import (
	"context"
	"fmt"
	"sync"
	"syscall"

	"github.com/skep/skep/internal/wire"
)

// openFiles shares out the limit on open files, which the engine and its keeper each have. Without it, a swarm under
// a low limit would use up the last one, and then nothing could even say so.
type openFiles struct {
	limit               int
	calls, tools, tasks chan struct{}
}

// A pool has several workers in one process.
var sharedOpenFiles = sync.OnceValue(newOpenFiles)

func newOpenFiles() openFiles {
	const (
		ample    = 1 << 20
		reserved = 64 // for Temporal, and for short reads and writes
	)
	allowed := syscall.Rlimit{Cur: ample}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &allowed)
	limit := int(min(allowed.Cur, ample))
	share := func(divisor int) chan struct{} { return make(chan struct{}, max((limit-reserved)/divisor, 1)) }
	return openFiles{limit: limit, calls: share(4), tools: share(7), tasks: share(16)}
}

// takeShare waits, visibly, for a place in one of the shares.
func (a *activities) takeShare(ctx context.Context, id wire.ID, share chan struct{}) (release func(), err error) {
	select {
	case share <- struct{}{}:
	default:
		a.showWait(id, fmt.Sprintf(`its turn under the engine's limit of %d open files ("ulimit -n")`, a.openFiles.limit), wire.WaitOpenFiles)
		defer a.endWait(id, wire.WaitOpenFiles)
		select {
		case share <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() { <-share }, nil
}
