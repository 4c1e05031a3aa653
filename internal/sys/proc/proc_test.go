package proc

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// restartsLeft turns the test binary into a process that starts over that often, says so, and waits to be killed.
const restartsLeft = "SKEP_TEST_RESTARTS_LEFT"

func init() { runtime.LockOSThread() } // other goroutines then never get the main thread

func TestMain(m *testing.M) {
	left, err := strconv.Atoi(os.Getenv(restartsLeft))
	if err != nil {
		os.Exit(m.Run())
	}
	if left == 0 {
		fmt.Println("done")
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	failed := make(chan error)
	go func() { failed <- syscall.Exec(os.Args[0], os.Args, []string{fmt.Sprint(restartsLeft, "=", left-1)}) }()
	panic(<-failed)
}

func TestAProcessLivesThroughStartingOverAndNotThroughAKill(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), self)
	child.Env = []string{restartsLeft + "=100"}
	_, err = child.StdinPipe()
	require.NoError(t, err)
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	process := Find(child.Process.Pid)

	said := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(output).ReadString('\n')
		said <- line
	}()
	for len(said) == 0 {
		require.True(t, process.Alive())
	}
	require.Equal(t, "done\n", <-said)

	process.Signal(syscall.SIGKILL)
	require.NoError(t, process.Wait(t.Context()))
	assert.Equal(t, process, Find(process.PID), "it counts as ended before its parent has waited for it")
}
