package tools

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// rig makes calls as a session's lead would, with no Temporal.
type rig struct {
	*testing.T
	scope    session.Scope
	decision *wire.Decision
	room     int
	calls    int
}

func newRig(t *testing.T, dir string, mode skeptype.Mode) *rig {
	h := home.Home{Dir: t.TempDir()}
	require.NoError(t, runs.RecordFile(h, "s").Write(runs.Record{}))
	settings, err := config.Load(h.Config())
	require.NoError(t, err)
	scope := session.Scope{
		Home: h, Session: session.Record{ID: "s", Dir: dir}, Policy: wire.Policy{Mode: mode, Swarm: skeptype.SwarmOff},
		Caller: session.Caller{
			Config: settings, Env: config.Env{"SKEP_BASE_URL=http://127.0.0.1:1/v1", "SKEP_MODEL=m"},
		},
	}
	return &rig{T: t, scope: scope.ForAgent(skeptype.TypeLead, wire.Toolset{}, "")}
}

// call takes a tool's name and its arguments, with a space between them.
func (r *rig) call(line string) Result {
	r.Helper()
	in := r.invocation(line)
	result, err := in.finish(in.dispatch(r.Context()))
	require.NoError(r, err, line)
	return result
}

// invocation is the next call, not yet made.
func (r *rig) invocation(line string) *Invocation {
	r.calls++
	name, arguments, _ := strings.Cut(line, " ")
	return &Invocation{
		ToolCall: model.ToolCall{Name: name, Arguments: arguments}, Scope: r.scope, Agent: "s", Number: r.calls,
		Key: wire.EffectKey(wire.HashOf(strconv.Itoa(r.calls))), Decision: r.decision, Room: r.room,
		Runs: runs.Client{Home: r.scope.Home}, Withdraw: func() error { return nil },
	}
}

// projectOf makes a folder of files. A content that starts with -> makes a link.
func projectOf(t *testing.T, files map[string]string) string {
	dir := sandbox.Resolve(t.TempDir())
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return dir
}

// read is a file's content, or nothing if there is no such file.
func (r *rig) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.scope.Dir, name))
	return string(content)
}
