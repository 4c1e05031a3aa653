package session

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// ChannelNames lists the channels of the config.
func (c Caller) ChannelNames() []string { return slices.Sorted(maps.Keys(c.Config.Channels)) }

// AddTargets checks URLs and channels' names. It keeps the URLs, and gives for each a label that is safe to show.
func (c *Caller) AddTargets(targets []string) (channels []skeptype.Channel, err error) {
	for _, target := range targets {
		name := skeptype.Channel(target)
		if strings.Contains(target, "://") {
			if err := (config.Channel{URL: target}).Check(); err != nil {
				return nil, wire.Invalidf("cannot notify that URL: %w", err)
			}
			address, _ := url.Parse(target)
			name = skeptype.Channel(fmt.Sprintf("%s://%s/…%s", address.Scheme, address.Host, wire.HashOf(target)[:6]))
			if c.URLs == nil {
				c.URLs = map[skeptype.Channel]string{}
			}
			c.URLs[name] = target
		}
		if _, err := c.Channel(name); err != nil {
			return nil, err
		}
		if !slices.Contains(channels, name) {
			channels = append(channels, name)
		}
	}
	return channels, nil
}

// Channel finds where a notification goes.
func (c Caller) Channel(name skeptype.Channel) (config.Channel, error) {
	channel, found := c.Config.Channels[string(name)]
	if address, adopted := c.URLs[name]; adopted {
		channel = config.Channel{URL: address, SecretVariable: config.VarNotifySecret}
	} else if !found {
		return channel, wire.Invalidf("there is no channel %q: the [channels] of config.toml are %s",
			text.OneLine(string(name), 60), cmp.Or(strings.Join(c.ChannelNames(), ", "), "none"))
	}
	channel.Secret = cmp.Or(channel.Secret, c.Env.Get(channel.SecretVariable))
	channel.Network = c.Env.Network()
	return channel, nil
}

func (c Caller) channelSecrets() (secrets []string) {
	for _, channel := range c.Config.Channels {
		secrets = append(secrets, channel.Secrets()...)
	}
	return slices.AppendSeq(secrets, maps.Values(c.URLs))
}
