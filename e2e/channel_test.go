package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/notify"
)

const hookToken = "token-5d41402abc"

type post struct {
	header http.Header
	notify.Message
}

// hook is a webhook that answers with whatever status it holds.
type hook struct {
	url    string
	status atomic.Int32
	posts  chan post
}

func (w *world) hook() *hook {
	h := &hook{posts: make(chan post, 100)}
	h.status.Store(http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer.WriteHeader(int(h.status.Load()))
		h.posts <- post{r.Header, parse[notify.Message](w, string(body))}
	}))
	w.Cleanup(server.Close)
	h.url = server.URL + "/" + hookToken
	return h
}

func receive[T any](w *world, from <-chan T) (value T) {
	w.Helper()
	select {
	case value = <-from:
	case <-w.ctx.Done():
		require.FailNow(w, "nothing arrived")
	}
	return value
}

// mailbox is an SMTP server that wants a login.
func (w *world) mailbox() (address string, letters chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(w, err)
	letters = make(chan string, 100)
	var serving sync.WaitGroup
	serving.Go(func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			serveSMTP(textproto.NewConn(connection), letters)
		}
	})
	w.Cleanup(func() { _ = listener.Close(); serving.Wait() })
	return listener.Addr().String(), letters
}

func serveSMTP(peer *textproto.Conn, letters chan<- string) {
	defer peer.Close()
	known := false
	for answer := "220 hello"; peer.PrintfLine("%s", answer) == nil; {
		line, err := peer.ReadLine()
		switch verb, _, _ := strings.Cut(line, " "); {
		case err != nil:
			return
		case verb == "EHLO":
			answer = "250-hello\r\n250 AUTH PLAIN"
		case verb == "QUIT":
			answer = "221 bye"
		case line == "AUTH PLAIN AG1lAHNlc2FtZQ==": // me, sesame
			known, answer = true, "235 welcome"
		case !known:
			answer = "535 who are you"
		case verb == "DATA":
			_ = peer.PrintfLine("354 go on")
			letter, _ := peer.ReadDotBytes()
			letters <- string(letter)
			fallthrough
		default:
			answer = "250 ok"
		}
	}
}

func TestANotificationIsRetriedAcrossAKillAndKeepsItsSecret(t *testing.T) {
	w := newWorld(t, steps(say("the answer")))
	h := w.hook()
	h.status.Store(http.StatusServiceUnavailable)
	got := w.skep("run", "--session", "s", "--notify", h.url, "go")
	assert.Contains(t, got.stderr, "pending. HTTP 503")
	first := receive(w, h.posts)
	w.killEngine()
	h.status.Store(http.StatusOK)
	w.until("it is delivered", func() bool {
		return status[client.Session](w, "s").Notifications[0].Status == client.Completed
	})
	last := receive(w, h.posts)
	assert.Equal(t, first.Message, last.Message)
	assert.Equal(t, []string{"the answer", last.ID}, []string{last.Output, last.header.Get("Webhook-Id")})

	w.ok("run", "--session", "s", "again")
	assert.Len(t, status[client.Session](w, "s").Notifications, 1, "the flag was for that work alone")
	for _, run := range w.runs("", 3) {
		assert.NotContains(t, run.history.String(), hookToken, run.id)
	}
}

func TestAFailedSwarmIsReportedBeforeItsScratchHomeGoes(t *testing.T) {
	w := newWorld(t, func(*request) reply { return fail(400, "no") })
	h := w.hook()
	result[client.Swarm](w, w.swarm(2, "--ephemeral", "--notify", h.url), 1)
	require.Len(t, h.posts, 1)
	sent := <-h.posts
	assert.Equal(t, notify.SwarmEnded, sent.Type)
	assert.Contains(t, sent.Output, "0 completed, 2 failed, 0 aborted.\nitem0 (failed): HTTP 400: no")
}

func TestDoctorSendsATestMessage(t *testing.T) {
	w := newWorld(t, steps(use("get_code", args{"name": "doctor"})))
	w.mayRepeat(2)
	w.maySpendElsewhere(4)
	address, letters := w.mailbox()
	w.ok("doctor", "--notify", "smtp://me:sesame@"+address+"?to=team@example.com")
	assert.Contains(t, receive(w, letters), "This channel works.")
	got := w.skep("doctor", "--notify", "smtp://me:wrong@"+address+"?to=team@example.com", "--notify", "nobody")
	assert.Equal(t, 1, got.code)
	assert.Regexp(t, `FAIL notify .*refused.*535.*\nFAIL notify +there is no channel "nobody"`, got.stdout)
}
