package mcphub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/extension/mcpauth"
	"github.com/skep/skep/internal/sys/text"
)

const (
	startTimeout = time.Minute      // This is long because npx may have to download the server.
	startWait    = 15 * time.Second // A model call waits so long for a server that is starting.
	restartPause = 5 * time.Second
	pingTimeout  = 3 * time.Second
	idleTimeout  = 30 * time.Minute
)

// server is one configured server, through all its starts.
type server struct {
	name, dir string
	config    config.MCPServer
	env       []string
	login     mcpauth.Server

	mu     sync.Mutex
	latest *connection
}

// connection is one start of a server.
type connection struct {
	began   time.Time
	waitFor time.Duration // zero after a start that failed, so that a broken server holds up nothing twice
	ctx     context.Context
	end     context.CancelFunc
	idle    *time.Timer
	ready   chan struct{} // closed once session or err is set
	gone    chan struct{}
	session *mcp.ClientSession
	err     error
	lastErr error // of the start before it
	failed  time.Time
	tools   atomic.Pointer[[]Tool]
}

// current starts the server if it is not running.
func (s *server) current() *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, waitFor := s.latest, startWait
	if last != nil && last.ctx.Err() == nil {
		last.idle.Reset(idleTimeout + s.config.CallTimeout())
		return last
	}
	if last != nil {
		<-last.ready
		if time.Since(last.failed) < restartPause {
			return last
		} else if last.err != nil {
			waitFor = 0
		}
	}
	c := &connection{began: time.Now(), waitFor: waitFor, ready: make(chan struct{}), gone: make(chan struct{})}
	if last != nil {
		c.lastErr = last.err
	}
	c.ctx, c.end = context.WithCancel(context.Background())
	c.idle, s.latest = time.AfterFunc(idleTimeout, c.end), c
	go s.run(c)
	return c
}

func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest != nil {
		s.latest.end()
		<-s.latest.gone
	}
}

func (s *server) run(c *connection) {
	defer close(c.gone)
	slow := time.AfterFunc(startTimeout, c.end)
	transport, stop, err := s.open()
	if err == nil {
		client := mcp.NewClient(&mcp.Implementation{Name: "skep", Version: "1"}, &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {
				go func() { <-c.ready; _ = s.listTools(c) }()
			},
		})
		context.AfterFunc(c.ctx, func() { stop() })
		c.session, err = client.Connect(c.ctx, transport, nil)
		if err == nil {
			err = s.listTools(c)
		}
	}
	if !slow.Stop() {
		err = fmt.Errorf("it did not answer within %v", startTimeout)
	}
	if err != nil {
		c.err = errors.New(text.OneLine(err.Error(), 300))
		if said := stop(); said != "" { // Its own last words are more likely to have the cause.
			c.err = fmt.Errorf("%s (%w)", said, c.err)
		}
		if errors.Is(err, mcpauth.ErrLogin) { // The SDK's own words, and the URL, would only hide the way out.
			c.err = s.login.ErrNeedsLogin()
		}
		c.failed = time.Now()
		c.end()
	}
	close(c.ready)
	if c.session != nil {
		go func() { _ = c.session.Wait(); c.end() }()
		<-c.ctx.Done()
		stop()
		go func() { _ = c.session.Close() }()
	}
}

func (s *server) listTools(c *connection) error {
	const most = 2000 // This stops a list that never ends.
	if c.session == nil {
		return nil
	}
	var tools []Tool
	for listed, err := range c.session.Tools(c.ctx, nil) {
		if err != nil {
			return err
		}
		tools = append(tools, s.describeTool(listed))
		if len(tools) == most {
			break
		}
	}
	slices.SortFunc(tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	c.tools.Store(new(slices.CompactFunc(tools, func(a, b Tool) bool { return a.Name == b.Name })))
	return nil
}

func (c *connection) list() []Tool { return *c.tools.Load() }

var errStarting = errors.New("it has not started yet")

func (c *connection) awaitBriefly(ctx context.Context) error {
	ctx, cancel := context.WithDeadline(ctx, c.began.Add(c.waitFor))
	defer cancel()
	select {
	case <-c.ready:
	case <-ctx.Done():
	}
	select {
	case <-c.ready:
		return c.err
	default:
		return cmp.Or(c.lastErr, errStarting)
	}
}

func (s *server) await(ctx context.Context) (*connection, error) {
	c := s.current()
	select {
	case <-c.ready:
		return c, c.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
