//go:build slow

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/proc"
)

// terminal is the binary in a tmux server of its own.
type terminal struct {
	w      *world
	socket string
}

func (w *world) terminal(width, height int, arguments ...string) terminal {
	dir, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	require.NoError(w, err)
	s := terminal{w: w, socket: filepath.Join(dir, "socket")}
	s.tmux(slices.Concat([]string{"new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height),
		"-c", w.dir,
		"sh", "-c", `"$@"; echo "exit $?"; read -r line`, "sh", binary}, arguments)...)
	server, err := strconv.Atoi(strings.TrimSpace(s.tmux("display-message", "-p", "#{pid}")))
	require.NoError(w, err)
	pane, err := strconv.Atoi(strings.TrimSpace(s.tmux("display-message", "-p", "#{pane_pid}")))
	require.NoError(w, err)
	w.Cleanup(func() {
		proc.Tree{Leader: proc.Find(pane)}.End(0)
		proc.Tree{Leader: proc.Find(server)}.End(0)
		_ = os.RemoveAll(dir)
	})
	return s
}

func (s terminal) tmux(arguments ...string) string {
	s.w.Helper()
	command := exec.Command("tmux", slices.Concat([]string{"-u", "-f", "/dev/null", "-S", s.socket}, arguments)...)
	command.Env = append(slices.Clone(s.w.env), "LANG=C.UTF-8")
	said, err := command.CombinedOutput()
	require.NoError(s.w, err, "%s", said)
	return string(said)
}

func (s terminal) keys(keys ...string) { s.tmux(append([]string{"send-keys"}, keys...)...) }

func (s terminal) screen() string { return s.tmux("capture-pane", "-p", "-J") }

// until waits for the screen to show all the texts at once.
func (s terminal) until(texts ...string) (screen string) {
	s.w.Helper()
	err := proc.Poll(s.w.ctx, func() (bool, error) {
		screen = s.screen()
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) }), nil
	})
	require.NoError(s.w, err, "waiting for %q on:\n%s", texts, screen)
	return screen
}
