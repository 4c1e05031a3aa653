package standin_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/provider"
	"github.com/skep/skep/internal/standin"
	"github.com/skep/skep/internal/sys/proc"
)

func start(
	t *testing.T, behaviour standin.Provider, script func(*standin.Request) standin.Reply,
) (*standin.Model, config.Endpoint) {
	server := standin.Start("key", script)
	t.Cleanup(server.Close)
	server.Behave(behaviour)
	return server, config.Endpoint{
		BaseURL: config.Env(server.Env()).Get("SKEP_BASE_URL"), Key: "key", Model: "m", StallTimeout: time.Minute,
	}
}

func ask(ctx context.Context, endpoint config.Endpoint, prompt string) (model.Reply, error) {
	system, prompt, _ := strings.Cut(prompt, "|")
	request := model.Request{System: system, History: model.Prompt(prompt + ".")}
	return new(provider.Client).Complete(ctx, endpoint, request, model.Observer{})
}

func sayDone(*standin.Request) standin.Reply { return standin.Say("done") }

func TestTheBillHasRepeatsAndCachedPrefixes(t *testing.T) {
	server, endpoint := start(t, standin.Provider{CachesPrefixes: true}, sayDone)
	prefix := strings.Repeat("x", 4096-50) + "|" // With what the stand-in adds, it has 1,024 tokens.
	var reported []int
	for _, prompt := range []string{prefix + "a", prefix + "b", prefix + "b", "y" + prefix} {
		reply, err := ask(t.Context(), endpoint, prompt)
		require.NoError(t, err)
		reported = append(reported, reply.Usage.Cached)
	}
	assert.Equal(t, []int{0, 1024, 1036, 0}, reported)
	assert.Equal(t, 2060, server.Bill().Total().Cached)
	assert.Equal(t, 1, server.Bill().Repeats())
}

func TestTokensAMinuteAreLimited(t *testing.T) {
	server, endpoint := start(t, standin.Provider{TokensPerMinute: 1500}, sayDone)
	_, err := ask(t.Context(), endpoint, strings.Repeat("x", 4000))
	require.NoError(t, err)
	_, err = ask(t.Context(), endpoint, strings.Repeat("y", 5800))
	failure, _ := errors.AsType[*model.Failure](err)
	require.NotNil(t, failure)
	assert.Equal(t, model.RateLimited, failure.Kind)
	assert.Positive(t, failure.RetryAfter)
	assert.Equal(t, standin.Bill{{Ending: standin.Refused}}, server.Bill()[1:])
}

func TestAnAbandonedCallIsBilledAndHoldsItsPlaceUntilThen(t *testing.T) {
	begun := make(chan struct{})
	server, endpoint := start(t, standin.Provider{ReplyTime: time.Hour, MaxCalls: 1},
		func(r *standin.Request) standin.Reply {
			close(begun)
			return sayDone(r)
		})
	ctx, hangUp := context.WithCancel(t.Context())
	go func() { _, _ = ask(ctx, endpoint, "first") }()
	<-begun
	_, err := ask(t.Context(), endpoint, "second")
	assert.ErrorContains(t, err, "HTTP 429")
	hangUp()
	require.NoError(t, proc.Poll(t.Context(), func() (bool, error) {
		return len(server.Bill().Of(standin.Abandoned)) == 1, nil
	}))
	assert.Positive(t, server.Bill().Total().Input)
}
