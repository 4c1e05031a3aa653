package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/extension/skill"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// A change to these bytes makes every provider's cache miss, for every session that is resumed.
func TestTheToolsAreOfferedByteForByte(t *testing.T) {
	noTypes := func() agenttype.Catalog { return agenttype.Catalog{} }
	tailored := session.Scope{Type: skeptype.TypeLead, Policy: wire.Policy{Mode: skeptype.ModePlan}}
	tailored.Caller.Config.Channels = map[string]config.Channel{"team": {}}
	tailored.AgentTypes = func() agenttype.Catalog {
		return agenttype.Catalog{Types: []agenttype.Type{{Name: "reviewer", Description: "Reviews a change."}}}
	}
	tailored.Skills = func() skill.Catalog {
		return skill.Catalog{Skills: []skill.Skill{{Name: "pdf", Description: "Fills in PDF forms.", ForModel: true}}}
	}
	for name, scope := range map[string]session.Scope{
		"lead":          {Type: skeptype.TypeLead, AgentTypes: noTypes, Skills: noSkills},
		"coder":         {Type: skeptype.TypeCoder, AgentTypes: noTypes, Skills: noSkills},
		"explore":       {Type: skeptype.TypeExplore, AgentTypes: noTypes, Skills: noSkills},
		"lead-tailored": tailored,
	} {
		var got bytes.Buffer
		for _, offered := range builtInTools(scope, map[string]string{"lead-tailored": "gpt-6.1-sol"}[name]) {
			require.NoError(t, json.NewEncoder(&got).Encode(offered))
		}
		path := filepath.Join("testdata", name+".jsonl")
		if *update {
			require.NoError(t, os.WriteFile(path, got.Bytes(), 0o644))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), got.String(), name)
	}
}

var update = flag.Bool("update", false, "rewrite the golden files")

func TestTheToolsOfAServerThatHasGoneStayOnOffer(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "own"}, nil)
	server.AddTool(&mcp.Tool{Name: "find", Description: "Finds a <b>.", InputSchema: map[string]string{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, nil })
	served := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	scope := newRig(t, t.TempDir(), skeptype.ModeManual).scope
	scope.Caller.Config.MCP = map[string]config.MCPServer{"own": {URL: served.URL}}
	offer := func() []model.Tool {
		hub := &mcphub.Hub{} // Each is that of a new engine.
		defer hub.Close()
		return Dispatcher{Hub: hub}.Offer(t.Context(), scope, "")
	}
	before := offer()
	require.Equal(t, "mcp__own__find", before[len(before)-1].Name)
	served.CloseClientConnections()
	served.Close()
	assert.Equal(t, before, offer())
}

func TestAPlanOutsidePlanModeIsNotCalledApproved(t *testing.T) {
	assert.Contains(t, newRig(t, t.TempDir(), skeptype.ModeAuto).call(`exit_plan_mode {"plan":"x"}`).Text, "is off")
}

func TestEachDescriptionIsTrueForItsReader(t *testing.T) {
	for _, agent := range []skeptype.AgentType{skeptype.TypeCoder, skeptype.TypeExplore, skeptype.TypePlan} {
		offered := builtInTools(session.Scope{Type: agent, Skills: noSkills}, "")
		said := text.JSON(offered, "")
		for _, other := range all {
			name := other.define().name
			if !slices.ContainsFunc(offered, func(t model.Tool) bool { return t.Name == name }) && strings.Contains(name, "_") {
				assert.NotContains(t, said, name, "a %s agent has no such tool", agent)
			}
		}
		for _, argument := range []string{"run_in_background", "service", "unsandboxed"} {
			assert.Equal(t, agent == skeptype.TypeCoder, strings.Contains(said, argument), "%s, for %s", argument, agent)
		}
		assert.NotContains(t, said, "the session is stopped", "an agent's services end with it")
	}
}

func noSkills() skill.Catalog { return skill.Catalog{} }
