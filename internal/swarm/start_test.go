package swarm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/sessiontest"
	"github.com/skep/skep/skeptype"
)

func prepared(t *testing.T, s sessiontest.Session, settings skeptype.Settings) *session.Prepared {
	settings.Dir, settings.Env = s.Scope.Session.Dir, s.Scope.Caller.Env
	change, err := session.Prepare(s.Home, session.Request{ID: "new.session", Settings: settings})
	require.NoError(t, err)
	return change
}

func TestAnotherAgentsSetUpIsHeldToThePermissions(t *testing.T) {
	s, request := sessiontest.New(t), requestOf(2)
	request.Setup, request.Worktree = "npm ci", true
	manual := skeptype.Settings{Permission: skeptype.ModeManual}
	require.NoError(t, checkUnasked(prepared(t, s, manual), request), "a person's own command needs no approval")

	request.FromModel = true
	assert.ErrorContains(t, checkUnasked(prepared(t, s, manual), request), "needs an approval")
	assert.ErrorContains(t, checkUnasked(prepared(t, s, skeptype.Settings{Permission: skeptype.ModePlan}), request), "only read")
	manual.Allow = []string{"bash(npm ci)"}
	assert.NoError(t, checkUnasked(prepared(t, s, manual), request))
}

func TestALargeStartWithNoBudgetSaysWhatItMayCost(t *testing.T) {
	s := sessiontest.New(t)
	warning := func(agents int, settings skeptype.Settings) string {
		change := prepared(t, s, settings)
		preview, err := Preview(s.Home, "new", requestOf(agents), skeptype.Settings{Env: s.Scope.Caller.Env})
		require.NoError(t, err)
		WarnIfLarge(change, preview.Projection)
		return change.Receipt("new").Warning
	}
	assert.Contains(t, warning(1000, skeptype.Settings{}), "no budget is set for 1000 agents: about 36.5M tokens (3.3M to 446.0M)")
	assert.Empty(t, warning(1000, skeptype.Settings{BudgetTokens: 1}))
	assert.Empty(t, warning(20, skeptype.Settings{}))
	assert.False(t, session.Exists(s.Home, "new"))
}
