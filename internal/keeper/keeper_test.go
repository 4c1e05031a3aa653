package keeper

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/wire"
)

// served is a keeper in this process, and a command for it.
func served(t *testing.T) (*Keeper, Command) {
	requests, pipe := io.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { Serve(requests) })
	command := Command{Home: home.Home{Dir: t.TempDir()}, Owner: "s", Key: wire.EffectKey(wire.HashOf(t.TempDir()))}
	keeper := &Keeper{requests: pipe}
	t.Cleanup(func() { keeper.Close(); serving.Wait() })
	return keeper, command
}

func spec(t *testing.T, script string) Spec {
	return Spec{Script: script, Dir: t.TempDir(), Env: os.Environ(), Timeout: time.Minute, OutputCap: 1 << 10}
}

func printed(t *testing.T, command Command) string {
	output, err := command.Output(Stdout)
	require.NoError(t, err)
	return output.String()
}

func TestACommandRunsOnceHoweverOftenItIsAskedFor(t *testing.T) {
	keeper, command := served(t)
	once := spec(t, "echo ran >> log; cat log; exit 3")
	var askers sync.WaitGroup
	for range 8 {
		askers.Go(func() {
			exit, err := keeper.Run(t.Context(), command, once)
			assert.NoError(t, err)
			assert.Equal(t, 3, exit.Code)
		})
	}
	askers.Wait()
	log, _ := os.ReadFile(filepath.Join(once.Dir, "log"))
	assert.Equal(t, []string{"ran\n", "ran\n"}, []string{string(log), printed(t, command)})
}

func TestAStoppedCommandNeverStarts(t *testing.T) {
	keeper, command := served(t)
	_, err := command.Stop(t.Context(), "no", 0)
	require.NoError(t, err)
	exit, err := keeper.Run(t.Context(), command, spec(t, "echo ran"))
	require.NoError(t, err)
	assert.Equal(t, Prevented, exit.Cause)
	assert.Empty(t, printed(t, command))
}

func TestWhatACommandLeavesBehindEndsWithIt(t *testing.T) {
	keeper, command := served(t)
	_, err := keeper.Run(t.Context(), command,
		spec(t, "sleep 999 & echo $!; nohup sleep 999 >/dev/null 2>&1 & echo $!; env -i sleep 999 & echo $!"))
	require.NoError(t, err)
	pids := strings.Fields(printed(t, command))
	require.Len(t, pids, 3)
	for _, pid := range pids {
		number, _ := strconv.Atoi(pid)
		assert.False(t, proc.Find(number).Alive())
	}
}

func TestTheCapKeepsTheStartAndTheNewest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		command := Command{Home: home.Home{Dir: t.TempDir()}, Owner: "s", Key: "k"}
		require.NoError(t, os.MkdirAll(filepath.Dir(command.file("")), 0o700))
		half := 1 + random.IntN(20)
		file, all := &cappedFile{files: folder{Command: command}, stream: Stdout, header: header{Half: int64(half)}}, ""
		for range 1 + random.IntN(6) {
			piece := strconv.FormatUint(random.Uint64()>>random.IntN(64), 4)
			_, _ = file.Write([]byte(piece))
			all += piece
		}
		require.NoError(t, file.file.Close())
		head := min(half, len(all))
		output, err := command.Output(Stdout)
		require.NoError(t, err)
		require.Equal(t, Output{Head: []byte(all[:head]), Tail: []byte(all[max(head, len(all)-half):]),
			Total: int64(len(all))}, output)
	}
}
