package runs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Notify starts a message on its way to each channel of its session, once for each key.
func (l Ledger) Notify(ctx context.Context, key string, message notify.Message) error {
	stored := l.Store(message.Subject)
	policy, _, err := stored.Policy().Read()
	if err != nil || len(policy.Notify) == 0 {
		return err
	}
	session, err := stored.Session().Require()
	if err != nil {
		return err
	}
	message.Session, message.Cron, message.Title, message.Time = session.ID, session.Cron, session.Title, time.Now().UTC()
	for _, channel := range policy.Notify {
		hash := wire.HashOf(string(message.Subject), session.Created.UTC().String(), key, string(channel))
		id := wire.Root(session.ID) + ".n" + wire.ID(hash[:12])
		message.ID = "msg_" + string(hash)
		if _, found, err := stored.Notification(id).Read(); err != nil {
			return err
		} else if !found {
			if err := stored.Notification(id).Write(store.Notification{Channel: channel, Message: message, Status: wire.Pending}); err != nil {
				return err
			}
		}
		// An id that has been used is no error here, and starts nothing.
		if _, err := l.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: string(id), TaskQueue: cmp.Or(session.Queue, wire.TaskQueue), WorkflowTaskTimeout: wire.WorkflowTaskTimeout, StaticSummary: string(message.Type),
			WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
			TypedSearchAttributes: temporal.NewSearchAttributes(wire.AttrSession.ValueSet(string(session.ID))),
		}, string(wire.KindNotify), wire.NotifyInput{Channel: channel}); err != nil {
			return err
		}
	}
	return nil
}

// Notifications reports on those of the session that id belongs to, oldest first.
func (l Ledger) Notifications(id wire.ID) (all []skeptype.Notification, err error) {
	ids, err := l.Store(id).NotificationIDs()
	for _, id := range ids {
		if sent, found, _ := l.Store(id).Notification(id).Read(); found {
			all = append(all, skeptype.Notification{Channel: sent.Channel, Time: sent.Message.Time, Status: sent.Status, Error: sent.Error})
		}
	}
	slices.SortFunc(all, func(a, b skeptype.Notification) int { return a.Time.Compare(b.Time) })
	return all, err
}
