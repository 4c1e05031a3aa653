package tools

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/agenttype"
	"github.com/skep/skep/internal/session"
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
	for name, scope := range map[string]session.Scope{
		"lead":          {Type: skeptype.TypeLead, AgentTypes: noTypes},
		"coder":         {Type: skeptype.TypeCoder, AgentTypes: noTypes},
		"explore":       {Type: skeptype.TypeExplore, AgentTypes: noTypes},
		"lead-tailored": tailored,
	} {
		var got bytes.Buffer
		for _, offered := range builtInTools(scope) {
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
