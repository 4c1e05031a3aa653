package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"strings"
)

// ChannelKind is the format of a channel's messages.
type ChannelKind string

// These are the kinds of channel.
const (
	Webhook ChannelKind = "webhook"
	Feishu  ChannelKind = "feishu"
	Slack   ChannelKind = "slack"
	Email   ChannelKind = "email"
)

// Channel is a [channels.NAME] table, which says where a notification goes. All of it is secret.
type Channel struct {
	Kind           ChannelKind `toml:"kind"` // by default, what the URL suggests
	URL            string      `toml:"url"`
	Secret         string      `toml:"secret"` // for signing, or the SMTP password
	SecretVariable string      `toml:"secret_env"`
	From           string      `toml:"from"`
	To             []string    `toml:"to"`

	Network Network `toml:"-"`
}

// Format is the kind that the channel names, or else the kind that its URL suggests.
func (c Channel) Format() ChannelKind {
	address := c.Address()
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

// Address is the URL, parsed. It is empty if the URL is not valid.
func (c Channel) Address() *url.URL {
	address, _ := url.Parse(c.URL)
	return cmp.Or(address, &url.URL{})
}

// Recipients lists the addresses that an email goes to, from the URL's query and from the table.
func (c Channel) Recipients() []string { return append(c.Address().Query()["to"], c.To...) }

// Sender is the address that an email is from, by default its first recipient. Check must have passed.
func (c Channel) Sender() string {
	return cmp.Or(c.From, c.Address().Query().Get("from"), c.Recipients()[0])
}

// Check finds what is wrong with a channel. Its error never quotes the URL.
func (c Channel) Check() error {
	address := c.Address()
	if address.Hostname() == "" {
		return errors.New("it needs a URL, such as https://example.com/hook or smtp://user@mail.example.com:587")
	}
	switch c.Format() {
	case Email:
		return c.checkEmail()
	case Webhook, Feishu, Slack:
		if address.Scheme != "http" && address.Scheme != "https" {
			return errors.New("its URL must start with https:// or http://")
		}
		return nil
	}
	return fmt.Errorf("unknown kind %q: use webhook, feishu, slack or email", c.Kind)
}

func (c Channel) checkEmail() error {
	if scheme := c.Address().Scheme; scheme != "smtp" && scheme != "smtps" {
		return errors.New("its URL must start with smtp:// or smtps://")
	}
	if len(c.Recipients()) == 0 {
		return errors.New(`it needs "to": a list of addresses, or ?to=ADDRESS in its URL`)
	}
	for _, address := range append(c.Recipients(), c.Sender()) {
		if _, err := mail.ParseAddress(address); err != nil {
			return fmt.Errorf("failed to parse mail address %q: %w", address, err)
		}
	}
	return nil
}

// Secrets lists what must not be shown of a channel.
func (c Channel) Secrets() []string {
	password, _ := c.Address().User.Password()
	return []string{c.URL, c.Secret, password}
}
