//go:build slow

package e2e

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/proc"
)

// tinyModel writes the model and its templates into a folder. Its words come from what skep sends.
func tinyModel(t *testing.T) (dir string) {
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/tiny")))
	server, err := exec.LookPath("llama-server")
	require.NoError(t, err, `"make programs" says how to get it`)
	build := exec.Command("sh", "-c", `cat ../internal/tools/testdata/lead.jsonl ../internal/extension/prompt/*.md |
		"$1" testdata/tiny/model.py "$2/tiny.gguf" /dev/stdin`, "sh", filepath.Join(filepath.Dir(server), "python"), dir)
	said, err := build.CombinedOutput()
	require.NoError(t, err, "%s", said)
	return dir
}

// serveReal runs a server on a free port until the test ends. PORT in its arguments and variables stands for that.
func serveReal(t *testing.T, dir, readyPath string, env []string, arguments string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address = listener.Addr().String()
	require.NoError(t, listener.Close())
	withPort := strings.NewReplacer("PORT", strings.TrimPrefix(address, "127.0.0.1:")).Replace
	words := strings.Fields(withPort(arguments))
	var log bytes.Buffer
	server := exec.Command(words[0], words[1:]...)
	marker := "SKEP_TEST_SERVER=" + address
	server.Dir, server.Stdout, server.Stderr = dir, &log, &log
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, marker}
	for _, variable := range env {
		server.Env = append(server.Env, withPort(variable))
	}
	require.NoError(t, server.Start())
	exited := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		proc.Tree{Marker: marker}.End(0)
		<-exited
		if t.Failed() {
			t.Logf("the server's log ends:\n%s", log.Bytes()[max(log.Len()-3000, 0):])
		}
	})
	require.NoError(t, proc.Poll(t.Context(), func() (bool, error) {
		select {
		case <-exited:
			return false, os.ErrProcessDone
		default:
			return answersOK("http://" + address + readyPath), nil
		}
	}))
	return address
}

func answersOK(url string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// tooLargeAWindow keeps skep from compacting in good time, so that the server's own overflow is met.
const tooLargeAWindow = "SKEP_CONTEXT_TOKENS=100000"

func llamaServer(t *testing.T, flags string) []string {
	address := serveReal(t, tinyModel(t), "/health", nil, "llama-server -m tiny.gguf --host 127.0.0.1 --port PORT "+
		"--jinja --chat-template-file template.jinja --offline --threads 1 "+flags)
	return []string{"SKEP_BASE_URL=http://" + address + "/v1", "SKEP_MODEL=tiny"}
}

func ollama(t *testing.T, env ...string) []string {
	dir := tinyModel(t)
	env = append(env, "OLLAMA_HOST=127.0.0.1:PORT", "OLLAMA_NO_CLOUD=1")
	address := serveReal(t, dir, "/api/version", env, "ollama serve")
	create := exec.Command("ollama", "create", "tiny")
	create.Dir, create.Env = dir, []string{"HOME=" + dir, "OLLAMA_HOST=" + address}
	said, err := create.CombinedOutput()
	require.NoError(t, err, "%s", said)
	return []string{"SKEP_BASE_URL=http://" + address + "/v1", "SKEP_MODEL=tiny"}
}

func TestRealLlamaServer(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			runRealSuite(t, func(t *testing.T) []string {
				return append(llamaServer(t, "-c 8192 -np 1"), "SKEP_PROTOCOL="+protocol, tooLargeAWindow)
			})
		})
	}
}

func TestRealOllama(t *testing.T) {
	t.Parallel()
	runRealSuite(t, func(t *testing.T) []string {
		return append(ollama(t, "OLLAMA_CONTEXT_LENGTH=8192"), tooLargeAWindow)
	})
}

func TestRealOllamasDefaultWindowIsRefusedAndNotCut(t *testing.T) {
	w := newRealWorld(t, func(t *testing.T) []string { return ollama(t) })
	turn := result[client.Turn](w, w.promptReal(stepPrompt, "--json"), 1)
	assert.Regexp(t, "window is 4096: start Ollama with OLLAMA_CONTEXT_LENGTH", turn.Error)
	assert.Zero(t, turn.TokensUsed)
}

func TestRealSlotsThatShareOneCacheFailNoAgent(t *testing.T) {
	runRealSwarm(newRealWorld(t, func(t *testing.T) []string { return llamaServer(t, "-c 6144 -np 4 --kv-unified") }))
}

func TestRealDoctorReportsTheServersOwnWindow(t *testing.T) {
	w := newRealWorld(t, func(t *testing.T) []string { return llamaServer(t, "-c 16384 -np 2") })
	w.configure("[permissions]\nallow = ['bash(sh step.sh)']")
	assert.Regexp(t, `(?s)protocol +chat.*window +8192 tokens, by the endpoint; 2 calls at once.*from the provider's cache`,
		w.ok("doctor"))
	assert.Regexp(t, "FAIL window .*llama-server has 8192", w.with(tooLargeAWindow).skep("doctor").stdout)
}
