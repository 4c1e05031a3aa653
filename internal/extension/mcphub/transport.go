package mcphub

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
)

// open makes the transport to a server. stop ends its processes, and returns the end of their standard error.
func (s *server) open() (_ mcp.Transport, stop func() string, err error) {
	nothing := func() string { return "" }
	if s.config.URL != "" {
		return s.remoteTransport(), nothing, nil
	}
	// The shell looks the program up on the session's PATH, which is not the engine's.
	command := exec.Command("/bin/sh", append([]string{"-c", `exec "$@"`, "sh"}, s.config.Command...)...)
	said := &lastWords{}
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
	return &mcp.IOTransport{Reader: onlyMessages(answers, said), Writer: requests}, sync.OnceValue(func() string {
		tree.End(time.Second)
		_ = command.Wait()
		return said.String()
	}), nil
}

const maxMessageBytes = 64 << 20

// onlyMessages passes on a server's messages. Anything else that it prints, such as a greeting, goes to rest.
func onlyMessages(output io.Reader, rest io.Writer) io.ReadCloser {
	messages, pipe := io.Pipe()
	go func() {
		lines := bufio.NewScanner(output)
		lines.Buffer(nil, maxMessageBytes)
		for lines.Scan() {
			line := lines.Bytes()
			start := max(bytes.IndexByte(line, '{'), 0) // A greeting may lack its line feed.
			var message struct {
				Version string `json:"jsonrpc"`
			}
			if json.Unmarshal(line[start:], &message) != nil || message.Version == "" {
				_, _ = fmt.Fprintf(rest, "%s\n", line)
			} else if _, err := fmt.Fprintf(pipe, "%s\n", line[start:]); err != nil {
				return
			}
		}
		pipe.CloseWithError(lines.Err())
	}()
	return messages
}

// lastWords keeps the end of what a server has printed for people.
type lastWords struct {
	mu   sync.Mutex
	text string
}

func (w *lastWords) Write(said []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = text.Tail(w.text+string(said), 400)
	return len(said), nil
}

func (w *lastWords) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return text.OneLine(w.text, 400)
}
