package agenttype_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestFilesAsPeopleHaveThem(t *testing.T) {
	dir, h := t.TempDir(), home.Home{Dir: t.TempDir()}
	for path, content := range map[string]string{
		dir + "/.claude/agents/a.md": "\ufeff---\r\nname: Reviewer\r\ndescription: Use it. Example: user: " +
			"\"review\"\\n\r\ntools: Read, Grep, WebSearch\r\nmodel: sonnet\r\ncolor: red\r\n---\r\nBe strict.\r\n",
		dir + "/.skep/agents/fixer.md": "---\ntools:\n  - Edit\n  - Bash(git add:*)\n  - " +
			"mcp__docs\ndisallowedTools: mcp__docs__delete\nmodel: small\n---\nFix.",
		dir + "/.skep/agents/bad.md":  "---\nname: bad\ntools: {a: b}\n---\nx",
		dir + "/.skep/agents/plan.md": "---\ndescription: d\nname: Plan\n---\nx",
		h.Agents() + "/fixer.md":      "---\n---\nShadowed.",
		h.Agents() + "/plain.md":      "No front matter.",
	} {
		require.NoError(t, disk.Write(path, []byte(content)))
	}
	load := func() agenttype.Catalog { return agenttype.Load(source.Places{Home: h, Dir: dir}) }
	reviewer, err := agenttype.Find("REVIEWER", load)
	require.NoError(t, err)
	assert.Equal(t, agenttype.Type{
		Name: "reviewer", Description: `Use it. Example: user: "review"\n`, Base: skeptype.TypeExplore,
		Instructions: "Be strict.", FromProject: true, Path: dir + "/.claude/agents/a.md",
		Tools: wire.Toolset{Limited: true, Only: []string{"read_file", "grep", "websearch"}},
	}, reviewer)

	fixer, _ := agenttype.Find("fixer", load)
	assert.Equal(t, []string{"coder", "small", "Fix."}, []string{string(fixer.Base), fixer.Model, fixer.Instructions})
	for tool, want := range map[string]bool{
		"edit_file": true, "bash": true, "write_file": false, "mcp__docs__Find": true, "mcp__docs__delete": false,
		"mcp__docs2__a": false,
	} {
		assert.Equal(t, want, fixer.Tools.Has(tool), tool)
	}
	_, err = agenttype.Find("bad", load)
	assert.Regexp(t, `(?s)bad\.md: .*line 3.*plan\.md: line 3: plan is built in.*plain\.md: line 1`, err)
}

func TestAFileForClaudeCodeChoosesNoUnknownModelAndGrantsNothing(t *testing.T) {
	places := source.Places{Home: home.Home{Dir: t.TempDir()}, Dir: t.TempDir(), User: t.TempDir()}
	define := func(front string) agenttype.Type {
		require.NoError(t, disk.Write(places.User+"/.claude/agents/a.md", []byte("---\n"+front+"\n---\nWork.")))
		found, err := agenttype.Find("a", func() agenttype.Catalog { return agenttype.Load(places) })
		require.NoError(t, err)
		return found
	}
	for _, name := range []string{"fable", "Opus", "sonnet[1m]", "claude-opus-5-5"} {
		assert.Empty(t, define("model: "+name).ModelBeside("kimi-k3"), name)
	}
	assert.Equal(t, "claude-opus-5-5", define("model: claude-opus-5-5[1m]").ModelBeside("claude-sonnet-5-6"))
	assert.Equal(t, skeptype.TypePlan, define("permissionMode: plan\ntools: Bash, Edit").Base)
	assert.Equal(t, skeptype.TypeExplore, define("permissionMode: bypassPermissions\ntools: Read").Base)
}
