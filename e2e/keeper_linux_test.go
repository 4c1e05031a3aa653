//go:build slow

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/proc"
)

// keepers lists the keepers that the running engine has started.
func (w *world) keepers() (found []proc.Process) {
	for _, process := range (proc.Tree{Leader: w.engine().Process}).Members() {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", process.PID)); string(line) == "skep\x00keeper\x00" {
			found = append(found, process)
		}
	}
	return found
}

// untilRequestIsUnread waits for bytes in a keeper's pipe, and leaves them there.
func (w *world) untilRequestIsUnread(keeper proc.Process) {
	pipe, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/0", keeper.PID), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(w, err)
	defer pipe.Close()
	w.until("a request waits in the keeper's pipe", func() bool {
		unread, err := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
		require.NoError(w, err)
		return unread > 0
	})
}

// A frozen keeper stands for one that is still starting, or is starved of CPU.
func TestACheckThatTheKeeperReadsLateNeverStartsAfterAStop(t *testing.T) {
	for name, worktree := range map[string]string{"in a worktree": "--worktree", "in place": "--worktree=false"} {
		t.Run(name, func(t *testing.T) {
			frozen := make(chan struct{})
			w := newWorld(t, func(r *request) reply {
				if r.Step() == 0 {
					return sh("touch work")
				}
				hold(r, frozen)
				return say("done")
			})
			w.repository()
			checks := filepath.Join(w.dir, ".git", "checks")
			w.swarm(1, worktree, "--permission", "yolo", "--verify", "echo >> "+checks, "--detach").wait()
			w.untilRequests(2)
			keeper := w.keepers()[0]
			keeper.Signal(syscall.SIGSTOP)
			defer keeper.Signal(syscall.SIGCONT)
			close(frozen)
			w.untilRequestIsUnread(keeper)

			w.ok("stop", "s")
			w.killEngine()
			keeper.Signal(syscall.SIGCONT)
			w.until("the keeper has read all, and ended", func() bool { return !keeper.Alive() })
			assert.NoFileExists(t, checks)

			result[client.Swarm](w, w.start("resume", "s", "--json"), 0)
			assert.Equal(t, 1, w.linesOf(".git/checks"), "the resumed agent's answer is checked")
		})
	}
}

func TestWorkAfterARebootIsNotTheLostCommandsDoing(t *testing.T) {
	w := newWorld(t, doing)
	w.write(".gitignore", "pid\n")
	w.repository()
	w.prompt("s", "sh echo $$ > pid; sleep 9999", "--detach")
	command, keeper := w.processIn("pid"), w.keepers()[0]
	w.killEngine()
	keeper.Signal(syscall.SIGKILL)
	require.NoError(t, keeper.Wait(w.ctx))
	rebooted := time.Now()
	proc.Tree{Leader: command}.End(0)
	w.until("a file system's clock can tell that it is later", func() bool { return time.Since(rebooted) > 2500*time.Millisecond })
	w.write("mine", "x")
	assert.Contains(t, w.ok("wait", "s"), "done")
	assert.Contains(t, w.undo(3, "undo", "s").Skipped[0].Reason, "while skep was not running")
	assert.True(t, w.exists("mine"))
}
