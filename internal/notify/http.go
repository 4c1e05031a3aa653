package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
)

// These are how many characters of an answer each kind takes. Feishu allows 20 KB a request, at up to 6 bytes
// a character; Slack cuts at 40,000 characters, and an escape is up to 5.
const (
	webhookChars = 100_000
	feishuChars  = 2000
	slackChars   = 3500
)

func sign(key []byte, content string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(content))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func now() string { return strconv.FormatInt(time.Now().Unix(), 10) }

// webhookSignature follows the Standard Webhooks specification. A secret that is not in its form is used as it is.
func webhookSignature(secret, id, timestamp string, body []byte) string {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || !strings.HasPrefix(secret, "whsec_") {
		key = []byte(secret)
	}
	return "v1," + sign(key, id+"."+timestamp+"."+string(body))
}

func sendWebhook(ctx context.Context, c config.Channel, message Message) error {
	message.Output = text.ClipMiddle(message.Output, webhookChars)
	body, _ := json.Marshal(message)
	timestamp := now()
	header := http.Header{"Webhook-Id": {message.ID}, "Webhook-Timestamp": {timestamp}}
	if c.Secret != "" {
		header.Set("Webhook-Signature", webhookSignature(c.Secret, message.ID, timestamp, body))
	}
	_, err := post(ctx, c, header, body)
	return err
}

type feishuMessage struct {
	Timestamp string `json:"timestamp,omitempty"`
	Sign      string `json:"sign,omitempty"`
	Type      string `json:"msg_type"`
	Content   struct {
		Text string `json:"text"`
	} `json:"content"`
}

// Feishu signs nothing, with the time and the secret as the key.
func feishuSignature(secret, timestamp string) string { return sign([]byte(timestamp+"\n"+secret), "") }

// Feishu reads <at user_id="all"> in plain text, and has no escape for it.
var feishuEscaper = strings.NewReplacer("<", "＜")

func sendFeishu(ctx context.Context, c config.Channel, message Message) error {
	payload := feishuMessage{Type: "text"}
	payload.Content.Text = feishuEscaper.Replace(message.heading() + "\n\n" + message.body(feishuChars))
	if c.Secret != "" {
		payload.Timestamp = now()
		payload.Sign = feishuSignature(c.Secret, payload.Timestamp)
	}
	body, _ := json.Marshal(payload)
	answer, err := post(ctx, c, http.Header{}, body)
	if err != nil {
		return err
	}
	var verdict struct {
		Code    int    `json:"code"`
		Message string `json:"msg"`
	}
	if json.Unmarshal(answer, &verdict) != nil {
		return errors.New("the answer is not Feishu's: check the URL")
	}
	switch verdict.Code {
	case 0:
		return nil
	case 19001, 19021, 19022, 19024: // These are for a wrong address, signature, IP or keyword.
		return refusedf("Feishu's error %d: %s", verdict.Code, verdict.Message)
	}
	return fmt.Errorf("error %d from Feishu: %s", verdict.Code, text.OneLine(verdict.Message, 200))
}

type slackMessage struct {
	Text        string `json:"text"`
	Markup      bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"` // which would have Slack fetch whatever the model wrote
	UnfurlMedia bool   `json:"unfurl_media"`
}

// With these escaped, <!channel> is only text.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func sendSlack(ctx context.Context, c config.Channel, message Message) error {
	body, _ := json.Marshal(slackMessage{
		Text: slackEscaper.Replace(message.heading() + "\n\n" + message.body(slackChars)),
	})
	_, err := post(ctx, c, http.Header{}, body)
	return err
}

func post(ctx context.Context, c config.Channel, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, refusedf("the URL is not valid")
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "skep")
	request.Close = true // Messages are rare, so an idle connection would only go stale.
	// No redirect is followed: most would turn the POST into a GET, and that would look like success.
	client := http.Client{
		Transport: c.Network, CheckRedirect: func(*http.Request, []*http.Request) error {
			return http.ErrUseLastResponse
		},
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // The outer error would show the URL.
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	said := text.OneLine(text.Redact(string(answer), request.URL.Path, request.URL.RawQuery, c.Secret), 200)
	switch status := response.StatusCode; {
	case status < 300:
		return answer, nil
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		return nil, fmt.Errorf("HTTP %d %s", status, said)
	default:
		return nil, refusedf("HTTP %d %s", status, said)
	}
}
