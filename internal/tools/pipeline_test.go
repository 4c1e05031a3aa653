package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const oneStage = "\nstages:\n- name: find\n  template: Look at {{item}}\n"

func startPipeline(r *rig, file string) Result {
	require.NoError(r, os.WriteFile(filepath.Join(r.scope.Dir, "p.yaml"), []byte(file), 0o600))
	return r.call(`pipeline {"path":"p.yaml"}`)
}

func TestAPipelineNeedsASwarmsPermissionAndShowsItsStages(t *testing.T) {
	r := newRig(t, projectOf(t, nil), skeptype.ModeManual)
	file := "items: [a, b]" + oneStage + "- {name: sum, type: explore, gather: true, template: 'Sum {{items}}', max_items: 5}"
	asked := startPipeline(r, file).Approval
	require.NotNil(t, asked)
	assert.Contains(t, asked.Reason, "starting a swarm")
	assert.Contains(t, asked.Detail, `2 stages on 2 items: p.yaml
1. find: an agent for each item
   Prompt: Look at {{item}}
2. sum: an agent for all the items, type explore, up to 5 items
`)
	r.scope.Policy.Allow = []skeptype.Rule{"agent_swarm"}
	assert.NotNil(t, startPipeline(r, file).Launch)
	r.scope.Caller.Config.Permissions.Deny = []skeptype.Rule{"agent(explore)"}
	assert.Contains(t, startPipeline(r, file).Text, "the rule agent(explore) denies this")
	assert.Contains(t, r.call(`pipeline {"path":"p.yaml","pipeline_id":"other.p1"}`).Text, "this session has no pipeline")
}

func TestSwarmModeApprovesNeitherAPipelinesCommandsNorItsPaths(t *testing.T) {
	outside := projectOf(t, map[string]string{"rows.txt": "secret\nsecret\n", "schema.json": "{}"})
	r := newRig(t, projectOf(t, map[string]string{"key.pem": "secret", "link": "->" + outside}), skeptype.ModeManual)
	r.scope.Policy.Swarm = skeptype.SwarmManual
	r.scope.Caller.Config.Permissions.Deny = []skeptype.Rule{"bash(curl *)", "read_file(**/*.pem)"}
	assert.NotNil(t, startPipeline(r, "items: [a]"+oneStage).Launch)

	for file, want := range map[string]string{
		"items: {command: make list}" + oneStage:               "Runs, for the items: make list",
		"items: [a]" + oneStage + "  verify: make test":        "Runs to check each answer: make test",
		"items: [a]" + oneStage + "  schema: link/schema.json": outside + "/schema.json",
		"items: " + outside + "/rows.txt" + oneStage:           outside + "/rows.txt",
	} {
		asked := startPipeline(r, file).Approval
		require.NotNil(t, asked, file)
		assert.Contains(t, asked.Detail, want)
		assert.NotContains(t, asked.Detail+asked.Reason, "secret", "though the file's fault would quote it")
	}
	require.NoError(t, os.WriteFile(outside+"/p.yaml", []byte("items: [a]"+oneStage+"  type: secret"), 0o600))
	assert.NotNil(t, r.call(`pipeline {"path":"link/p.yaml"}`).Approval, "its fault would quote it")
	for _, file := range []string{
		"items: {command: curl x}" + oneStage, "items: [a]" + oneStage + "  verify: true && curl x",
		"items: key.pem" + oneStage, "items: [a]" + oneStage + "  schema: key.pem",
	} {
		assert.Regexp(t, "^Error: .*the rule .* denies this", startPipeline(r, file).Text, file)
	}
}

func TestWhatWasApprovedRunsThoughTheFileHasChanged(t *testing.T) {
	r := newRig(t, projectOf(t, nil), skeptype.ModeManual)
	asked := startPipeline(r, "items: [a]"+oneStage).Approval
	require.NotNil(t, asked)
	r.calls, r.decision = 0, &wire.Decision{Allow: true, Shown: wire.DigestDetail(asked.Detail)}
	launch := startPipeline(r, "description: Another\nitems: {command: rm -r .}"+oneStage).Launch
	require.NotNil(t, launch)
	assert.Equal(t, "p.yaml", launch.Pipeline.Description)
}

func TestTheExampleInThePipelineToolsDescriptionRuns(t *testing.T) {
	r := newRig(t, projectOf(t, nil), skeptype.ModeAuto)
	paragraphs := strings.Split(describe("pipeline", r.scope), "\n\n")
	assert.NotNil(t, startPipeline(r, paragraphs[1]).Launch)
}
