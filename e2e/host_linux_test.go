//go:build slow

package e2e

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/disk"
)

// asOrdinaryUser has the commands of a test that runs as root run as a user whom /etc/passwd lacks, with no $USER.
func (w *world) asOrdinaryUser() {
	const uid = 54321
	dir, err := os.MkdirTemp("", "user")
	require.NoError(w, err)
	w.afterTeardown = func() { assert.NoError(w, disk.RemoveAll(dir)) }
	w.home.Dir, w.dir = filepath.Join(dir, "home"), dir
	w.env = append(w.env, "SKEP_HOME="+w.home.Dir, "HOME="+dir, "TMPDIR="+dir)
	if os.Getuid() == 0 {
		require.NoError(w, errors.Join(os.Chown(dir, uid, uid), os.Chmod(filepath.Dir(binary), 0o755)))
		w.user = &syscall.Credential{Uid: uid, Gid: uid}
	}
}

func TestAnOrdinaryUserBacksUpAndRemovesWhatAgentsLockedAway(t *testing.T) {
	w := newWorld(t,
		steps(sh("mkdir -p cache/module; touch cache/module/file cache/secret; chmod 0 cache/secret; "+
			"chmod 555 cache/module cache")))
	w.asOrdinaryUser()
	setUp := "git init -q project; cd project; echo cache > .gitignore; git add .; " +
		"git -c user.name=T -c user.email=t@example.com commit -qm first"
	require.Zero(t, w.launch(exec.Command("sh", "-ec", setUp), "").wait().code)
	result[client.Swarm](w, w.swarm(1, "-C", "project", "--worktree", "--permission", "yolo"), 0)

	backup := w.skep("backup", "backup.tar")
	assert.Contains(t, backup.stderr, "cache/secret cannot be read, and is not in the backup")
	assert.FileExists(t, strings.TrimSpace(backup.stdout))
	w.ok("rm", "s")
	assert.NoDirExists(t, w.home.Files("s"))
}

func TestWorkGoesOnAfterABackupIsKilled(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, steps(sh("echo $$ > pid; "+gate("go")), sh("touch on")))
			w.detach()
			w.processIn("pid")
			huge := filepath.Join(w.home.Files("s"), "huge") // holds the backup up, and takes no room
			require.NoError(t, errors.Join(disk.Write(huge, nil), os.Truncate(huge, 8<<30)))
			archive := filepath.Join(t.TempDir(), "backup.tar")
			backup := w.start("backup", archive)
			w.until("the copy has begun", func() bool {
				partial, _ := os.ReadDir(filepath.Dir(archive))
				return len(partial) > 0
			})
			require.NoError(t, backup.Process.Signal(signal))
			backup.wait()

			w.write("go", "")
			w.until("the work goes on, with no further command", func() bool { return w.exists("on") })
			require.NoError(t, os.Remove(huge))
			w.ok("backup", archive)
			left, _ := os.ReadDir(filepath.Dir(archive))
			assert.Len(t, left, 1, "the half-made copy is gone")
			w.ok("wait", "s")
		})
	}
}

func TestASwarmGoesOnUnderALowLimitOnOpenFiles(t *testing.T) {
	const agents = 110
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply { hold(r, release); return steps(sh("sleep 0.2; echo whole"))(r) })
	require.Zero(t, w.launch(exec.Command("sh", "-c", `ulimit -n 128; "$0" engine start`, binary), "").wait().code)
	running := w.swarm(agents, "--concurrency", strconv.Itoa(agents), "--permission", "auto")
	w.untilRequests(1)
	w.until("the wait shows", func() bool {
		return strings.Contains(status[client.Swarm](w, "s").WaitingFor, "limit of 128 open files")
	})
	close(release)
	for _, agent := range result[client.Swarm](w, running, 0).Agents {
		assert.Equal(t, "whole\n", agent.Output)
	}
}

// BenchmarkOversizeItems is the peak memory of a refusal. It must run alone, since Linux starts a child's peak at its
// parent's.
func BenchmarkOversizeItems(b *testing.B) {
	const size = 60 << 20
	w, worst := newWorld(b, nil), 0.0
	for name, parts := range map[string][3]string{
		"numbers.json": {"[", "1,", "1]"}, "string.json": {`["`, "x", `"]`}, "objects.jsonl": {
			"", `{"a":"` + strings.Repeat("x", 6000) + `"}\n`, "",
		},
		"keys.json": {"[{", `"a":1,`, `"a":1}]`}, "heading.csv": {"", "a,", "a"}, "cells.csv": {
			"", strings.Repeat("a,", 3000) + "a\n", "",
		},
		"rows.csv":  {"a,b\r\n", strings.Repeat("x", 3000) + "," + strings.Repeat("x", 3000) + "\r\n", ""},
		"lines.txt": {"", "\n", "a\na"}, "array.txt": {"[", "1,", "1]"},
	} {
		file, err := os.Create(filepath.Join(w.dir, name))
		require.NoError(b, err)
		block := strings.Repeat(strings.ReplaceAll(parts[1], `\n`, "\n"), 1<<20/len(parts[1]))
		_, err = io.WriteString(file, parts[0])
		for range size >> 20 {
			_, writeErr := io.WriteString(file, block)
			err = errors.Join(err, writeErr)
		}
		_, endErr := io.WriteString(file, parts[2])
		require.NoError(b, errors.Join(err, endErr, file.Close()))

		refused := w.start("swarm", "--template", "{{item}}", "--items", name)
		require.Equal(b, 2, refused.wait().code, name)
		peak := float64(refused.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		b.Logf("%s: %.0f MB: %s", name, peak, refused.wait().stderr)
		worst = max(worst, peak)
	}
	publish(b, map[string]float64{"peak-MB": worst})
}
