package tools

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

func TestAHookSeesEachCallAsClaudeCodeWouldMakeIt(t *testing.T) {
	patch := text.JSON("*** Begin Patch\n*** Add File: n\n+new\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** End Patch", "")
	for call, want := range map[string]string{
		`shell {"cmd": "ls"}`:                                                                    `Bash {"command":"ls"}`,
		`read_file {"path": "sub/../a", "limit": "5"}`:                                           `Read {"file_path":"/p/a","limit":5}`,
		`Write {"file_path": "a", "content": "x"}`:                                               `Write {"content":"x","file_path":"/p/a"}`,
		`edit_file {"path": "a", "edits": [{"old_string": "x", "new_string": "y"}]}`:             `Edit {"file_path":"/p/a","new_string":"y","old_string":"x","replace_all":false}`,
		`MultiEdit {"path": "a", "edits": [{"old": "x", "new": "y"}, {"old": "v", "new": "w"}]}`: `Edit {"file_path":"/p/a","new_string":"y\nw","old_string":"x\nv"}`,
		`apply_patch {"input": ` + patch + `}`: `Write {"content":"new\n","file_path":"/p/n"}; Write {"content":"","file_path":"/p/a"}; ` +
			`Edit {"file_path":"/p/b","new_string":"y\n","old_string":"x\n"}`,
		`agent_swarm {"setup": "npm ci"}`: `agent_swarm {"setup":"npm ci"}; Bash {"command":"npm ci"}`,
		`mcp__x__pay {"to": null}`:        `mcp__x__pay {"to": null}`,
	} {
		in := newRig(t, "/p", skeptype.ModeYolo).invocation(call)
		_, err := decodeCall(in.Scope, &in.ToolCall)
		require.NoError(t, err, call)
		var views []string
		for _, view := range in.hookViews() {
			views = append(views, view.names[0]+" "+string(view.input))
		}
		assert.Equal(t, want, strings.Join(views, "; "))
	}
}
