package mcphub

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
)

func TestAwkwardNamesBecomeDistinctNamesThatProvidersTake(t *testing.T) {
	names := map[string]bool{}
	for _, name := range []string{"a.b", "a/b", "a_b", strings.Repeat("x", 80), strings.Repeat("x", 81)} {
		offered := (&server{name: "s"}).describeTool(&mcp.Tool{Name: name}).Name
		assert.Regexp(t, `^mcp__s__[A-Za-z0-9_-]{1,56}$`, offered)
		names[offered] = true
	}
	assert.Len(t, names, 5)
}

func TestAToolIsFoundAndCalledOverHTTP(t *testing.T) {
	served := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	served.AddTool(&mcp.Tool{Name: "echo", InputSchema: map[string]any{"type": "object"}},
		func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{
				Content: []mcp.Content{&mcp.TextContent{Text: string(request.Params.Arguments)}},
			}, nil
		})
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return served }, nil))
	defer site.Close()
	defer site.CloseClientConnections()
	var hub Hub
	defer hub.Close()
	workspace := Workspace{Servers: map[string]config.MCPServer{"s": {URL: site.URL}}}
	tool, err := hub.Find(t.Context(), workspace, "mcp__s__echo")
	require.NoError(t, err)
	result, err := tool.Call(t.Context(), json.RawMessage(`{"a":1}`))
	require.NoError(t, err)
	assert.Equal(t, []mcp.Content{&mcp.TextContent{Text: `{"a":1}`}}, result.Content)
}

func TestEachSessionReachesAServerWithItsOwnCertificates(t *testing.T) {
	served := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	site := httptest.NewTLSServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return served }, nil))
	defer site.Close()
	defer site.CloseClientConnections()
	file := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})
	require.NoError(t, os.WriteFile(file, certificate, 0o600))
	var hub Hub
	defer hub.Close()
	list := func(env ...string) error {
		servers := map[string]config.MCPServer{"s": {URL: site.URL}}
		_, err := hub.ServerTools(t.Context(), Workspace{Servers: servers, Env: env}, "s")
		return err
	}
	assert.ErrorContains(t, list(), "certificate")
	assert.NoError(t, list("SSL_CERT_FILE="+file))
	assert.ErrorContains(t, list(), "certificate")
}

func TestAServerThatDiesIsReportedWithItsLastWords(t *testing.T) {
	var hub Hub
	defer hub.Close()
	servers := map[string]config.MCPServer{"s": {Command: []string{"/bin/sh", "-c", "echo no token >&2"}}}
	_, err := hub.Find(t.Context(), Workspace{Servers: servers}, "mcp__s__echo")
	assert.ErrorContains(t, err, "no token")
}
