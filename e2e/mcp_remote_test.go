package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

// remoteTool serves one tool, which answers with its arguments.
func remoteTool(name, schema string) http.Handler {
	served := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	served.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "found " + string(call.Params.Arguments)}}}, nil
		})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return served }, nil)
}

func (w *world) serve(handler http.Handler) (address string) {
	site := httptest.NewServer(handler)
	w.Cleanup(func() {
		site.CloseClientConnections()
		site.Close()
	})
	return site.URL
}

// issuer guards a server by OAuth. It checks PKCE, and ends the login if a refresh token is used twice.
type issuer struct {
	guarded http.Handler

	mu        sync.Mutex
	challenge string
	issued    int
	access    string
}

func (s *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.admit(w, r) {
		s.guarded.ServeHTTP(w, r)
	}
}

func (s *issuer) admit(w http.ResponseWriter, r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	base := "http://" + r.Host
	answer := func(status int, fields args) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(fields)
	}
	switch r.URL.Path {
	case "/resource":
		answer(http.StatusOK, args{"resource": base + "/mcp", "authorization_servers": []string{base}})
	case "/.well-known/oauth-authorization-server":
		answer(http.StatusOK, args{
			"issuer": base, "authorization_endpoint": base + "/authorize", "token_endpoint": base + "/token",
			"registration_endpoint": base + "/register", "code_challenge_methods_supported": []string{"S256"},
		})
	case "/register":
		answer(http.StatusCreated, args{"client_id": "registered", "token_endpoint_auth_method": "none"})
	case "/authorize":
		s.challenge = r.FormValue("code_challenge")
		back := url.Values{"code": {"code"}, "state": {r.FormValue("state")}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	case "/token":
		answer(s.issue(r))
	default:
		if s.access != "" && r.Header.Get("Authorization") == "Bearer "+s.access {
			return true
		}
		w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", base+"/resource"))
		w.WriteHeader(http.StatusUnauthorized)
	}
	return false
}

func (s *issuer) issue(r *http.Request) (status int, _ args) {
	proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	isLogin := base64.RawURLEncoding.EncodeToString(proof[:]) == s.challenge
	isOwn := r.FormValue("client_id") == "registered" && r.FormValue("resource") == "http://"+r.Host+"/mcp"
	if !isOwn || !isLogin && r.FormValue("refresh_token") != fmt.Sprint("refresh", s.issued) {
		s.access = ""
		return http.StatusBadRequest, args{"error": "invalid_grant"}
	}
	s.issued++
	s.access = fmt.Sprint("access", s.issued)
	return http.StatusOK, args{"access_token": s.access, "refresh_token": fmt.Sprint("refresh", s.issued), "token_type": "Bearer"}
}

// expire refuses the access token from now on, and counts those that have been issued.
func (s *issuer) expire() (issued int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.access = ""
	return s.issued
}

func TestOneLoginAndOneRefreshServeAWholeSwarm(t *testing.T) {
	w := newWorld(t, steps(use("mcp__docs__find", args{"q": "x"})))
	w.mayRepeat(2)
	site := &issuer{guarded: remoteTool("find", `{"type": "object"}`)}
	w.configure(fmt.Sprintf("[mcp.docs]\nurl = %q", w.serve(site)+"/mcp"))
	const advice = `it needs a login: run "skep mcp login docs"`
	before := w.skep("run", "--permission", "auto", "go")
	assert.Contains(t, before.stderr, "Warning: the tools of the MCP server docs cannot be used: "+advice)

	login := w.launch(exec.CommandContext(w.ctx, "sh", "-c", `"$0" mcp login docs --no-open 2> address`, binary), "")
	address := regexp.MustCompile(`http\S+\n`)
	w.until("it shows the address", func() bool { return address.MatchString(w.read("address")) })
	page, err := http.Get(strings.TrimSpace(address.FindString(w.read("address"))))
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	require.Equal(t, "You are logged in to docs.\n", login.wait().stdout, w.read("address"))
	assert.Equal(t, "found {\"q\":\"x\"}\n", w.ok("run", "--permission", "auto", "go"))

	site.expire()
	for _, agent := range result[client.Swarm](w, w.swarm(16, "--permission", "auto"), 0).Agents {
		assert.Equal(t, `found {"q":"x"}`, agent.Output)
	}
	assert.Equal(t, 2, site.expire())
	w.ok("mcp", "logout", "docs")
	assert.Contains(t, w.ok("run", "--permission", "auto", "go"), advice)
}

func TestASchemaIsOfferedWholeOrPlainlyToAProviderThatRefusesThat(t *testing.T) {
	w := newWorld(t, steps(use("mcp__docs__find", args{"id": 2})))
	const schema = `{"type": "object", "properties": {"id": {"anyOf": [{"type": "string"}, {"enum": [1, 2]}]}}}`
	w.write(".mcp.json", fmt.Sprintf(`{"mcpServers": {"docs": {"type": "http", "url": "${DOCS:-%s}"}}}`, w.serve(remoteTool("find", schema))))
	w.ok("trust", "--yes")
	offered := func() string { return string(w.lastRequest().Tools[len(w.lastRequest().Tools)-1].Parameters) }
	assert.Equal(t, "found {\"id\":2}\n", w.ok("run", "--permission", "auto", "whole"))
	assert.JSONEq(t, strings.Replace(schema, `"enum"`, `"type": "integer", "enum"`, 1), offered())

	strict := standin.Start(testKey, steps(use("mcp__docs__find", args{"id": 2})))
	t.Cleanup(strict.Close)
	strict.Behave(standin.Provider{WantsPlainSchemas: true})
	assert.Equal(t, "found {\"id\":2}\n", w.with(strict.Env()...).ok("run", "--ephemeral", "--permission", "auto", "plain"))
	assert.Len(t, strict.Refused(), 1, "the refusal is remembered")
	assert.Contains(t, string(strict.Requests()[0].Body), `It must fit this JSON Schema: {\"anyOf\"`)
}
