package agenttype_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/extension/agenttype"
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
	load := func() agenttype.Catalog { return agenttype.Load(h, dir) }
	reviewer, err := agenttype.Find("REVIEWER", load)
	require.NoError(t, err)
	assert.Equal(t, agenttype.Type{
		Name: "reviewer", Description: `Use it. Example: user: "review"\n`, Base: skeptype.TypeExplore,
		Instructions: "Be strict.", FromProject: true,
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
