package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"strconv"

	"github.com/wneessen/go-mail"

	"github.com/skep/skep/internal/config"
)

const emailChars = 200_000

func composeEmail(c config.Channel, message Message) (*mail.Msg, error) {
	email := mail.NewMsg()
	if err := errors.Join(email.To(c.Recipients()...), email.From(c.Sender())); err != nil {
		return nil, err
	}
	email.Subject(message.heading())
	email.SetMessageIDWithValue(message.ID + "@skep")
	email.SetBodyString(mail.TypeTextPlain, message.body(emailChars))
	return email, nil
}

func sendEmail(ctx context.Context, c config.Channel, message Message) error {
	email, err := composeEmail(c, message)
	if err != nil {
		return err
	}
	trust, err := c.Network.TLS()
	if err != nil {
		return refusedf("%v", err)
	}
	trust.ServerName = c.Address().Hostname()
	client, err := mail.NewClient(trust.ServerName, append(smtpOptions(c), mail.WithTLSConfig(trust))...)
	if err != nil {
		return refusedf("%v", err)
	}
	err = client.DialAndSendWithContext(ctx, email)
	sending, _ := errors.AsType[*mail.SendError](err)
	reply, _ := errors.AsType[*textproto.Error](err)
	switch {
	case err == nil || email.IsDelivered():
		return nil
	case sending != nil && sending.ErrorCode() >= 500, reply != nil && reply.Code >= 500:
		return refusedf("%v", err)
	}
	return fmt.Errorf("sending email: %w", err)
}

// smtpOptions insists on TLS, but for a relay on this machine.
func smtpOptions(c config.Channel) []mail.Option {
	address := c.Address()
	port, _ := strconv.Atoi(address.Port())
	options := []mail.Option{mail.WithPort(cmp.Or(port, 587))}
	login := mail.SMTPAuthAutoDiscover
	if host := address.Hostname(); address.Scheme == "smtps" {
		options = []mail.Option{mail.WithPort(cmp.Or(port, 465)), mail.WithSSL()}
	} else if host == "localhost" || net.ParseIP(host).IsLoopback() {
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
		login = mail.SMTPAuthPlainNoEnc
	}
	if user := address.User.Username(); user != "" {
		password, _ := address.User.Password()
		options = append(options, mail.WithSMTPAuth(login), mail.WithUsername(user),
			mail.WithPassword(cmp.Or(password, c.Secret)))
	}
	return options
}
