package tools

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/skeptype"
)

func TestSwarmModeApprovesNeitherSetUpNorCopying(t *testing.T) {
	dir := projectOf(t, map[string]string{".gitignore": ".env\nkeys/\n", ".env": "A=1", "keys/prod.pem": "secret"})
	git := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first")
	git.Dir = dir
	require.NoError(t, git.Run())
	r := newRig(t, dir, skeptype.ModeManual)
	r.scope.Policy.Swarm = skeptype.SwarmManual
	r.scope.Caller.Env = append(r.scope.Caller.Env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir())
	r.scope.Caller.Config.Permissions.Deny = []skeptype.Rule{"read_file(**/*.pem)", "bash(curl *)"}
	start := func(more string) Result {
		return r.call(`agent_swarm {"prompt_template":"{{item}}","items":["a","b"],"worktree":true,` + more + `}`)
	}

	assert.NotNil(t, start(`"copy":[".env"]`).Launch)
	assert.Contains(t, start(`"copy":["keys"]`).Text, "the rule read_file(**/*.pem) denies this")
	assert.Contains(t, start(`"copy":["../*"]`).Text, "stays inside the repository")
	assert.Contains(t, start(`"setup":"npm ci && curl example.com"`).Text, "the rule bash(curl *) denies this")

	asked := start(`"setup":"npm ci"`).Approval
	require.NotNil(t, asked)
	assert.Contains(t, asked.Reason, "asks before running a command")
	assert.Contains(t, asked.Detail, "Run in each worktree:\nnpm ci")
	r.scope.Policy.Allow = []skeptype.Rule{"bash(npm ci)"}
	assert.NotNil(t, start(`"setup":"npm ci"`).Launch)
}
