// Package notify tells people of results: by webhook, Feishu, Slack or email. It makes one attempt, and says
// whether another could help.
package notify

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// Event says what a message is about.
type Event string

// The events.
const (
	TurnEnded      Event = "turn.ended"
	AgentEnded     Event = "agent.ended"
	SwarmEnded     Event = "swarm.ended"
	CronFired      Event = "cron.fired"
	ApprovalNeeded Event = "approval.needed"
	Test           Event = "test"
)

// Message is a notification, and a webhook's body.
type Message struct {
	ID       string          `json:"id"` // the same at every attempt
	Type     Event           `json:"type"`
	Time     time.Time       `json:"timestamp"`
	Session  wire.ID         `json:"session_id,omitempty"`
	Subject  wire.ID         `json:"subject_id,omitempty"` // what "skep status" should be given
	Cron     wire.CronID     `json:"cron_id,omitempty"`
	Approval wire.ApprovalID `json:"approval_id,omitempty"`
	Title    string          `json:"title"`
	Status   wire.Status     `json:"status"`
	Output   string          `json:"output"`
	Error    string          `json:"error"`
}

func (m Message) heading() string {
	return fmt.Sprintf("skep: %s (%s)", text.OneLine(m.Title, 80), m.Status)
}

// body is the message for a person, with up to limit characters of the answer.
func (m Message) body(limit int) string {
	var parts []string
	for _, part := range []string{text.Clip(m.Error, 1000), text.ClipMiddle(m.Output, limit)} {
		part = strings.TrimSpace(text.Printable(part))
		if part != "" {
			parts = append(parts, part)
		}
	}
	if m.Subject != "" {
		parts = append(parts, "More: skep status "+string(m.Subject))
	}
	return strings.Join(parts, "\n\n")
}

// Kind is a channel's format.
type Kind string

// The kinds of channel.
const (
	Webhook Kind = "webhook"
	Feishu  Kind = "feishu"
	Slack   Kind = "slack"
	Email   Kind = "email"
)

// Channel is where a message goes. All of it is secret.
type Channel struct {
	Kind           Kind     `toml:"kind"` // by default, what the URL suggests
	URL            string   `toml:"url"`
	Secret         string   `toml:"secret"` // for signing, or the SMTP password
	SecretVariable string   `toml:"secret_env"`
	From           string   `toml:"from"`
	To             []string `toml:"to"`

	Proxy func(*url.URL) (*url.URL, error) `toml:"-"`
}

func (c Channel) kind(address *url.URL) Kind {
	switch host := strings.ToLower(address.Hostname()); {
	case c.Kind == "lark":
		return Feishu
	case c.Kind != "":
		return c.Kind
	case strings.HasPrefix(address.Scheme, "smtp"):
		return Email
	case host == "open.feishu.cn" || host == "open.larksuite.com":
		return Feishu
	case host == "hooks.slack.com" || host == "hooks.slack-gov.com":
		return Slack
	}
	return Webhook
}

// Check finds what is wrong with a channel, and never quotes its URL.
func (c Channel) Check() error {
	address, err := url.Parse(c.URL)
	if err != nil || address.Hostname() == "" {
		return errors.New("it needs a URL, such as https://example.com/hook or smtp://user@mail.example.com:587")
	}
	switch c.kind(address) {
	case Email:
		_, err := c.email(address, Message{})
		return err
	case Webhook, Feishu, Slack:
		if address.Scheme != "http" && address.Scheme != "https" {
			return errors.New("its URL must start with https:// or http://")
		}
		return nil
	}
	return fmt.Errorf("unknown kind %q: use webhook, feishu, slack or email", c.Kind)
}

// ErrRefused matches a failure that another attempt would only repeat.
var ErrRefused = errors.New("refused")

func refusedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, text.OneLine(fmt.Sprintf(format, args...), 300))
}

const attemptTimeout = 30 * time.Second

// Send makes one attempt. Its error never holds the URL's path, which is a credential.
func (c Channel) Send(ctx context.Context, message Message) error {
	if err := c.Check(); err != nil {
		return refusedf("%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	address, _ := url.Parse(c.URL)
	switch c.kind(address) {
	case Email:
		return c.sendEmail(ctx, address, message)
	case Feishu:
		return c.sendFeishu(ctx, message)
	case Slack:
		return c.sendSlack(ctx, message)
	}
	return c.sendWebhook(ctx, message)
}

// Secrets lists what must not be shown of a channel.
func (c Channel) Secrets() []string {
	secrets := []string{c.URL, c.Secret}
	if address, err := url.Parse(c.URL); err == nil {
		password, _ := address.User.Password()
		secrets = append(secrets, password)
	}
	return secrets
}
