package notify

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSignatures(t *testing.T) {
	// The example of the Standard Webhooks project.
	assert.Equal(t, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
		webhookSignature("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)))
	// As Python's hmac gives it, by the recipe in Lark's guide to custom bots.
	assert.Equal(t, "jquNHnVOwmDRfw+vqTIrY5dooJAgi5EcRtLsQE4wfXg=", feishuSignature("demo", "100"))
}

func TestTheHostPicksTheFormat(t *testing.T) {
	for address, want := range map[string]Kind{
		"https://open.feishu.cn/x": Feishu, "https://open.larksuite.com/x": Feishu, "https://hooks.slack.com/x": Slack,
		"smtp://mail.example.com": Email, "https://hooks.slack.com.example.com/x": Webhook,
	} {
		parsed, _ := url.Parse(address)
		assert.Equal(t, want, Channel{}.kind(parsed), address)
	}
}

const token = "/hook/token-0123456789"

func send(t *testing.T, kind Kind, status int, answer string, message Message) (body string, err error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		read, _ := io.ReadAll(r.Body)
		body = string(read)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	defer server.Close()
	err = Channel{Kind: kind, URL: server.URL + token, Secret: "s"}.Send(t.Context(), message)
	return body, err
}

func TestAnAnswerPingsNobodyAndFitsItsChannel(t *testing.T) {
	ping := `<!channel> <at user_id="all">all</at>`
	message := Message{Title: ping, Error: strings.Repeat("&", 9999), Output: ping + strings.Repeat("&", 1<<20)}
	body, err := send(t, Feishu, 200, `{"code":0}`, message)
	require.NoError(t, err)
	assert.NotContains(t, body, `\u003c`)
	assert.Regexp(t, `^\{"timestamp":"\d+","sign":"[^"]{44}","msg_type":"text","content":\{"text":"skep: ＜!channel.*characters cut`, body)
	assert.Less(t, len(body), 20_000)

	body, err = send(t, Slack, 200, "ok", message)
	require.NoError(t, err)
	assert.NotContains(t, body, `\u003c`)
	assert.Less(t, len(strings.ReplaceAll(body, `\u0026`, "&")), 40_000)
}

func TestWhichFailuresAreWorthAnotherTry(t *testing.T) {
	for _, c := range []struct {
		kind   Kind
		status int
		answer string
		again  bool
	}{
		{Feishu, 200, `{"code":19021,"msg":"sign match fail"}`, false}, {Feishu, 200, `{"code":11232,"msg":"too fast"}`, true}, {Feishu, 200, "<html>", true},
		{Slack, 410, "channel_is_archived", false}, {Slack, 429, "", true}, {Webhook, 503, "", true}, {Webhook, 302, "", false}, {Webhook, 404, "no " + token, false},
	} {
		_, err := send(t, c.kind, c.status, c.answer, Message{})
		require.Error(t, err, "%+v", c)
		assert.Equal(t, c.again, !errors.Is(err, ErrRefused), "%+v", c)
		assert.NotContains(t, err.Error(), token)
	}
}

func TestATitleAddsNoHeader(t *testing.T) {
	address, _ := url.Parse("smtp://localhost?to=a@example.com")
	letter, err := Channel{}.email(address, Message{ID: "1", Title: "hi\r\nBcc: b@example.com"})
	require.NoError(t, err)
	var written strings.Builder
	_, err = letter.WriteTo(&written)
	require.NoError(t, err)
	assert.Contains(t, written.String(), "Subject: skep: hi Bcc: b@example.com ()\r\n")
}
