package session

import (
	"errors"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/wire"
)

// Guard holds an action to the permissions that the session will have after the change.
func (c *Prepared) Guard() permission.Guard {
	scope := c.Scope
	scope.Policy = scope.Policy.With(c.Policy)
	scope.Caller.Config.Permissions.Allow = scope.Caller.Config.Permissions.AllowIn(scope.Session.Dir)
	return scope.Guard()
}

// CheckUnasked holds what another agent asks for to those permissions. That agent's program is waiting for an answer,
// so nobody can be asked. what names the action, for the error.
func (c *Prepared) CheckUnasked(what string, action permission.Action) error {
	err := c.Guard().Check(action)
	if _, asks := errors.AsType[*permission.Question](err); asks {
		return wire.Invalidf("%s needs an approval, since %w, and none can be asked for here: "+
			"the person can start skep mcp with an --allow rule for it, or with --permission auto", what, err)
	} else if err != nil {
		return wire.Invalidf("%w", err)
	}
	return nil
}
