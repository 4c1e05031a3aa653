package keeper

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/internal/config"
)

func TestAProgramThatGivesPasswordsIsKeptOnlyInCI(t *testing.T) {
	own := []string{"GIT_ASKPASS=/own", "KUBE_EDITOR=code", "GPG_TTY=/dev/pts/1"}
	env := config.Env(unattended(own))
	assert.Empty(t, env.Get("GIT_ASKPASS")+env.Get("KUBE_EDITOR")+env.Get("GPG_TTY"))
	assert.Equal(t, "/own", config.Env(unattended(append(own, "CI=true"))).Get("GIT_ASKPASS"))
}
