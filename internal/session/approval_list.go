package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Approval is the stored copy of a call that waits for a person. It is only for listing: the wait itself is in
// the agent's workflow, and a Terminate can leave the copy behind.
type Approval struct {
	skeptype.Approval
	Call  int       `json:"call"`            // its number in the agent's conversation
	Grant wire.Hash `json:"grant,omitempty"` // what an answer of "always" adds to the policy
	// Together has the numbers of the calls that asked at once, its own among them.
	Together []int `json:"together,omitempty"`
}

func approvalFolder(h home.Home) store.Blob { return store.Top(h).At(".approvals") }

// ApprovalFile is written by the call that asks, and removed when the call goes on.
func ApprovalFile(h home.Home, id skeptype.ApprovalID) store.File[Approval] {
	return store.FileAt[Approval](approvalFolder(h).At(string(id)))
}

// ApprovalIDs lists the stored approvals of the session that id belongs to. An empty id means every session.
func ApprovalIDs(h home.Home, id skeptype.ID) (ids []skeptype.ApprovalID, err error) {
	names, err := approvalFolder(h).ListIDs()
	for _, name := range names {
		if id == "" || wire.Root(name) == wire.Root(id) {
			ids = append(ids, skeptype.ApprovalID(name))
		}
	}
	return ids, err
}

// StoredApprovals reads those approvals, oldest first. A damaged one is an error, and hides no other.
func StoredApprovals(h home.Home, id skeptype.ID) (all []Approval, err error) {
	ids, err := ApprovalIDs(h, id)
	for _, id := range ids {
		approval, found, readErr := ApprovalFile(h, id).Read()
		if damage, damaged := errors.AsType[*disk.Damage](readErr); damaged {
			damage.Remedy = fmt.Sprintf(`"skep stop %s" and resume it, so that it asks again`, wire.Asker(id))
		}
		if found {
			all = append(all, approval)
		}
		err = errors.Join(err, readErr)
	}
	slices.SortFunc(all, func(a, b Approval) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return all, err
}

// Approvals lists those whose agents really wait. It needs an engine only if any are stored.
func Approvals(ctx context.Context, conn runs.Connection, id skeptype.ID) ([]skeptype.Approval, error) {
	if stored, err := StoredApprovals(conn.Home, id); len(stored) == 0 {
		return []skeptype.Approval{}, err
	}
	return runs.Get(ctx, conn, func(r runs.Client) ([]skeptype.Approval, error) {
		stored, unreadable := StoredApprovals(r.Home, id)
		waiting := []skeptype.Approval{}
		for _, approval := range stored {
			open, err := r.IsOpen(ctx, approval.AgentID)
			if err != nil {
				return nil, err
			}
			if open {
				waiting = append(waiting, approval.Approval)
			}
		}
		return waiting, unreadable
	})
}

// ForgetApprovals removes those that a Terminate has left behind. Their sessions would seem to wait for them.
func ForgetApprovals(h home.Home, hasClosed func(agent skeptype.ID) bool) error {
	ids, err := ApprovalIDs(h, "")
	for _, id := range ids {
		if hasClosed(wire.Asker(id)) {
			err = errors.Join(err, ApprovalFile(h, id).Remove())
		}
	}
	return err
}

// signalPolicyChange has each call that waits in a session look at its policy again.
func signalPolicyChange(ctx context.Context, r runs.Client, id skeptype.ID) error {
	waiting, err := ApprovalIDs(r.Home, id)
	var group errgroup.Group
	group.SetLimit(8)
	for _, approval := range waiting {
		group.Go(func() error {
			asker := string(wire.Asker(approval))
			return runs.IgnoreNotFound(r.Temporal.SignalWorkflow(ctx, asker, "", wire.SignalPolicy, nil))
		})
	}
	return errors.Join(err, group.Wait())
}
