//go:build slow

package e2e

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/skep/skep/client"
)

// A limit of nothing on the size of files fails every write, as a full disk does, and needs no privilege.
func TestChaosFullDisk(t *testing.T) {
	full, count := make(chan struct{}), sized(6, 100)
	w := newWorld(t, func(r *request) reply {
		if r.Step() == 1 {
			hold(r, full)
		}
		return steps(sh("echo "+r.Prompt()+" >> ran"), say("done"))(r)
	})
	w.mayLog("") // every part of Temporal complains of the disk
	running := w.swarm(count, "--permission", "auto", "--concurrency", strconv.Itoa(count))
	w.untilRequests(2 * count)
	engine := w.engine().Process
	limit := func(bytes uint64) {
		require.NoError(t, unix.Prlimit(engine.PID, unix.RLIMIT_FSIZE,
			&unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(0)
	close(full)
	w.passing(time.Now().Add(sized(5*time.Second, time.Minute))) // the fault's own length
	limit(unix.RLIM_INFINITY)
	assert.Equal(t, count, result[client.Swarm](w, running, 0).Summary.Completed)
	assert.ElementsMatch(t, items(count), strings.Fields(w.read("ran")))
	assert.Len(t, w.model.Requests(), 2*count, "replies that could not be stored were not paid for again")
}
