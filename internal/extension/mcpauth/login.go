package mcpauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Options is what a login needs.
type Options struct {
	// Show is given the address that the person must open in a browser.
	Show func(address string)
	// ClientID and ClientSecret are for a server that does not register clients by itself.
	ClientID, ClientSecret string
	// Port is where the browser comes back to, on this machine. Zero means any.
	Port int
}

const (
	loginTimeout = 10 * time.Minute
	callbackPath = "/callback"
)

// Login has a person log in with their browser, and saves the tokens.
func (s Server) Login(ctx context.Context, options Options) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("nobody logged in within %v", loginTimeout))
	defer cancel()
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(options.Port)))
	if err != nil {
		return fmt.Errorf("%w: choose another --port", err)
	}
	defer listener.Close()
	show, wasShown := options.Show, false
	options.Show = func(address string) {
		wasShown = true
		show(address)
	}
	handler, err := auth.NewAuthorizationCodeHandler(s.loginConfig(listener, options))
	if err != nil {
		return err
	}
	request, challenge, err := s.knock(ctx)
	if err != nil {
		return err
	}
	defer challenge.Body.Close()
	if challenge.StatusCode != http.StatusUnauthorized {
		return wire.Invalidf("%s asks for no login: with no token, it answers %s", s.Name, challenge.Status)
	}
	err = handler.Authorize(ctx, request, challenge)
	if err != nil && options.ClientID == "" && !wasShown {
		return fmt.Errorf("%w. If the server does not register clients, give --client-id", err)
	}
	return err
}

// knock sends a request with no token, since the refusal says where to log in.
func (s Server) knock(ctx context.Context) (*http.Request, *http.Response, error) {
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
		`"capabilities":{},"clientInfo":{"name":"skep","version":"1"}}}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, strings.NewReader(initialize))
	if err != nil {
		return nil, nil, wire.Invalidf("the URL of %s is not valid", s.Name)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := s.Transport.RoundTrip(request)
	return request, response, err
}

func (s Server) loginConfig(listener net.Listener, options Options) *auth.AuthorizationCodeHandlerConfig {
	redirect := "http://" + listener.Addr().String() + callbackPath
	resource := s.URL
	settings := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true, Client: s.client(),
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			page, err := url.Parse(args.URL)
			if err != nil || page.Scheme != "https" && page.Scheme != "http" {
				return nil, fmt.Errorf("the server's login page, %q, is no web address", text.OneLine(args.URL, 200))
			}
			resource = cmp.Or(page.Query().Get("resource"), resource)
			return awaitBrowser(ctx, listener, page, options.Show)
		},
		NewTokenSource: func(ctx context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			saved := login{
				ID: rand.Text(), ClientID: client.ClientID, ClientSecret: client.ClientSecret, Resource: resource,
				TokenURL: client.Endpoint.TokenURL, AuthStyle: client.Endpoint.AuthStyle, Token: token,
			}
			return oauth2.StaticTokenSource(token), s.change(ctx, func(path string) error { return disk.WriteJSON(path, saved) })
		},
	}
	if options.ClientID == "" {
		settings.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName: "skep", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
				GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
			},
		}
		return settings
	}
	settings.PreregisteredClient = &oauthex.ClientCredentials{ClientID: options.ClientID}
	if options.ClientSecret != "" {
		settings.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: options.ClientSecret}
	}
	return settings
}

// awaitBrowser waits for the redirect that has this login's state. Any other request is turned away.
func awaitBrowser(ctx context.Context, listener net.Listener, page *url.URL, show func(string)) (*auth.AuthorizationResult, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != callbackPath || r.URL.Query().Get("state") != page.Query().Get("state") {
			http.NotFound(w, r)
			return
		}
		http.Error(w, "skep has the answer. You can close this page, and go back to the terminal.", http.StatusOK)
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		closing, cancel := context.WithTimeout(ctx, time.Second) // A browser may keep an idle connection open.
		defer cancel()
		_ = server.Shutdown(closing)
	}()
	show(page.String())
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("the login was refused: %s", text.OneLine(cmp.Or(answer.Get("error_description"), answer.Get("error")), 300))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	}
}
