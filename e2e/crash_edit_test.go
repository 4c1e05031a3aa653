package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An edit runs inside a workflow task, so a kill can leave it made though history has no word of it.

func migration(path string) args {
	return args{"path": path, "old_string": "END", "new_string": "migrated END"}
}

// holdEdits makes the edits in a folder wait, as another agent's edit would.
func (w *world) holdEdits(dir string) (release func()) {
	folder, err := os.Open(filepath.Join(w.dir, dir))
	require.NoError(w, err)
	require.NoError(w, syscall.Flock(int(folder.Fd()), syscall.LOCK_EX))
	return func() { require.NoError(w, folder.Close()) }
}

func TestAnEditBeforeAKillAndAStopIsReportedAsMade(t *testing.T) {
	w := newWorld(t, steps(use("edit_file", migration("a/file")).And("edit_file", migration("b/file"))))
	w.write("a/file", "END")
	w.write("b/file", "END")
	release := w.holdEdits("b")
	w.ok("run", "--session", "s", "--permission", "yolo", "--detach", "go")
	w.until("the first edit is made", func() bool { return w.read("a/file") != "END" })
	w.killEngine()
	release()
	w.ok("stop", "s")

	w.ok("run", "--session", "s", "next")
	results := w.lastRequest().Results()
	require.Len(t, results, 2)
	assert.Equal(t, "Made 1 replacement in a/file, at line 1.", results[0])
	assert.Regexp(t, "^Error: (not run|.*the file was not changed)", results[1])
	assert.Equal(t, []string{"migrated END", "END"}, []string{w.read("a/file"), w.read("b/file")})
}

func TestAnApprovedEditGoesOnAfterTheEngineAndItsApproverAreKilled(t *testing.T) {
	w := newWorld(t, steps(use("edit_file", migration("a/file")).And("edit_file", migration("b/file"))))
	w.write("a/file", "END")
	w.write("b/file", "END")
	release := w.holdEdits("b")
	w.ok("run", "--session", "s", "--permission", "manual", "--allow", "edit_file(b/*)", "--detach", "go")
	w.untilAsked(1)
	approver := w.start("approve", "s.q1")
	w.until("the first edit is made", func() bool { return w.read("a/file") != "END" })
	_ = approver.Process.Kill() // It may have ended already.
	w.killEngine()
	release()

	assert.Equal(t, "Made 1 replacement in b/file, at line 1.\n", w.ok("wait", "s"))
	assert.Equal(t, []string{"migrated END", "migrated END"}, []string{w.read("a/file"), w.read("b/file")})
}
