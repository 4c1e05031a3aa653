package mcphub

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/mcpauth"
)

// Login is how a remote server is logged in to.
func (w Workspace) Login(name string) mcpauth.Server {
	return mcpauth.Server{Name: name, URL: w.Servers[name].URL, Folder: w.Logins, Transport: config.Env(w.Env).Network()}
}

func (s *server) remoteTransport() mcp.Transport {
	client := &http.Client{
		Transport: remote{s.config.Headers, s.login},
		// No redirect is followed, since the headers may hold a key.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if s.config.SSE {
		return &mcp.SSEClientTransport{Endpoint: s.config.URL, HTTPClient: client}
	}
	return &mcp.StreamableClientTransport{Endpoint: s.config.URL, MaxRetries: 1, HTTPClient: client}
}

// remote gives each request its headers and its token, and notes whether the server took it.
type remote struct {
	headers map[string]string
	login   mcpauth.Server
}

func (r remote) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range r.headers {
		request.Header.Set(name, value)
	}
	next := http.RoundTripper(r.login)
	if request.Header.Get("Authorization") != "" {
		next = r.login.Transport
	}
	noted, isCall := request.Context().Value(deliveryKey{}).(*delivery)
	if !isCall {
		return next.RoundTrip(request)
	}
	noted.taken.Add(1)
	response, err := next.RoundTrip(request)
	if isUntaken(response, err) {
		noted.taken.Add(-1)
	}
	return response, err
}

// isUntaken reports whether a request was never sent, or was refused. A server that has forgotten a session answers
// with 404, as it should, or with 400.
func isUntaken(response *http.Response, err error) bool {
	if err == nil {
		return response.StatusCode/100 == 4 && response.StatusCode != http.StatusRequestTimeout
	}
	network, _ := errors.AsType[*net.OpError](err)
	return errors.Is(err, mcpauth.ErrLogin) || errors.Is(err, mcpauth.ErrNoToken) || network != nil && network.Op == "dial"
}

// delivery counts the requests of one call that a remote server may have acted on. The SDK's error cannot tell, since
// all the calls in hand get the same one when their connection fails.
type delivery struct{ taken atomic.Int32 }

type deliveryKey struct{}

func trackDelivery(ctx context.Context) (context.Context, *delivery) {
	noted := &delivery{}
	return context.WithValue(ctx, deliveryKey{}, noted), noted
}
