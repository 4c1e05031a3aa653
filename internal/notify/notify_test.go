package notify

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
)

func TestSignatures(t *testing.T) {
	// The example of the Standard Webhooks project.
	assert.Equal(t, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
		webhookSignature("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330",
			[]byte(`{"test": 2432232314}`)))
	// As Python's hmac gives it, by the recipe in Lark's guide to custom bots.
	assert.Equal(t, "jquNHnVOwmDRfw+vqTIrY5dooJAgi5EcRtLsQE4wfXg=", feishuSignature("demo", "100"))
}

const token = "/hook/token-0123456789"

func send(t *testing.T, kind config.ChannelKind, status int, answer string, message Message) (body string, err error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		read, _ := io.ReadAll(r.Body)
		body = string(read)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	defer server.Close()
	err = Send(t.Context(), config.Channel{Kind: kind, URL: server.URL + token, Secret: "s"}, message)
	return body, err
}

func TestAnAnswerPingsNobodyAndFitsItsChannel(t *testing.T) {
	ping := `<!channel> <at user_id="all">all</at>`
	message := Message{Title: ping, Error: strings.Repeat("&", 9999), Output: ping + strings.Repeat("&", 1<<20)}
	body, err := send(t, config.Feishu, 200, `{"code":0}`, message)
	require.NoError(t, err)
	assert.NotContains(t, body, `\u003c`)
	assert.Regexp(t, `^\{"timestamp":"\d+","sign":"[^"]{44}","msg_type":"text","content":\{"text":"skep: `+
		`＜!channel.*characters cut`, body)
	assert.Less(t, len(body), 20_000)

	body, err = send(t, config.Slack, 200, "ok", message)
	require.NoError(t, err)
	assert.NotContains(t, body, `\u003c`)
	assert.Less(t, len(strings.ReplaceAll(body, `\u0026`, "&")), 40_000)
}

func TestWhichFailuresAreWorthAnotherTry(t *testing.T) {
	for _, c := range []struct {
		kind   config.ChannelKind
		status int
		answer string
		again  bool
	}{
		{config.Feishu, 200, `{"code":19021,"msg":"sign match fail"}`, false},
		{config.Feishu, 200, `{"code":11232,"msg":"too fast"}`, true}, {config.Feishu, 200, "<html>", true},
		{config.Slack, 410, "channel_is_archived", false}, {config.Slack, 429, "", true},
		{config.Webhook, 503, "", true}, {config.Webhook, 302, "", false}, {config.Webhook, 404, "no " + token, false},
	} {
		_, err := send(t, c.kind, c.status, c.answer, Message{})
		require.Error(t, err, "%+v", c)
		assert.Equal(t, c.again, !errors.Is(err, ErrRefused), "%+v", c)
		assert.NotContains(t, err.Error(), token)
	}
}

func TestATitleAddsNoHeader(t *testing.T) {
	letter, err := composeEmail(config.Channel{URL: "smtp://localhost?to=a@example.com"}, Message{
		ID: "1", Title: "hi\r\nBcc: b@example.com",
	})
	require.NoError(t, err)
	var written strings.Builder
	_, err = letter.WriteTo(&written)
	require.NoError(t, err)
	assert.Contains(t, written.String(), "Subject: skep: hi Bcc: b@example.com ()\r\n")
}
