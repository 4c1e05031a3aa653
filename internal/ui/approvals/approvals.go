// Package approvals has what the command line and the terminal interface share in putting approvals to a person.
package approvals

import (
	"context"
	"errors"
	"slices"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

// OfReply lists an approval with the later ones of the same reply. It is empty if that approval no longer waits.
// An agent works through one reply at a time, so they are the calls that wait for the same agent.
func OfReply(waiting []client.Approval, first client.Approval) (group []client.Approval) {
	for _, other := range waiting {
		isSibling := other.AgentID == first.AgentID && other.Kind == skeptype.AskCall && first.Kind == skeptype.AskCall
		if other.ApprovalID == first.ApprovalID || isSibling && len(group) > 0 {
			group = append(group, other)
		}
	}
	return group
}

// Same reports whether two lists would show a person the same.
func Same(a, b []client.Approval) bool {
	return slices.EqualFunc(a, b, func(x, y client.Approval) bool {
		return x.ApprovalID == y.ApprovalID && x.Detail == y.Detail
	})
}

// Always is the answer "always": the rule that is offered, or with none just the calls that are the same.
func Always(approval client.Approval) client.Consent {
	return client.Consent{Rule: approval.Rule, Always: approval.Rule == ""}
}

// Approver is the part of a client that answers.
type Approver interface {
	Approve(context.Context, client.ApprovalID, client.Consent) error
}

// ApproveEach allows calls once. It starts with the last, so that none has run, and changed what another shows,
// before all have their answers.
func ApproveEach(ctx context.Context, approver Approver, group []client.Approval) (err error) {
	for _, approval := range slices.Backward(group) {
		err = errors.Join(err, approver.Approve(ctx, approval.ApprovalID, client.Consent{}))
	}
	return err
}
