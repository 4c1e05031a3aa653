package e2e

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/proc"
)

// Patience only turns a hang into a failure. No test passes by waiting it out.
var (
	patience = flag.Duration("patience", 100*time.Second,
		"how long a test may make no progress before it counts as hung")
	fullChaos = flag.Bool("chaos", false, "run the chaos tests at full size")
)

// watchForHang fails the test once no wait has ended, and the model has answered nothing, for too long.
func (w *world) watchForHang(cancel context.CancelCauseFunc) (stop func()) {
	limit := *patience
	if _, measuring := w.TB.(*testing.B); measuring || *fullChaos {
		limit = 30 * time.Minute
	}
	goroutine, _, _ := strings.Cut(string(debug.Stack()), "[")
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		progress := func() int { return int(w.waitsEnded.Load()) + len(w.model.Bill().Of(standin.Answered)) }
		if !awaitStall(ctx, limit, progress) {
			return
		}
		stack := stackOf(goroutine)
		if !strings.Contains(stack, "/e2e.") {
			return // The test has returned, and only waits for its subtests, which are watched by their own worlds.
		}
		hang := fmt.Errorf("%s made no progress for %v, and was waiting at:\n%s", w.Name(), limit, stack)
		w.Error(hang)
		cancel(hang)
		if proc.Sleep(ctx, 15*time.Second) == nil {
			panic(hang) // The wait does not heed the context, so nothing else would end it.
		}
	}()
	return stop
}

// awaitStall reports true once progress has stood still for the limit, and false if ctx ends first.
func awaitStall(ctx context.Context, limit time.Duration, progress func() int) bool {
	last, changed := progress(), time.Now()
	for proc.Sleep(ctx, limit/50) == nil {
		if now := progress(); now != last {
			last, changed = now, time.Now()
		} else if time.Since(changed) >= limit {
			return true
		}
	}
	return false
}

// stackOf finds a goroutine's stack by the start of its heading.
func stackOf(goroutine string) string {
	all := make([]byte, 16<<20)
	_, stack, _ := strings.Cut(string(all[:runtime.Stack(all, true)]), goroutine+"[")
	stack, _, _ = strings.Cut(stack, "\n\n")
	return stack
}

func TestAStallIsCountedFromTheLastProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now() // on the test's own clock
		progress := func() int { return int(min(time.Since(began), 5*time.Minute)) }
		require.True(t, awaitStall(t.Context(), 100*time.Second, progress))
		assert.Equal(t, 400*time.Second, time.Since(began))
	})
}
