package step

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/engine/metrics"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/runs/heartbeat"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/wire"
)

type modelFunc func(model.Observer) (model.Reply, error)

func (f modelFunc) Complete(
	_ context.Context, _ config.Endpoint, _ model.Request, observer model.Observer,
) (model.Reply, error) {
	return f(observer)
}

var thousandTokens = model.Request{System: strings.Repeat("x", 4000)}

func newAttempt(t *testing.T, answer modelFunc) *attempt {
	s := sessiontest.New(t)
	runner := &Runner{Worker: "w", Models: answer, Metrics: metrics.New(s.Runs, nil, nil)}
	return &attempt{Runner: runner, run: runs.Run{Client: s.Runs, ID: "s"}}
}

func spentOnOneCall(t *testing.T, answer modelFunc) session.Spending {
	a := newAttempt(t, answer)
	_, _ = a.meteredCall(t.Context(), config.Endpoint{}, thousandTokens, model.Observer{})
	require.NoError(t, a.chargeOrphanedCall())
	return session.Spent(a.run.Home, "s")
}

func TestAReplyIsChargedAsTheProviderReportsIt(t *testing.T) {
	usage := wire.Usage{Input: 7, Output: 3}
	spent := spentOnOneCall(t, func(model.Observer) (model.Reply, error) { return model.Reply{Usage: usage}, nil })
	assert.Equal(t, session.Spending{Usage: usage}, spent)
}

func TestAReplyWithNoUsageIsChargedByItsSizeAndSaidToBe(t *testing.T) {
	a := newAttempt(t, func(model.Observer) (model.Reply, error) { return model.Reply{}, nil })
	var warning string
	_, err := a.meteredCall(t.Context(), config.Endpoint{}, thousandTokens,
		model.Observer{OnWarning: func(said string) { warning = said }})
	require.NoError(t, err)
	assert.Equal(t, 1000, session.Spent(a.run.Home, "s").Input)
	assert.Contains(t, warning, "are estimates")
}

func TestAStreamThatIsCutOffIsChargedAsAnEstimate(t *testing.T) {
	spent := spentOnOneCall(t, func(observer model.Observer) (model.Reply, error) {
		observer.OnLost(model.Reply{})
		return model.Reply{}, &model.Failure{Kind: model.Transient}
	})
	assert.Zero(t, spent.Usage)
	assert.InDelta(t, 1000, spent.CutOff, 10)
}

func TestARefusedCallCostsNothing(t *testing.T) {
	assert.Zero(t, spentOnOneCall(t, func(model.Observer) (model.Reply, error) {
		return model.Reply{}, &model.Failure{Kind: model.RateLimited}
	}))
}

func TestACallThatDiedWithItsWorkerIsChargedOnce(t *testing.T) {
	a := newAttempt(t, nil)
	require.NoError(t, session.Charge(a.run.Home, "s", "w", session.Spending{}))
	a.lostTokens().Write(session.LostTokens{InFlight: 500})
	require.NoError(t, a.chargeOrphanedCall())
	require.NoError(t, a.chargeOrphanedCall())
	assert.Equal(t, session.Spending{CutOff: 500}, session.Spent(a.run.Home, "s"))
}

func TestARetryFindsTheReplyThatWasPaidFor(t *testing.T) {
	a := newAttempt(t, nil) // With no model, a call would panic.
	request := wire.ModelRequest{Checkpoint: wire.Checkpoint{Head: "before"}}
	paid := wire.ModelReply{Head: "after"}
	conversation.Open(a.run.Home, "s").CachedReply(request.Checkpoint).Write(paid)

	env := new(testsuite.WorkflowTestSuite).NewTestActivityEnvironment()
	take := func(ctx context.Context) (wire.ModelReply, error) {
		ctx, stop := heartbeat.Start(ctx, time.Minute)
		defer stop()
		return a.Take(ctx, a.run, request)
	}
	env.RegisterActivity(take)
	result, err := env.ExecuteActivity(take)
	require.NoError(t, err)
	var reply wire.ModelReply
	require.NoError(t, result.Get(&reply))
	assert.Equal(t, paid, reply)
}
