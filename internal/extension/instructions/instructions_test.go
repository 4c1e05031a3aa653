package instructions

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/extension/source/sourcetest"
)

func load(places source.Places) (prompt string, findings []string) {
	loaded := Load(places)
	return strings.Join(loaded.Sections, "\n"), sourcetest.Lines(places, loaded.Findings)
}

func TestEachFileIsLoadedOnceWithTheNearestLast(t *testing.T) {
	places := sourcetest.Make(t, map[string]string{
		"skep/AGENTS.md": "own @~/notes.md", "user/notes.md": "notes", "user/.claude/CLAUDE.md": "for Claude",
		"repo/AGENTS.md": "\ufeffagents\r\n", "repo/CLAUDE.md": "@AGENTS.md\nclaude, see @docs/a\\ b.md.",
		"repo/docs/a b.md": "style @../CLAUDE.md", "repo/CLAUDE.local.md": "agents",
		"repo/.claude/rules/go.md": "---\npaths: ['*.go']\n---\ngofmt", "repo/sub/CLAUDE.md": "->AGENTS.md",
		"repo/sub/AGENTS.md": "nearest",
	})
	places.Dir += "/sub"
	prompt, findings := load(places)
	assert.Regexp(t, `(?s)^# The person's own.*own.*notes.*agents.*claude.*style.*only for the files.*gofmt.*nearest$`, prompt)
	for _, once := range []string{"\nagents", "claude, see", "nearest"} {
		assert.Equal(t, 1, strings.Count(prompt, once), once)
	}
	assert.NotContains(t, prompt, "for Claude")
	assert.Contains(t, findings, "unused ../CLAUDE.local.md: it is the same as ../AGENTS.md, which is loaded")
	assert.Contains(t, findings, "unused CLAUDE.md: it is the same file as AGENTS.md")
	assert.Contains(t, findings[len(findings)-1], "unused ~/.claude/CLAUDE.md: it is another agent's")
}

func TestAnImportNeverLeavesTheRepository(t *testing.T) {
	places := sourcetest.Make(t, map[string]string{
		"user/1": "SECRET", "user/2": "SECRET", "user/3": "SECRET", "user/4": "SECRET", "user/5": "SECRET", "user/6": "SECRET",
		"repo/link.md": "->../user/3", "repo/folder": "->../user", "repo/AGENTS.md": "->../user/6",
		"repo/.env": "SECRET", "repo/.git/config": "SECRET", "repo/logo.png": "\x00SECRET",
	})
	imports := "@~/1 @../user/2 @link.md @folder/4 @" + places.User + "/5 @.env @.git/config @logo.png"
	require.NoError(t, os.WriteFile(places.Dir+"/CLAUDE.md", []byte(imports), 0o600))
	prompt, findings := load(places)
	assert.NotContains(t, prompt, "SECRET")
	all := strings.Join(findings, "\n")
	assert.Equal(t, 9, strings.Count(all, "skipped "), all)
	assert.Equal(t, 6, strings.Count(all, "it is outside the repository"), all)
}

func TestOnlyAPathOutsideCodeIsAnImport(t *testing.T) {
	markdown := "Mail a@b.md. Use `@no.md`, (@one.md), **@two.md#part**\n````md\n```\n@no.md\n```\n````\n- @three.md"
	assert.Equal(t, []string{"one.md", "two.md", "three.md"}, importsOf(markdown))
}

func TestWhatIsPastALimitIsNamed(t *testing.T) {
	files := map[string]string{"repo/CLAUDE.md": "@1.md @alice", "repo/AGENTS.md": strings.Repeat("long ", 300_000)}
	for i := 1; i <= 5; i++ {
		files[fmt.Sprintf("repo/%d.md", i)] = fmt.Sprintf("hop%d @%d.md", i, i+1)
	}
	prompt, findings := load(sourcetest.Make(t, files))
	assert.Contains(t, prompt, "hop4")
	assert.NotContains(t, prompt, "hop5")
	assert.Regexp(t, `(?s)skipped AGENTS.md: only its first 32000.*skipped 5.md: .*over 4 imports.*unused alice: .*no such file`,
		strings.Join(findings, "\n"))
}

func TestASubfoldersFileIsPointedTo(t *testing.T) {
	dir := sourcetest.Make(t, map[string]string{"repo/CLAUDE.md": "top", "repo/a/CLAUDE.md": "a", "repo/a/b/x.go": ""}).Dir
	assert.Equal(t, []string{dir + "/a/CLAUDE.md"}, Nearer(dir, dir+"/a/b/x.go"))
	assert.Empty(t, Nearer(dir, dir+"/a/CLAUDE.md"))
	assert.Empty(t, Nearer(dir, dir+"/x.go"))
}

func TestALinkedFolderIsHeldToTheRules(t *testing.T) {
	prompt, findings := load(sourcetest.Make(t, map[string]string{"repo/private/n.md": "SECRET", "repo/.claude/rules": "->../private"}))
	assert.Empty(t, prompt)
	assert.Equal(t, []string{"skipped .claude/rules/n.md: not loaded, since agents may not read it"}, findings)
}

func TestEqualFilesEachHaveTheirOwnImports(t *testing.T) {
	places := sourcetest.Make(t, map[string]string{
		"repo/CLAUDE.md": "@README.md @pkg", "repo/README.md": "top", "repo/pkg/CLAUDE.md": "@README.md @pkg", "repo/pkg/README.md": "inner",
	})
	places.Dir += "/pkg"
	prompt, findings := load(places)
	assert.Regexp(t, `(?s)top.*inner`, prompt)
	assert.NotContains(t, strings.Join(findings, "\n"), "skipped", "a folder is only mentioned")
}
