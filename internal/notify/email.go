package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"net/url"
	"strconv"

	"github.com/wneessen/go-mail"
)

const emailChars = 200_000

// email takes its addresses from the channel, or else from the URL's query.
func (c Channel) email(address *url.URL, message Message) (*mail.Msg, error) {
	if address.Scheme != "smtp" && address.Scheme != "smtps" {
		return nil, errors.New("its URL must start with smtp:// or smtps://")
	}
	to := append(address.Query()["to"], c.To...)
	if len(to) == 0 {
		return nil, errors.New(`it needs "to": a list of addresses, or ?to=ADDRESS in its URL`)
	}
	letter := mail.NewMsg()
	if err := errors.Join(letter.To(to...), letter.From(cmp.Or(c.From, address.Query().Get("from"), to[0]))); err != nil {
		return nil, err
	}
	letter.Subject(message.heading())
	letter.SetMessageIDWithValue(message.ID + "@skep")
	letter.SetBodyString(mail.TypeTextPlain, message.body(emailChars))
	return letter, nil
}

func (c Channel) sendEmail(ctx context.Context, address *url.URL, message Message) error {
	letter, err := c.email(address, message)
	if err != nil {
		return err
	}
	client, err := mail.NewClient(address.Hostname(), c.smtpOptions(address)...)
	if err != nil {
		return refusedf("%v", err)
	}
	err = client.DialAndSendWithContext(ctx, letter)
	sending, _ := errors.AsType[*mail.SendError](err)
	reply, _ := errors.AsType[*textproto.Error](err)
	switch {
	case err == nil || letter.IsDelivered():
		return nil
	case sending != nil && sending.ErrorCode() >= 500, reply != nil && reply.Code >= 500:
		return refusedf("%v", err)
	}
	return fmt.Errorf("sending email: %w", err)
}

// smtpOptions insists on TLS, but for a relay on this machine.
func (c Channel) smtpOptions(address *url.URL) []mail.Option {
	port, _ := strconv.Atoi(address.Port())
	options, login := []mail.Option{mail.WithPort(cmp.Or(port, 587))}, mail.SMTPAuthAutoDiscover
	if host := address.Hostname(); address.Scheme == "smtps" {
		options = []mail.Option{mail.WithPort(cmp.Or(port, 465)), mail.WithSSL()}
	} else if host == "localhost" || net.ParseIP(host).IsLoopback() {
		options, login = append(options, mail.WithTLSPolicy(mail.NoTLS)), mail.SMTPAuthPlainNoEnc
	}
	if user := address.User.Username(); user != "" {
		password, _ := address.User.Password()
		options = append(options, mail.WithSMTPAuth(login), mail.WithUsername(user), mail.WithPassword(cmp.Or(password, c.Secret)))
	}
	return options
}
