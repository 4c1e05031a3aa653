// Package mcpauth logs in to remote MCP servers by OAuth, and keeps each login fresh for all who use it.
package mcpauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// Server is a remote server that may want a login.
type Server struct {
	Name, URL string
	// Folder holds the logins.
	Folder    string
	Transport http.RoundTripper
}

// login is all that a refresh needs.
type login struct {
	// ID tells one login from the next.
	ID           string           `json:"id"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	Resource     string           `json:"resource"` // as the server names itself
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	Token        *oauth2.Token    `json:"token"`
}

// A login belongs to a URL, so that no other server is sent its token by taking its name.
func (s Server) file() string { return filepath.Join(s.Folder, string(wire.HashOf(s.URL))+".json") }

// LoginID changes with each login, and is empty while there is none.
func (s Server) LoginID() string {
	saved, _, _ := disk.ReadJSON[login](s.file())
	return saved.ID
}

// ErrNoToken matches the error of a request that was not sent, since its token could not be had.
var ErrNoToken = errors.New("there is no token")

// ErrLogin matches the error of a request that needs a person to log in.
var ErrLogin = errors.New("it needs a login")

// ErrNeedsLogin names the command that logs in.
func (s Server) ErrNeedsLogin() error {
	return fmt.Errorf(`%w: run "skep mcp login %s"`, ErrLogin, s.Name)
}

// RoundTrip sends a request with the saved token, if there is one. It never starts a login, since nobody may be there.
func (s Server) RoundTrip(request *http.Request) (*http.Response, error) {
	refused := ""
	for range 2 {
		token, err := s.token(request.Context(), refused)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoToken, err)
		}
		attempt := request.Clone(request.Context())
		if token != "" {
			attempt.Header.Set("Authorization", "Bearer "+token)
		}
		if refused != "" && request.GetBody != nil {
			if attempt.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		response, err := s.Transport.RoundTrip(attempt)
		if err != nil || response.StatusCode != http.StatusUnauthorized {
			return response, err
		}
		_ = response.Body.Close()
		if refused = token; token == "" {
			break
		}
	}
	return nil, s.ErrNeedsLogin()
}

const refreshTimeout = 30 * time.Second

// token is an access token that has not expired or been refused. It is empty if there is no login.
//
// Many servers give a new refresh token each time, and end the login if the old one is used again. So a refresh holds
// a lock against every other process, is not given up half way, and is saved before it is used.
func (s Server) token(ctx context.Context, refused string) (string, error) {
	isGood := func(saved login) bool { return saved.Token.Valid() && saved.Token.AccessToken != refused }
	saved, found, err := disk.ReadJSON[login](s.file())
	if err != nil || !found {
		return "", err
	} else if isGood(saved) {
		return saved.Token.AccessToken, nil
	}
	lock, err := disk.Lock(ctx, s.file()+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	switch saved, _, err = disk.ReadJSON[login](s.file()); {
	case err != nil:
		return "", err
	case isGood(saved):
		return saved.Token.AccessToken, nil
	case saved.Token == nil || saved.Token.RefreshToken == "":
		return "", s.ErrNeedsLogin()
	}
	return s.refresh(context.WithoutCancel(ctx), saved)
}

func (s Server) refresh(ctx context.Context, saved login) (string, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, s.client()), refreshTimeout)
	defer cancel()
	// Of the library's ways to ask for a token, only this one can name the resource, as MCP demands.
	client := clientcredentials.Config{
		ClientID: saved.ClientID, ClientSecret: saved.ClientSecret, TokenURL: saved.TokenURL, AuthStyle: saved.AuthStyle,
		EndpointParams: url.Values{
			"grant_type": {"refresh_token"}, "refresh_token": {saved.Token.RefreshToken}, "resource": {saved.Resource},
		},
	}
	fresh, err := client.Token(ctx)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok &&
		(refusal.ErrorCode == "invalid_grant" || refusal.ErrorCode == "invalid_client") {
		saved.Token = nil // No other agent need try it.
		return "", errors.Join(s.ErrNeedsLogin(), disk.WriteJSON(s.file(), saved))
	} else if err != nil {
		return "", fmt.Errorf("renewing its login: %w", err)
	}
	saved.Token = fresh
	return fresh.AccessToken, disk.WriteJSON(s.file(), saved)
}

func (s Server) client() *http.Client { return &http.Client{Transport: s.Transport} }

// change replaces or removes the login, while no refresh is about to save the old one.
func (s Server) change(ctx context.Context, do func(path string) error) error {
	if err := disk.MakeDir(s.Folder); err != nil {
		return err
	}
	lock, err := disk.Lock(ctx, s.file()+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	return do(s.file())
}

// Logout forgets the login, and reports whether there was one.
func (s Server) Logout(ctx context.Context) (wasLoggedIn bool, _ error) {
	return disk.Exists(s.file()), s.change(ctx, disk.Remove)
}
