package mcphub

import (
	"cmp"
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
)

// open makes the transport to a server. stop ends its processes, and returns the end of their standard error.
func (s *server) open() (_ mcp.Transport, stop func() string, err error) {
	nothing := func() string { return "" }
	if s.config.URL != "" {
		return &mcp.StreamableClientTransport{Endpoint: s.config.URL, MaxRetries: 1, HTTPClient: &http.Client{
			Transport: withHeaders{s.config.Headers, config.Env(s.env).Network()},
			// No redirect is followed, since the headers may hold a key.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}}, nothing, nil
	}
	// The shell looks the program up on the session's PATH, which is not the engine's.
	command := exec.Command("/bin/sh", append([]string{"-c", `exec "$@"`, "sh"}, s.config.Command...)...)
	said := &stderrTail{}
	command.Dir = s.dir
	command.Env = slices.Clone(s.env)
	command.Stderr = said
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.WaitDelay = time.Second
	for name, value := range s.config.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	requests, inErr := command.StdinPipe()
	answers, outErr := command.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, nothing, err
	}
	if err := command.Start(); err != nil {
		return nil, nothing, err
	}
	// Its pid stays taken, since it is not waited for until it has been ended.
	tree := proc.Tree{Leader: proc.Find(command.Process.Pid), Reaped: true}
	return &mcp.IOTransport{Reader: answers, Writer: requests}, sync.OnceValue(func() string {
		tree.End(time.Second)
		_ = command.Wait()
		return text.OneLine(said.text, 400)
	}), nil
}

type stderrTail struct{ text string }

func (w *stderrTail) Write(said []byte) (int, error) {
	w.text = text.Tail(w.text+string(said), 400)
	return len(said), nil
}

type withHeaders struct {
	headers map[string]string
	network config.Network
}

func (h withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range h.headers {
		request.Header.Set(name, value)
	}
	return h.network.RoundTrip(request)
}
