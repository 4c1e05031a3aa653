package runs

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Inbox is the home's approvals, some of which a Terminate may have left behind.
func (l Ledger) Inbox() store.Inbox { return store.InboxOf(l.Home) }

// Approvals lists the calls that wait in the session that id belongs to, or with no id in all, oldest first.
func (l Ledger) Approvals(ctx context.Context, id wire.ID) ([]skeptype.Approval, error) {
	stored, err := l.Inbox().List(id)
	waiting := []skeptype.Approval{}
	for _, approval := range stored {
		if open, err := l.IsOpen(ctx, approval.AgentID); err != nil {
			return nil, err
		} else if open {
			waiting = append(waiting, approval.Approval)
		}
	}
	return waiting, err
}

// AnnouncePolicy has each call that waits in a session look at its policy again.
func (l Ledger) AnnouncePolicy(ctx context.Context, session wire.ID) error {
	waiting, err := l.Inbox().IDs(session)
	var group errgroup.Group
	group.SetLimit(8)
	for _, approval := range waiting {
		group.Go(func() error {
			return IgnoreNotFound(l.Temporal.SignalWorkflow(ctx, string(wire.Asker(approval)), "", wire.SignalPolicy, nil))
		})
	}
	return errors.Join(err, group.Wait())
}
