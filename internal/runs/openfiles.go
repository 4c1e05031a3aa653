package runs

import (
	"context"
	"fmt"
	"sync"
	"syscall"

	"github.com/skep/skep/skeptype"
)

// FileUse is a kind of work that holds files open while it waits. Each has its own share of the process's limit.
// Without shares, a swarm under a low limit would use up the last file, and then nothing could even say so.
type FileUse int

// These are the uses.
const (
	ForModelCall FileUse = iota
	ForTool
	ForTask
)

type fileShares struct {
	limit  int
	places map[FileUse]chan struct{}
}

// openFiles is one for the whole process, since a pool has several workers in it.
var openFiles = sync.OnceValue(func() fileShares {
	const (
		ample    = 1 << 20
		reserved = 64 // for Temporal, and for short reads and writes
	)
	allowed := syscall.Rlimit{Cur: ample}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &allowed)
	limit := int(min(allowed.Cur, ample))
	share := func(divisor int) chan struct{} { return make(chan struct{}, max((limit-reserved)/divisor, 1)) }
	return fileShares{limit, map[FileUse]chan struct{}{ForModelCall: share(4), ForTool: share(7), ForTask: share(16)}}
})

// ReserveFiles waits for room in a share of the open files, and shows the wait.
func (r Run) ReserveFiles(ctx context.Context, use FileUse) (release func(), err error) {
	share := openFiles().places[use]
	select {
	case share <- struct{}{}:
	default:
		what := fmt.Sprintf(`its turn under the engine's limit of %d open files ("ulimit -n")`, openFiles().limit)
		r.ShowWait(skeptype.Wait{Cause: skeptype.WaitOpenFiles, Text: what})
		defer r.EndWait(skeptype.WaitOpenFiles)
		select {
		case share <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() { <-share }, nil
}
