package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/edit"
	"github.com/skep/skep/skeptype"
)

func TestAnEditSaysWhereItWasMadeAndWhatDiffered(t *testing.T) {
	r := newRig(t, projectOf(t, map[string]string{"sub/f": "a\nit’s\nc\n"}), skeptype.ModeYolo)
	const edits = `"edits":[{"old_string":"a","new_string":"A"},{"old_string":"it's","new_string":"it's so"}]}`
	assert.Contains(t, r.call(`edit_file {"path":"f",`+edits).Text, "Did you mean sub/f?")
	assert.Regexp(t, `^Made 2 replacements in sub/f, at lines 1, 2. At line 2 .*look-alike`,
		r.call(`edit_file {"path":"sub/f",`+edits).Text)
	assert.Equal(t, "A\nit’s so\nc\n", r.read("sub/f"))
	assert.Contains(t, r.call(`edit_file {"path":"sub/f","edits":[{"old":"c","new":"C"},{"old":"z","new":""}]}`).Text,
		"edit 2 of 2 failed, so none was made")
	assert.Equal(t, "A\nit’s so\nc\n", r.read("sub/f"))
}

func patchOf(sections ...string) string {
	patch := "*** Begin Patch\n" + strings.Join(sections, "\n") + "\n*** End Patch"
	return "apply_patch " + text.JSON(map[string]string{"input": patch}, "")
}

const (
	updateA = "*** Update File: a\n@@\n-one\n+1"
	moveB   = "*** Update File: b\n*** Move to: new/b\n@@\n-two\n+2"
	deleteC = "*** Delete File: c"
	addD    = "*** Add File: deep/d\n+four\n+"
)

func newPatchRig(t *testing.T, mode skeptype.Mode) *rig {
	return newRig(t, projectOf(t, map[string]string{"a": "one\r\n", "b": "two\n", "c": "three\n", "link": "->a"}), mode)
}

func TestAPatchChangesSeveralFiles(t *testing.T) {
	r := newPatchRig(t, skeptype.ModeAuto)
	result := r.call(patchOf(updateA, moveB, deleteC, addD))
	require.False(t, result.IsError, result.Text)
	assert.Equal(t, []string{"1\r\n", "", "2\n", "", "four\n\n"},
		[]string{r.read("a"), r.read("b"), r.read("new/b"), r.read("c"), r.read("deep/d")})
	assert.ElementsMatch(t, []string{"a", "b", "new/b", "c", "deep/d"}, result.Changed)
	_, copied, _ := strings.Cut(result.Warning, "deleted c without having read it. What it held is kept in ")
	kept, _ := os.ReadFile(copied)
	assert.Equal(t, "three\n", string(kept))

	r.calls-- // The same call again, as after a crash.
	assert.Equal(t, result.Text, r.call(patchOf(updateA, moveB, deleteC, addD)).Text)
}

func TestAPatchThatFailsAnywhereChangesNothing(t *testing.T) {
	for last, want := range map[string]string{
		"*** Update File: c\n@@\n-three!\n+3":     "c: hunk 1 of 1: its lines are not in the file. The nearest lines are:\n1\tthree",
		"*** Update File: C\n@@\n-three\n+3":      "C does not exist. Did you mean c?",
		"*** Delete File: z":                      "z does not exist",
		"*** Delete File: link":                   "it is a link",
		"*** Update File: c\n*** Move to: a":      "a move would replace it",
		"*** Update File: locked\n@@\n+x":         "read-only",
		"*** Add File: c\n+mine":                  "has changed since you read it",
		"*** Update File: secret\n@@\n+x":         "the rule write_file(secret) denies",
		"*** Update File: c\n*** Move to: secret": "the rule write_file(secret) denies",
	} {
		r := newPatchRig(t, skeptype.ModeAuto)
		r.scope.Caller.Config.Permissions.Deny = []skeptype.Rule{"write_file(secret)"}
		require.NoError(t, os.WriteFile(r.scope.Dir+"/c", nil, 0o600))
		r.call(`read_file {"path":"c"}`)
		require.NoError(t, os.WriteFile(r.scope.Dir+"/c", []byte("three\n"), 0o600))
		require.NoError(t, os.WriteFile(r.scope.Dir+"/locked", nil, 0o444))
		assert.Contains(t, r.call(patchOf(updateA, moveB, addD, last)).Text, want)
		names, _ := disk.List(r.scope.Dir)
		assert.Equal(t, []string{"a", "b", "c", "link", "locked"}, names, last)
		assert.Equal(t, "one\r\ntwo\nthree\n", r.read("a")+r.read("b")+r.read("c"), last)
	}
}

func TestAPatchAsksOnceWithItsWholeDiff(t *testing.T) {
	r, outside := newPatchRig(t, skeptype.ModeManual), t.TempDir()+"/x"
	call := patchOf(updateA, deleteC, "*** Add File: "+outside+"\n+x")
	asked := r.call(call).Approval
	require.NotNil(t, asked)
	assert.Regexp(t, `(?s)-one.*\+1.*\+x.*c is deleted.*-three`, asked.Detail)
	assert.Contains(t, asked.Reason, "is outside the workspace")
	assert.NoFileExists(t, outside)
	r.decision = &wire.Decision{Allow: true, Shown: wire.DigestDetail(asked.Detail)}
	assert.False(t, r.call(call).IsError)
	assert.FileExists(t, outside)
}

func TestAPatchDoesNoMoreThanItsAgentsToolsCould(t *testing.T) {
	r := newPatchRig(t, skeptype.ModeAuto)
	r.scope.Tools = wire.Toolset{Limited: true, Only: []string{"edit_file"}}
	assert.Contains(t, r.call(patchOf(deleteC)).Text, "you may only edit files")
	assert.False(t, r.call(patchOf(updateA)).IsError)
	r.scope.Tools = wire.Toolset{Except: []string{"edit_file"}}
	assert.Contains(t, r.call(patchOf(moveB)).Text, `you have no tool "apply_patch"`)
}

func TestAFileThatIsDeletedAndAddedAgainIsRewritten(t *testing.T) {
	r := newPatchRig(t, skeptype.ModeAuto)
	assert.Contains(t, r.call(patchOf("*** Delete File: a", "*** Add File: a\n+new")).Text, "That replaced 1 line")
	assert.Equal(t, "new\r\n", r.read("a"))
}

func TestAnApprovalNoLongerHoldsOnceALinkLeadsElsewhere(t *testing.T) {
	for _, call := range []string{`write_file {"path":"deep/d","content":"x"}`, patchOf(addD)} {
		r, outside := newPatchRig(t, skeptype.ModeManual), t.TempDir()
		r.decision = &wire.Decision{Allow: true, Shown: wire.DigestDetail(r.call(call).Approval.Detail)}
		require.NoError(t, os.Symlink(outside, r.scope.Dir+"/deep"))
		asked := r.call(call).Approval
		require.NotNil(t, asked)
		assert.Contains(t, asked.Detail, outside)
	}
}

func TestAnApprovedEditStandsWhenALineBesideItChanges(t *testing.T) {
	r := newRig(t, projectOf(t, map[string]string{"f": "a\nb\n"}), skeptype.ModeManual)
	const call = `edit_file {"path":"f","old_string":"b","new_string":"B"}`
	r.decision = &wire.Decision{Allow: true, Shown: wire.DigestDetail(r.call(call).Approval.Detail)}
	require.NoError(t, os.WriteFile(r.scope.Dir+"/f", []byte("a\nb, and mine\n"), 0o600))
	assert.Contains(t, r.call(call).Approval.Reason, "has changed since you allowed it")
	require.NoError(t, os.WriteFile(r.scope.Dir+"/f", []byte("A\nmore\nb\n"), 0o600))
	assert.Nil(t, r.call(call).Approval)
	assert.Equal(t, "A\nmore\nB\n", r.read("f"))
}

func TestAChangeFarIntoALongLineIsShownWhereItIs(t *testing.T) {
	filler := strings.Repeat("var a=1;", 10_000)
	r := newRig(t, projectOf(t, map[string]string{"min.js": filler + "needle=6;" + filler}), skeptype.ModeManual)
	shown := r.call(`edit_file {"path":"min.js","old_string":"needle=6","new_string":"needle=7"}`).Approval.Detail
	assert.Regexp(t, `(?s)\n-….*needle=6;.*…\n.*\n\+….*needle=7;`, shown)
	assert.Less(t, len(shown), 600)
	assert.Contains(t, r.call(`edit_file {"path":"min.js","old_string":"needle = 5","new_string":"x"}`).Text, "needle=6")
}

func TestAWriteThatCannotBeMadeSaysWhatCan(t *testing.T) {
	r := newRig(t, projectOf(t, map[string]string{"old": "caf\xe9 = 2", "broken": "->nowhere"}), skeptype.ModeYolo)
	for call, want := range map[string]string{
		`edit_file {"path":"new","old_string":"","new_string":"x"}`:     "write_file makes a file",
		`edit_file {"path":"old","old_string":"café","new_string":"x"}`: "which is not UTF-8",
		`write_file {"path":"broken","content":"x"}`:                    "nowhere, which does not exist: write to that path",
	} {
		assert.Contains(t, r.call(call).Text, want)
	}
}

func TestAPatchThatStoppedPartWayNamesKeptFilesOnlyIfThereAreAny(t *testing.T) {
	r := newRig(t, t.TempDir(), skeptype.ModeYolo)
	p, path := &patch{in: r.invocation("apply_patch {}")}, filepath.Join(r.scope.Dir, "a")
	record := edit.BatchRecord{Steps: []edit.Step{{Intent: edit.Intent{Path: path}}}, Skipped: []string{path}, Cause: "why"}
	const said = "Error: why, so these files were left as they were: a. The patch changed only: none."
	assert.Equal(t, said, p.result(record).Text)

	kept := r.scope.Home.Results("s")
	require.NoError(t, os.MkdirAll(kept, 0o700))
	assert.Equal(t, said+" What it moved, replaced or deleted is kept in "+kept+".", p.result(record).Text)
}
