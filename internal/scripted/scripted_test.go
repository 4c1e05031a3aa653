package scripted_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/llm"
	"github.com/skep/skep/internal/proc"
	"github.com/skep/skep/internal/scripted"
)

func start(t *testing.T, provider scripted.Provider, script func(*scripted.Request) scripted.Reply) (*scripted.Model, llm.Endpoint) {
	model := scripted.Start("key", script)
	t.Cleanup(model.Close)
	model.Behave(provider)
	return model, llm.Endpoint{BaseURL: config.Env(model.Env()).Get("SKEP_BASE_URL"), Key: "key", Model: "m", StallTimeout: time.Minute}
}

func ask(ctx context.Context, endpoint llm.Endpoint, prompt string) (llm.Reply, error) {
	return new(llm.Client).Complete(ctx, endpoint, llm.Request{History: []llm.Exchange{{User: prompt}}}, llm.Observer{})
}

func sayDone(*scripted.Request) scripted.Reply { return scripted.Say("done") }

func TestTheBillHasRepeatsAndCachedPrefixes(t *testing.T) {
	model, endpoint := start(t, scripted.Provider{CachesPrefixes: true}, sayDone)
	prefix := strings.Repeat("x", 4096)
	var reported []int
	for _, prompt := range []string{prefix + "a", prefix + "b", prefix + "b", "y" + prefix} {
		reply, err := ask(t.Context(), endpoint, prompt)
		require.NoError(t, err)
		reported = append(reported, reply.Usage.Cached)
	}
	assert.Equal(t, []int{0, 1024, 1024, 0}, reported)
	assert.Equal(t, 2048, model.Bill().Total().Cached)
	assert.Equal(t, 1, model.Bill().Repeats())
}

func TestTokensAMinuteAreLimited(t *testing.T) {
	model, endpoint := start(t, scripted.Provider{TokensPerMinute: 1500}, sayDone)
	_, err := ask(t.Context(), endpoint, strings.Repeat("x", 4000))
	require.NoError(t, err)
	_, err = ask(t.Context(), endpoint, strings.Repeat("y", 5800))
	failure, _ := errors.AsType[*llm.Failure](err)
	require.NotNil(t, failure)
	assert.Equal(t, llm.RateLimited, failure.Kind)
	assert.Positive(t, failure.RetryAfter)
	assert.Equal(t, scripted.Bill{{Ending: scripted.Refused}}, model.Bill()[1:])
}

func TestAnAbandonedCallIsBilledAndHoldsItsPlaceUntilThen(t *testing.T) {
	begun := make(chan struct{})
	model, endpoint := start(t, scripted.Provider{ReplyTime: time.Hour, MaxCalls: 1}, func(r *scripted.Request) scripted.Reply {
		close(begun)
		return sayDone(r)
	})
	ctx, hangUp := context.WithCancel(t.Context())
	go func() { _, _ = ask(ctx, endpoint, "first") }()
	<-begun
	_, err := ask(t.Context(), endpoint, "second")
	assert.ErrorContains(t, err, "HTTP 429")
	hangUp()
	require.NoError(t, proc.Poll(t.Context(), func() (bool, error) { return len(model.Bill().Of(scripted.Abandoned)) == 1, nil }))
	assert.Positive(t, model.Bill().Total().Input)
}
