package mcphub

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/source/sourcetest"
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

func TestWhatAServerPrintsBesideItsMessagesIsSetAside(t *testing.T) {
	const message = `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
	var rest lastWords
	passed, err := io.ReadAll(onlyMessages(strings.NewReader("Welcome!\n{\"level\":\"info\"}\n\nStarting..."+message+message), &rest))
	require.NoError(t, err)
	assert.Equal(t, message+message, string(passed))
	assert.Equal(t, `Welcome! {"level":"info"}`, rest.String())
}

func TestACallInAnExpiredSessionIsMadeOnceInANewOne(t *testing.T) {
	for status, body := range map[int]string{
		http.StatusNotFound: "", http.StatusBadRequest: `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session"}}`,
	} {
		var (
			calls   atomic.Int32
			current atomic.Value
			expired sync.Map
		)
		served := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
		served.AddTool(&mcp.Tool{Name: "pay", InputSchema: map[string]any{"type": "object"}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				calls.Add(1)
				return &mcp.CallToolResult{}, nil
			})
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return served }, nil)
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, isOver := expired.Load(r.Header.Get("Mcp-Session-Id")); isOver {
				http.Error(w, body, status)
				return
			}
			current.Store(r.Header.Get("Mcp-Session-Id"))
			handler.ServeHTTP(w, r)
		}))
		var hub Hub
		tool, err := hub.Find(t.Context(), Workspace{Servers: map[string]config.MCPServer{"s": {URL: site.URL}}}, "mcp__s__pay")
		require.NoError(t, err)
		require.NotEmpty(t, current.Load())
		expired.Store(current.Load(), true)
		_, err = tool.Call(t.Context(), json.RawMessage(`{}`))
		assert.NoError(t, err, status)
		assert.EqualValues(t, 1, calls.Load())
		hub.Close()
		site.CloseClientConnections()
		site.Close()
	}
}

func TestARepositorysServersAsPeopleHaveThem(t *testing.T) {
	places := sourcetest.Make(t, map[string]string{"repo/.mcp.json": `{"mcpServers": {
		"My.Docs": {"command": "${BIN:-npx}", "args": ["${PACKAGE}"], "env": {"A": "${UNSET}"}},
		"off": {"command": "x", "disabled": true}, "old": {"type": "sse", "url": "http://x"}, "empty": {}}}`})
	servers, findings := LoadProject(places)
	require.Len(t, servers, 2)
	expanded, unset := servers[0].Expanded(config.Env{"PACKAGE=docs"}.Get)
	assert.Equal(t, []string{"My_Docs", "npx", "docs", "UNSET"}, slices.Concat([]string{servers[0].Name}, expanded.Command, unset))
	assert.True(t, servers[1].SSE)
	assert.Regexp(t, `^skipped .*"empty".*command or a url\nunused .*off is turned off$`, strings.Join(sourcetest.Lines(places, findings), "\n"))
}
