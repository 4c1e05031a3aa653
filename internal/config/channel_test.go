package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/config"
)

func TestTheHostPicksTheFormat(t *testing.T) {
	for address, want := range map[string]config.ChannelKind{
		"https://open.feishu.cn/x": config.Feishu, "https://open.larksuite.com/x": config.Feishu,
		"https://hooks.slack.com/x": config.Slack,
		"smtp://mail.example.com":   config.Email, "https://hooks.slack.com.example.com/x": config.Webhook,
	} {
		assert.Equal(t, want, config.Channel{URL: address}.Format(), address)
	}
}

func TestAnEmailChannelNeedsValidAddresses(t *testing.T) {
	assert.NoError(t, config.Channel{URL: "smtp://localhost?to=a@example.com"}.Check())
	assert.ErrorContains(t, config.Channel{URL: "smtp://localhost"}.Check(), `it needs "to"`)
	assert.ErrorContains(t, config.Channel{URL: "smtp://localhost", To: []string{"nobody"}}.Check(), `address "nobody"`)
}
