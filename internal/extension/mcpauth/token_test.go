package mcpauth

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/skep/skep/internal/sys/disk"
)

// rotating takes only its newest access token, and each refresh token once.
type rotating struct {
	mu        sync.Mutex
	refreshes int
	failure   int
}

func (s *rotating) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path != "/token" && r.Header.Get("Authorization") == fmt.Sprint("Bearer a", s.refreshes):
		_, _ = io.Copy(w, r.Body)
	case r.URL.Path != "/token":
		w.WriteHeader(http.StatusUnauthorized)
	case s.failure != 0:
		w.WriteHeader(s.failure)
	case r.FormValue("refresh_token") != fmt.Sprint("r", s.refreshes):
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": "invalid_grant"}`)
	default:
		s.refreshes++
		fmt.Fprintf(w, `{"access_token": "a%d", "refresh_token": "r%[1]d", "expires_in": 3600}`, s.refreshes)
	}
}

func loggedIn(t *testing.T, refreshToken string) (Server, *rotating) {
	remote := &rotating{}
	site := httptest.NewServer(remote)
	t.Cleanup(site.Close)
	server := Server{Name: "docs", URL: site.URL, Folder: t.TempDir(), Transport: http.DefaultTransport}
	require.NoError(t, disk.WriteJSON(server.file(), login{
		TokenURL: site.URL + "/token", AuthStyle: oauth2.AuthStyleInParams, Token: &oauth2.Token{AccessToken: "old", RefreshToken: refreshToken},
	}))
	return server, remote
}

func post(server Server) (string, error) {
	response, err := (&http.Client{Transport: server}).Post(server.URL, "", strings.NewReader("body"))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	echoed, err := io.ReadAll(response.Body)
	return string(echoed), err
}

func TestManyCallersShareOneRefresh(t *testing.T) {
	server, remote := loggedIn(t, "r0")
	var callers sync.WaitGroup
	for range 32 {
		callers.Go(func() {
			echoed, err := post(server)
			assert.NoError(t, err)
			assert.Equal(t, "body", echoed)
		})
	}
	callers.Wait()
	assert.Equal(t, 1, remote.refreshes)
}

func TestAnOutageKeepsTheLoginAndARefusalNamesTheCommand(t *testing.T) {
	server, remote := loggedIn(t, "r0")
	remote.failure = http.StatusBadGateway
	_, err := post(server)
	require.ErrorIs(t, err, ErrNoToken, "the call is then known not to have been made")
	remote.failure = 0
	_, err = post(server)
	require.NoError(t, err)

	server, _ = loggedIn(t, "revoked")
	for range 2 {
		_, err = post(server)
		assert.ErrorContains(t, err, `run "skep mcp login docs"`)
	}
}
