package trust

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/extension/source/sourcetest"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

func TestTheFilesThatACommandNames(t *testing.T) {
	places := sourcetest.Make(t, map[string]string{
		"repo/a.sh": "", "repo/my hooks/b.py": "", "repo/sub/c.js": "", "repo/out.txt": "", "repo/run.log": "", "user/own.sh": "",
	})
	for script, want := range map[string]string{
		`./a.sh`: "a.sh", `"$CLAUDE_PROJECT_DIR"/a.sh`: "a.sh", `${CLAUDE_PROJECT_DIR:-.}/a.sh`: "a.sh", places.Dir + "/a.sh": "a.sh",
		`"$(git rev-parse --show-toplevel)/a.sh"`: "a.sh", `sh < a.sh`: "a.sh", `sh -c 'cd . && ./a.sh; true'`: "a.sh",
		`python3 "$CLAUDE_PROJECT_DIR/my hooks/b.py"`: "my hooks/b.py", `python3 my\ hooks/b.py`: "my hooks/b.py",
		`cd sub && node c.js`: "sub/c.js", `node --require=./sub/c.js a.sh`: "a.sh,sub/c.js", `echo $(cat a.sh) (`: "a.sh",
		`node '${ENTRY:-sub/c.js}'`:          "sub/c.js",
		`sh -c '"$CLAUDE_PROJECT_DIR"/a.sh'`: "a.sh", `bash -ec 'cd sub && node c.js'`: "sub/c.js", `tee >(sh a.sh)`: "a.sh",
		`date >> out.txt; date | tee -a out.txt; logger run.log`: "", `../user/own.sh`: "",
	} {
		files := Item{Folder: places.Dir, script: script}.namedFiles(places.Dir)
		assert.Equal(t, want, strings.Join(slices.Sorted(maps.Keys(files)), ","), script)
	}
}

func project(t *testing.T) source.Places {
	t.Setenv("SKEP_COMMAND", "") // skep itself may be running these tests.
	return sourcetest.Make(t, map[string]string{
		"repo/.claude/settings.json": `{"hooks": {"Stop": [{"hooks": [{"command": "./check.sh"}, {"command": "./later.sh"}]}]}}`,
		"repo/.mcp.json":             `{"mcpServers": {"my docs": {"command": "node", "args": ["server.js"]}}}`,
		"repo/check.sh":              "one", "repo/server.js": "one",
	})
}

func states(places source.Places) (all []skeptype.TrustStatus) {
	for _, item := range Review(places).Items {
		all = append(all, item.Status)
	}
	return all
}

func TestAChangeToAnItemOrItsFilesEndsOnlyItsOwnTrust(t *testing.T) {
	const yes, no, changed = skeptype.Trusted, skeptype.Untrusted, skeptype.TrustChanged
	for file, want := range map[string][]skeptype.TrustStatus{
		"check.sh": {changed, yes, yes}, "later.sh": {yes, changed, yes}, "server.js": {yes, yes, changed},
		".mcp.json": {yes, yes, changed}, "other.go": {yes, yes, yes},
	} {
		places := project(t)
		assert.Equal(t, []skeptype.TrustStatus{no, no, no}, states(places))
		require.NoError(t, Grant(places, Review(places)))
		content := `{"mcpServers": {"my docs": {"command": "node", "args": ["server.js"], "env": {"A": "b"}}}}`
		require.NoError(t, os.WriteFile(places.Dir+"/"+file, []byte(content), 0o600))
		assert.Equal(t, want, states(places), file)
		require.NoError(t, Revoke(places))
		assert.Equal(t, []skeptype.TrustStatus{no, no, no}, states(places))
	}
}

func TestOnlyWhatWasShownIsTrustedAndOnlyByAPerson(t *testing.T) {
	places := project(t)
	shown := Review(places)
	require.NoError(t, os.WriteFile(places.Dir+"/check.sh", []byte("two"), 0o600))
	assert.ErrorContains(t, Grant(places, shown), "changed since it was shown")
	t.Setenv("SKEP_COMMAND", "key")
	assert.ErrorContains(t, Grant(places, Review(places)), "only a person")
	assert.NotContains(t, states(places), skeptype.Trusted)
}

func TestInAWorktreeOnlyATrustedCopyOfAScriptRuns(t *testing.T) {
	const skipped = "a worktree has another check.sh"
	const same = "it is run as it is"
	// Each command has what comes of it if the worktree has changed the file, and if it lacks the file.
	for command, want := range map[string][2]string{
		`sh -e check.sh > log`:                        {"sh -e CHECKOUT > log", "sh -e CHECKOUT > log"},
		`uv run "${PWD}/check.sh"; true`:              {"uv run CHECKOUT; true", "uv run CHECKOUT; true"},
		`"$(git rev-parse --show-toplevel)"/check.sh`: {"CHECKOUT", "CHECKOUT"},
		`cd "$CLAUDE_PROJECT_DIR" && ./check.sh`:      {`cd "$CLAUDE_PROJECT_DIR" && CHECKOUT`, `cd "$CLAUDE_PROJECT_DIR" && CHECKOUT`},
		// None of these is surely the script that is run.
		`sh -c "$CLAUDE_PROJECT_DIR/first && $CLAUDE_PROJECT_DIR/check.sh"`: {skipped, same},
		`shellcheck "$CLAUDE_PROJECT_DIR/check.sh"`:                         {skipped, same},
		`grep -q check.sh && exit 2`:                                        {skipped, same},
		`rm -f check.sh`:                                                    {skipped, same},
		`python3 -m pytest check.sh`:                                        {skipped, same},
		`sh "$HOME/check.sh"`:                                               {skipped, same},
		`cd sub && sh check.sh`:                                             {skipped, same},
	} {
		places, worktree := project(t), t.TempDir()
		setHooks(t, places, `{"command": `+strconv.Quote(command)+`}`)
		require.NoError(t, Grant(places, Review(places)))
		items, _ := Items(places)
		outcome := func() string {
			standing := Check(places, items[0], worktree)
			if standing.Script == command && standing.Status == skeptype.Trusted {
				return same
			}
			return standing.Reason + strings.ReplaceAll(standing.Script, text.ShellWord(places.Dir+"/check.sh"), "CHECKOUT")
		}
		assert.Equal(t, want[1], outcome(), command)
		require.NoError(t, disk.Write(worktree+"/check.sh", []byte("one")))
		assert.Equal(t, same, outcome(), command)
		require.NoError(t, disk.Write(worktree+"/check.sh", []byte("two")))
		assert.Equal(t, want[0], outcome(), command)
	}
}

func setHooks(t *testing.T, places source.Places, handlers string) {
	require.NoError(t, disk.Write(places.Dir+"/.claude/settings.json", []byte(`{"hooks": {"Stop": [{"hooks": [`+handlers+`]}]}}`)))
}

func TestNoWayOfDisarmingAGuardIsSilent(t *testing.T) {
	for handlers, want := range map[string]string{
		`{"command": "guard", "async": true}`: "has changed", `{"command": "guard", "timeout": 0.001}`: "has changed",
		`{"command": "true"}`: "has changed", ``: "no longer runs", `{"command": "guard"},`: "no longer runs",
	} {
		places := project(t)
		setHooks(t, places, `{"command": "guard"}`)
		require.NoError(t, Grant(places, Review(places)))
		setHooks(t, places, handlers)
		warnings := func() []string {
			items, _ := Items(places)
			return append(Warnings(places, items), RemovalWarnings(places)...)
		}
		require.Len(t, warnings(), 1, handlers)
		assert.Contains(t, warnings()[0], want)
		require.NoError(t, Grant(places, Review(places)))
		assert.Empty(t, warnings())
	}
}
