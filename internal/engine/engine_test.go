package engine

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
)

// otherProgram stands for a program that has embedded the engine.
func otherProgram(t *testing.T, format int) (home.Home, proc.Process) {
	program := exec.Command("sleep", "600")
	require.NoError(t, program.Start())
	t.Cleanup(func() {
		_ = program.Process.Kill()
		_ = program.Wait()
	})
	h, process := home.Home{Dir: t.TempDir()}, proc.Find(program.Process.Pid)
	require.NoError(t, disk.WriteJSON(stateFile(h), State{Process: process, Embedded: true, Format: format}))
	return h, process
}

func TestANewerBinaryUsesAnEmbeddedEngine(t *testing.T) {
	h, program := otherProgram(t, home.Format)
	state, err := Ensure(t.Context(), h, os.Args[0])
	require.NoError(t, err)
	assert.Equal(t, program, state.Process)
	assert.True(t, program.Alive())
}

func TestAnEmbeddedEngineOfAnOlderFormatIsNamedAndLeftAlone(t *testing.T) {
	h, program := otherProgram(t, home.Format-1)
	_, err := Ensure(t.Context(), h, os.Args[0])
	require.ErrorContains(t, err, "rebuild that program")
	assert.True(t, program.Alive())
}

func TestAnEmbeddedEngineIsAskedToStopAndNotSignalled(t *testing.T) {
	h, program := otherProgram(t, home.Format)
	go func() {
		_ = proc.Poll(t.Context(), func() (bool, error) { return (&Lock{home: h}).StopRequested(), nil })
		_ = disk.Remove(stateFile(h))
	}()
	require.NoError(t, Stop(t.Context(), h))
	assert.True(t, program.Alive())
}

func TestAHomeHasOneEngineUntilItsLockIsReleased(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	first, err := AcquireLock(t.Context(), h)
	require.NoError(t, err)
	_, err = AcquireLock(t.Context(), h)
	require.ErrorIs(t, err, errAlreadyRunning)
	require.NoError(t, first.Release())
	second, err := AcquireLock(t.Context(), h)
	require.NoError(t, err)
	require.NoError(t, second.Release())
}

func TestAnEngineThatFailsToStartGivesItsOwnError(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "skep")
	script := "#!/bin/sh\necho noise >&2; echo 'skep: the disk is full' >&2; exit 1\n"
	require.NoError(t, os.WriteFile(binary, []byte(script), 0o700))
	_, err := Ensure(t.Context(), home.Home{Dir: t.TempDir()}, binary)
	assert.EqualError(t, err, "the engine did not start: the disk is full")
}

func TestAnEngineThatCannotStartKeepsNoLock(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	require.NoError(t, disk.Write(IdentityFile(h), []byte("damaged")))
	_, err := AcquireLock(t.Context(), h)
	require.True(t, disk.IsDamage(err))
	require.NoError(t, disk.Remove(IdentityFile(h)))
	lock, err := AcquireLock(t.Context(), h)
	require.NoError(t, err)
	require.NoError(t, lock.Release())
}
