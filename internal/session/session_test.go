package session_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func TestALostMeterIsCountedAgain(t *testing.T) {
	s := sessiontest.New(t)
	require.NoError(t, session.Charge(s.Home, "s", "w", session.Spending{Usage: wire.Usage{Input: 100}}))
	_, err := conversation.Open(s.Home, "s.a1").Append(conversation.Node{
		Reply: &model.Reply{Usage: wire.Usage{Input: 100}},
	})
	require.NoError(t, err)
	require.NoError(t, store.Of(s.Home, "s").At("usage", "w").WriteBytes(nil))
	assert.Equal(t, 100, session.Spent(s.Home, "s").Total())
	require.NoError(t, session.Charge(s.Home, "s", "w", session.Spending{CutOff: 5}))
	assert.Equal(t, 105, session.Spent(s.Home, "s").Total())
}

func TestABudgetCountsEveryWorkerAndTheCallsThatWereCutOff(t *testing.T) {
	s := sessiontest.New(t)
	s.Scope.Policy.Budget.Session = 100
	require.NoError(t, session.Charge(s.Home, "s.a1", "one", session.Spending{Usage: wire.Usage{Input: 99}}))
	require.NoError(t, s.Scope.CheckBudget("s", wire.Usage{}, config.Endpoint{}))
	require.NoError(t, session.Charge(s.Home, "s.a2", "two", session.Spending{CutOff: 1}))
	assert.ErrorContains(t, s.Scope.CheckBudget("s", wire.Usage{}, config.Endpoint{}), "--budget-tokens")
}

func TestBadSettingsAreRefused(t *testing.T) {
	s := sessiontest.New(t)
	for want, settings := range map[string]skeptype.Settings{
		"plan, manual, auto or yolo": {Permission: "root"},
		"use manual or off":          {SwarmMode: skeptype.SwarmTask},
		"cannot be negative":         {BudgetTokens: -1},
		"there is no channel":        {Notify: []string{"team"}},
		"start a new session":        {Dir: t.TempDir()},
	} {
		_, err := session.Prepare(s.Home, session.Request{ID: "s", Settings: settings})
		require.ErrorIs(t, err, wire.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestAURLToNotifyStaysOutOfThePolicy(t *testing.T) {
	var caller session.Caller
	change, err := session.CheckSettings(skeptype.Settings{Notify: []string{"http://127.0.0.1/hook/secret"}}, &caller)
	require.NoError(t, err)
	assert.NotContains(t, change.Notify[0], "secret")
	channel, err := caller.Channel(change.Notify[0])
	require.NoError(t, err)
	assert.Equal(t, "http://127.0.0.1/hook/secret", channel.URL)
}

func TestASessionFollowsADirectoryThatHasMoved(t *testing.T) {
	s := sessiontest.New(t)
	old, moved := s.Scope.Session.Dir, filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(old, moved))
	settings := skeptype.Settings{Dir: moved, Env: s.Scope.Caller.Env}
	change, err := session.Prepare(s.Home, session.Request{ID: "s", Settings: settings})
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(moved, "out.csv"), change.Scope.Session.Relocate(filepath.Join(old, "out.csv")))
}

func TestASessionWaitsWhileOneOfItsAgentsAsks(t *testing.T) {
	s := sessiontest.New(t)
	s.Start(t, "s")
	require.NoError(t, session.ApprovalFile(s.Home, "s.a1.q1").Write(session.Approval{}))
	report, err := session.Status(t.Context(), s.Runs, "s")
	require.NoError(t, err)
	assert.Equal(t, skeptype.Waiting, report.Status)
	assert.Equal(t, skeptype.WaitApproval, report.Wait.Cause)
}

func TestADamagedSessionIsStillListed(t *testing.T) {
	s := sessiontest.New(t)
	require.NoError(t, session.RecordFile(s.Home, "s").WriteBytes([]byte("{")))
	listed, err := session.List(t.Context(), s.Connection(), session.Selection{})
	require.NoError(t, err)
	require.Len(t, listed, 1)
	assert.Contains(t, listed[0].Damage, "session.json")
}

func TestABudgetOfMoneyCountsOneCurrency(t *testing.T) {
	s := sessiontest.New(t)
	s.Scope.Policy.Budget.SessionMoney = 1
	check := func(price *config.Price) error {
		return s.Scope.CheckBudget("s", wire.Usage{}, config.Endpoint{Model: "m", Facts: config.Facts{Price: price}})
	}
	spend := func(spending session.Spending) { require.NoError(t, session.Charge(s.Home, "s", "w", spending)) }
	listed, own := &config.Price{Input: 1, Currency: skeptype.USD}, &config.Price{Input: 0.1}
	assert.ErrorContains(t, check(nil), "m has no known price")

	spend(session.Spending{Usage: wire.Usage{Input: 1, Dollars: 0.9}})
	require.NoError(t, check(listed))
	spend(session.Spending{CutOff: 200_000})
	assert.ErrorContains(t, check(listed), "has spent $1.10 of its budget of $1.00: resume it with a larger --budget")

	spend(session.Spending{Usage: wire.Usage{Input: 1, Cost: 0.5}})
	require.NoError(t, check(own), "the dollars are not added")
	assert.Contains(t, s.Scope.BudgetWarning(config.Endpoint{Facts: config.Facts{Price: own}}), "leaves out the $0.90")
	assert.ErrorContains(t, check(listed), `give [prices."m"]`)
}

func TestWhatAPersonIsToldOfAModelBeforeWorkStarts(t *testing.T) {
	s := sessiontest.New(t)
	change, err := session.Prepare(s.Home, session.Request{ID: "s", Settings: skeptype.Settings{
		Env: []string{"ANTHROPIC_API_KEY=a"}, Model: "anthropic/claude-opus-5.6", Tier: skeptype.TierFlex,
	}})
	require.NoError(t, err)
	assert.Regexp(t, "not in the catalogue, and anthropic/claude-opus-5-6 is; .*--flex has no effect",
		change.Receipt("s").Warning)
}

func TestAPriceThatLacksItsOutputGetsAWarning(t *testing.T) {
	s := sessiontest.New(t)
	require.NoError(t, os.WriteFile(s.Home.Config(), []byte("[prices.m]\ninput = 10"), 0o600))
	change, err := session.Prepare(s.Home, session.Request{ID: "s", Settings: skeptype.Settings{Env: s.Scope.Caller.Env}})
	require.NoError(t, err)
	assert.Contains(t, change.Receipt("s").Warning, "have no output")
}
