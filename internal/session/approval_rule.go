package session

import (
	"cmp"
	"context"
	"errors"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// approveWithRule allows a rule first, so that the agent's next call finds it. That releases all the calls which it
// covers. If this one is not among them, it is approved by itself.
func approveWithRule(ctx context.Context, conn runs.Connection, approval Approval, consent skeptype.Consent) error {
	allowed := cmp.Or(consent.Rule, approval.Rule)
	switch {
	case approval.Kind != skeptype.AskCall:
		return wire.Invalidf("%s is a %s, and takes no rule", approval.ApprovalID, approval.Kind)
	case allowed == "":
		return wire.Invalidf("no rule is offered for %s: name the one to save, such as 'bash(make test *)'",
			approval.ApprovalID)
	case rule.Check(allowed) != nil:
		return wire.Invalidf("%w", rule.Check(allowed))
	}
	if consent.Save {
		if err := saveRule(conn, approval.SessionID, allowed); err != nil {
			return err
		}
	}
	change := wire.Policy{Allow: []skeptype.Rule{allowed}}
	if consent.Always {
		change.Grants = []wire.Hash{approval.Grant}
	}
	if err := SendTo(ctx, conn, approval.SessionID, wire.Delivery{Change: change}); err != nil {
		return err
	}
	if err := decide(ctx, conn, approval, wire.Decision{Allow: true}); err != nil && !errors.Is(err, wire.ErrInvalid) {
		return err
	}
	return awaitRelease(ctx, conn.Home, approval.SessionID, func(other Approval) bool { return other.Rule == allowed })
}

func saveRule(conn runs.Connection, id skeptype.ID, allowed skeptype.Rule) error {
	record, err := Find(conn.Home, id)
	if err != nil {
		return err
	}
	if !record.isHostedBy(conn.Home) {
		return wire.Invalidf("session %s works on another host, and goes by its config: save the rule there", wire.Root(id))
	}
	caller, err := LoadCaller(conn.Home, id)
	if err != nil {
		return err
	}
	return caller.Config.SaveRule(record.Dir, allowed)
}
