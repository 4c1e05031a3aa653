// Package acp serves editors, such as Zed and those of JetBrains, by the Agent Client Protocol.
//
// An editor's thread is a session. The editor only watches it, so the work goes on when the editor is closed.
package acp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/skeptype"
)

// agent answers one editor.
type agent struct {
	// ctx lasts for as long as the editor is there.
	ctx      context.Context
	client   *client.Client
	defaults client.Settings // of new sessions
	editor   *sdk.AgentSideConnection
	ready    chan struct{} // closed once editor is set
	output   *answerWatcher
	models   func() []skeptype.Model

	mu      sync.Mutex
	threads map[sdk.SessionId]*thread
}

// Serve answers an editor until that hangs up, or ctx ends. It stops no work.
func Serve(ctx context.Context, c *client.Client, defaults client.Settings, in io.Reader, out io.Writer) {
	ctx, cancel := context.WithCancel(ctx)
	a := &agent{
		ctx: ctx, client: c.WithMostAgents(0), defaults: defaults, threads: map[sdk.SessionId]*thread{},
		ready: make(chan struct{}), output: &answerWatcher{Writer: out},
	}
	a.models = sync.OnceValue(a.listModels)
	a.editor = sdk.NewAgentSideConnection(a, a.output, in)
	close(a.ready)
	select {
	case <-a.editor.Done():
	case <-ctx.Done():
	}
	cancel()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, t := range a.threads {
		t.subscription.Close()
	}
}

func (a *agent) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber, AuthMethods: []sdk.AuthMethod{},
		AgentInfo: &sdk.Implementation{Name: "skep", Version: engine.Version()},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{
				List: &sdk.SessionListCapabilities{}, Resume: &sdk.SessionResumeCapabilities{},
			},
		},
	}, nil
}

// NewSession stores nothing yet, since an editor opens many threads that never get a prompt.
func (a *agent) NewSession(_ context.Context, request sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	id, settings := client.NewID(), withEditor(a.defaults, request.Cwd, request.McpServers)
	preview, err := a.client.Preview(id, settings)
	if err != nil {
		return sdk.NewSessionResponse{}, failure(err)
	}
	t := a.open(preview, settings, false)
	a.output.afterNewSession(t.id, t.offerCommands)
	return sdk.NewSessionResponse{SessionId: t.id, Modes: modesOf(preview), ConfigOptions: a.optionsOf(preview)}, nil
}

func (a *agent) LoadSession(ctx context.Context, request sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	session, err := a.reopen(ctx, request.SessionId, withEditor(client.Settings{}, request.Cwd, request.McpServers), true)
	if err != nil {
		return sdk.LoadSessionResponse{}, err
	}
	return sdk.LoadSessionResponse{Modes: modesOf(session), ConfigOptions: a.optionsOf(session)}, nil
}

func (a *agent) ResumeSession(ctx context.Context, request sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	session, err := a.reopen(ctx, request.SessionId, withEditor(client.Settings{}, request.Cwd, request.McpServers), false)
	if err != nil {
		return sdk.ResumeSessionResponse{}, err
	}
	return sdk.ResumeSessionResponse{Modes: modesOf(session), ConfigOptions: a.optionsOf(session)}, nil
}

// reopen follows a stored session, which keeps its own mode and model. It returns once any replay has been sent.
func (a *agent) reopen(ctx context.Context, id sdk.SessionId, settings client.Settings, replays bool) (client.Session, error) {
	session, err := a.client.Session(ctx, client.ID(id))
	if errors.Is(err, client.ErrInvalid) {
		return session, sdk.NewRequestError(codeNotFound, err.Error(), nil)
	} else if err != nil {
		return session, failure(err)
	}
	if _, err := a.client.Preview(client.ID(id), settings); err != nil {
		return session, failure(err)
	}
	t := a.open(session, settings, replays)
	if err := t.subscription.Sync(ctx); err != nil {
		return session, failure(err)
	}
	t.offerCommands()
	return session, nil
}

// open takes the place of any thread that follows the same session.
func (a *agent) open(session client.Session, settings client.Settings, replays bool) *thread {
	<-a.ready
	a.mu.Lock()
	defer a.mu.Unlock()
	if earlier := a.threads[sdk.SessionId(session.SessionID)]; earlier != nil {
		earlier.close()
	}
	t := newThread(a, session, settings, replays)
	a.threads[t.id] = t
	return t
}

func (a *agent) find(id sdk.SessionId) (*thread, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.threads[id]; t != nil {
		return t, nil
	}
	return nil, sdk.NewRequestError(codeNotFound, "the session "+string(id)+" is not open: load it first", nil)
}

func (a *agent) ListSessions(ctx context.Context, request sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	const page = 100
	from := 0
	if request.Cursor != nil {
		if from, _ = strconv.Atoi(*request.Cursor); from <= 0 {
			return sdk.ListSessionsResponse{}, invalidf("the cursor is not one that skep gave")
		}
	}
	sessions, err := a.client.ListWith(ctx, client.ListOptions{Dir: *cmp.Or(request.Cwd, new("")), Limit: from + page + 1})
	listed := sdk.ListSessionsResponse{Sessions: []sdk.SessionInfo{}}
	if len(sessions) > from+page {
		listed.NextCursor = new(strconv.Itoa(from + page))
	}
	for _, each := range sessions[min(from, len(sessions)):min(from+page, len(sessions))] {
		listed.Sessions = append(listed.Sessions, sdk.SessionInfo{
			SessionId: sdk.SessionId(each.SessionID), Cwd: each.Cwd, Title: &each.Title,
			UpdatedAt: new(each.UpdatedAt.Format(time.RFC3339)),
		})
	}
	return listed, failure(err)
}

// withEditor adds what an editor says of a thread.
func withEditor(settings client.Settings, cwd string, servers []sdk.McpServer) client.Settings {
	settings.Dir, settings.Chat, settings.MCPServers = cwd, true, map[string]skeptype.MCPServer{}
	for _, server := range servers {
		switch {
		case server.Stdio != nil:
			env := map[string]string{}
			for _, variable := range server.Stdio.Env {
				env[variable.Name] = variable.Value
			}
			command := append([]string{server.Stdio.Command}, server.Stdio.Args...)
			settings.MCPServers[server.Stdio.Name] = skeptype.MCPServer{Command: command, Env: env}
		case server.Http != nil:
			settings.MCPServers[server.Http.Name] = skeptype.MCPServer{URL: server.Http.Url, Headers: byName(server.Http.Headers)}
		case server.Sse != nil:
			settings.MCPServers[server.Sse.Name] = skeptype.MCPServer{URL: server.Sse.Url, Headers: byName(server.Sse.Headers), SSE: true}
		}
	}
	return settings
}

func byName(headers []sdk.HttpHeader) map[string]string {
	values := map[string]string{}
	for _, header := range headers {
		values[header.Name] = header.Value
	}
	return values
}
