package config

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheShellsVariablesChooseTheProxy(t *testing.T) {
	proxy, address := &url.URL{Scheme: "http", Host: "127.0.0.1:3128"}, &url.URL{Scheme: "https", Host: "model.invalid"}
	for _, each := range []struct {
		env  Env
		want *url.URL
	}{
		{Env{"HTTPS_PROXY=" + proxy.String()}, proxy},
		{Env{"https_proxy=" + proxy.Host}, proxy},
		{Env{"HTTP_PROXY=" + proxy.String()}, nil},
		{Env{"HTTPS_PROXY=" + proxy.String(), "NO_PROXY=.invalid"}, nil},
		{nil, nil},
	} {
		got, err := each.env.Network().Proxy(address)
		require.NoError(t, err)
		assert.Equal(t, each.want, got, each.env)
	}
}
