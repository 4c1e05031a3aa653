// Package notify tells people of results: by webhook, Feishu, Slack or email. It makes one attempt, and says
// whether another could help.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// Event says what a message is about.
type Event string

// These are the events.
const (
	TurnEnded      Event = "turn.ended"
	AgentEnded     Event = "agent.ended"
	SwarmEnded     Event = "swarm.ended"
	PipelineEnded  Event = "pipeline.ended"
	CronFired      Event = "cron.fired"
	ApprovalNeeded Event = "approval.needed"
	Test           Event = "test"
)

// Message is a notification, and a webhook's body.
type Message struct {
	ID       string              `json:"id"` // the same at every attempt
	Type     Event               `json:"type"`
	Time     time.Time           `json:"timestamp"`
	Session  skeptype.ID         `json:"session_id,omitempty"`
	Subject  skeptype.ID         `json:"subject_id,omitempty"` // what "skep status" should be given
	Cron     skeptype.CronID     `json:"cron_id,omitempty"`
	Approval skeptype.ApprovalID `json:"approval_id,omitempty"`
	Title    string              `json:"title"`
	Status   skeptype.Status     `json:"status"`
	Output   string              `json:"output"`
	Data     json.RawMessage     `json:"data,omitempty"` // of a fire whose answer fits a schema
	Error    string              `json:"error"`
	Warning  string              `json:"warning,omitempty"` // what a fire had to do without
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
	if m.Warning != "" {
		parts = append(parts, "Warning: "+text.Printable(text.Clip(m.Warning, 1000)))
	}
	if m.Subject != "" {
		parts = append(parts, "More: skep status "+string(m.Subject))
	}
	return strings.Join(parts, "\n\n")
}

// ErrRefused matches a failure that another attempt would only repeat.
var ErrRefused = errors.New("refused")

func refusedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, text.OneLine(fmt.Sprintf(format, args...), 300))
}

const attemptTimeout = 30 * time.Second

// Send makes one attempt. Its error never holds the URL's path, which is a credential.
func Send(ctx context.Context, channel config.Channel, message Message) error {
	if err := channel.Check(); err != nil {
		return refusedf("%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	switch channel.Format() {
	case config.Email:
		return sendEmail(ctx, channel, message)
	case config.Feishu:
		return sendFeishu(ctx, channel, message)
	case config.Slack:
		return sendSlack(ctx, channel, message)
	}
	return sendWebhook(ctx, channel, message)
}
