//go:build slow

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/proc"
)

// saboteur kills processes at random, and counts the kills that hit a living one.
type saboteur struct {
	*world
	dice  *rand.Rand
	kills map[string]int
}

const chaosCallsAtOnce = 8

func (s saboteur) killEngine() {
	s.mayCut(chaosCallsAtOnce)
	s.world.killEngine()
	s.kills["engine"]++
}

// reboot kills the engine with its keeper, its commands and its gits.
func (s saboteur) reboot() {
	s.mayCut(chaosCallsAtOnce)
	proc.Tree{Leader: s.engine().Process}.End(0)
	s.kills["machine"]++
}

func (s saboteur) killKeeper() {
	for _, keeper := range s.keepers() {
		keeper.Signal(syscall.SIGKILL)
		s.kills["keeper"]++
	}
}

// killCommand starts a command, and kills it within so long. withChildren kills its gits too.
// It reports whether the command got to its end.
func (s saboteur) killCommand(within time.Duration, withChildren bool, arguments ...string) (got outcome, ended bool) {
	marker := "SKEP_TEST_VICTIM=" + strconv.FormatUint(s.dice.Uint64(), 36)
	running := s.with(marker).start(arguments...)
	signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT, syscall.SIGHUP}[s.dice.IntN(4)]
	killed := make(chan struct{})
	timer := time.AfterFunc(time.Duration(s.dice.Int64N(int64(within))), func() {
		defer close(killed)
		_ = running.Process.Signal(signal)
		if withChildren {
			proc.Tree{Marker: marker}.End(0)
		}
	})
	got = running.wait()
	if !timer.Stop() {
		<-killed
	}
	ended = got.code != -1 && got.code != 130
	if !ended {
		s.kills[arguments[0]]++
	}
	return got, ended
}

// finishThroughKills runs a command again and again, with ever more time, until it gets to its end.
func (s saboteur) finishThroughKills(arguments ...string) outcome {
	s.ok("engine", "start") // so that it is no child of the command
	for within := 400 * time.Millisecond; ; within += within / 8 {
		if got, ended := s.killCommand(within, s.dice.IntN(2) == 0, arguments...); ended {
			return got
		}
	}
}

func (s saboteur) strike() {
	switch roll := s.dice.IntN(11); {
	case roll < 3:
		s.killEngine()
	case roll < 5:
		s.reboot()
	case roll < 7:
		s.killKeeper()
	case roll < 9:
		s.mayCut(chaosCallsAtOnce)
		s.killCommand(time.Second, false, "stop", "s")
		s.ok("stop", "s")
		s.kills["(stops)"]++
	case roll < 10:
		s.killCommand(400*time.Millisecond, false, "resume", "s", "--concurrency", strconv.Itoa(4+s.dice.IntN(12)), "--detach")
	default:
		s.killCommand(400*time.Millisecond, false, "backup", filepath.Join(s.TempDir(), "backup.tar"))
	}
}

// migrate runs a command and makes an edit, each once, whatever it is told of interruptions.
func migrate(ran string) func(*request) reply {
	return func(r *request) reply {
		item := itemOf(r)
		switch {
		case r.Step() == 0:
			return sh("echo " + item + " >> " + ran + "; sleep 0.3")
		case !slices.ContainsFunc(r.Results(), func(result string) bool {
			return strings.HasPrefix(result, "Made 1 replacement")
		}):
			return use("edit_file", migration(item))
		case strings.HasPrefix(r.Results()[0], "Error:"):
			return say("interrupted")
		}
		return say("ran")
	}
}

func TestChaosMigration(t *testing.T) {
	count, rounds := sized(10, 40), sized(1, 4)
	ran := filepath.Join(t.TempDir(), "ran")
	w := newWorld(t, migrate(ran))
	s := saboteur{world: w, dice: rand.New(rand.NewPCG(*chaosSeed, 1)), kills: map[string]int{}}
	w.configure(`stall_timeout = "6s"`)
	w.write(".gitignore", "vendor/\n")
	w.repository()
	w.write("vendor/file", "real")

	for round := range rounds {
		var list []string
		for i := range count {
			list = append(list, fmt.Sprintf("r%d-%d", round, i))
			w.write(list[i], "END")
		}
		w.git("add", ".")
		w.git("commit", "-qm", "the files to migrate")
		w.startWith(strings.Join(list, "\n"), "swarm", "--id", "s", "--template", "{{item}}", "--items", "-",
			"--worktree", "--permission", "yolo", "--copy", "vendor", "--setup", "touch lockfile; sleep 0.2; rm -r vendor",
			"--verify", "touch report; ln -s "+w.dir+`/vendor vendor; grep -q migrated "$SKEP_ITEM"`, "--detach").wait()
		swarm := s.harass()

		merge := s.finishThroughKills("merge", "s")
		require.Zero(t, merge.code, "%s%s", merge.stdout, merge.stderr)
		if removal := s.finishThroughKills("rm", "s"); removal.code != 0 {
			require.Contains(t, removal.stderr, `nothing has the id "s"`,
				"only a kill after its last step leaves it nothing to do")
		}

		lines, _ := os.ReadFile(ran)
		for _, agent := range swarm.Agents {
			times := strings.Count("\n"+string(lines), "\n"+agent.Item+"\n")
			assert.True(t, times == 1 || times == 0 && agent.Output == "interrupted", "the command of %s ran %d times",
				agent.Item, times)
			assert.Equal(t, "migrated END", w.read(agent.Item))
		}
		assert.Equal(t, "real", w.read("vendor/file"))
		assert.False(t, w.exists("report") || w.exists("lockfile"))
		assert.Empty(t, w.git("status", "--porcelain")+w.git("branch", "--list", "skep/*"))
		assert.NotContains(t, w.git("worktree", "list"), "\n")
		assert.Equal(t, "[]\n", w.ok("ls", "--json"))
	}
	t.Logf("seed %d: kills %v", *chaosSeed, s.kills)
}

// harass strikes whenever a few more calls have been answered, and resumes the swarm, until it has completed.
func (s saboteur) harass() (swarm client.Swarm) {
	skep := s.client()
	for swarm.Status != client.Completed {
		// The longest of these outlasts the stall timeout, and a batch of heartbeats.
		pace := []time.Duration{300 * time.Millisecond, 300 * time.Millisecond, 600 * time.Millisecond, time.Second,
			time.Second, 9 * time.Second}[s.dice.IntN(6)]
		s.model.Behave(standin.Provider{ReplyTime: pace, MaxCalls: chaosCallsAtOnce})
		wanted := len(s.model.Bill().Of(standin.Answered)) + 1 + s.dice.IntN(3)
		s.until("more calls have been answered, or the swarm has ended", func() bool {
			found, err := skep.Status(s.ctx, "s")
			require.NoError(s, err)
			swarm = *found.Swarm
			return swarm.Status.Ended() || len(s.model.Bill().Of(standin.Answered)) >= wanted
		})
		switch {
		case !swarm.Status.Ended():
			time.Sleep(time.Duration(s.dice.IntN(500)) * time.Millisecond) // so that any step may be hit
			s.strike()
		case swarm.Status != client.Completed:
			for _, agent := range swarm.Agents {
				if agent.Status == client.Failed {
					require.Contains(s, agent.Error, "it was interrupted",
						"only a set-up that was killed, or a check that was killed three times, may fail an agent")
				}
			}
			s.ok("resume", "s", "--detach")
		}
	}
	return swarm
}
