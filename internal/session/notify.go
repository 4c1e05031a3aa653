package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// notification is a message to one channel, and how far it has got.
type notification struct {
	Channel skeptype.Channel `json:"channel"`
	Message notify.Message   `json:"message"`
	Status  skeptype.Status  `json:"status"`
	Error   string           `json:"error,omitempty"`
}

func notificationFolder(h home.Home, id skeptype.ID) store.Blob {
	return store.Of(h, id).At("notifications")
}

// notificationFile is written before the notification's workflow starts.
func notificationFile(h home.Home, id skeptype.ID) store.File[notification] {
	return store.FileAt[notification](notificationFolder(h, id).At(string(id)))
}

// Notify starts a message on its way to each channel of its subject's session, once for each key.
func Notify(ctx context.Context, r runs.Client, key string, message notify.Message) error {
	policy, _, err := PolicyFile(r.Home, message.Subject).Read()
	if err != nil || len(policy.Notify) == 0 {
		return err
	}
	session, err := RecordFile(r.Home, message.Subject).Require()
	if err != nil {
		return err
	}
	message.Session = session.ID
	message.Cron = session.Cron
	message.Title = session.Title
	message.Time = time.Now().UTC()
	for _, channel := range policy.Notify {
		hash := wire.HashOf(string(message.Subject), session.Created.UTC().String(), key, string(channel))
		message.ID = "msg_" + string(hash)
		id := wire.Root(session.ID) + ".n" + skeptype.ID(hash[:12])
		pending := notification{Channel: channel, Message: message, Status: skeptype.Pending}
		if err := startNotification(ctx, r, session, id, pending); err != nil {
			return err
		}
	}
	return nil
}

func startNotification(ctx context.Context, r runs.Client, session Record, id skeptype.ID, pending notification) error {
	file := notificationFile(r.Home, id)
	_, found, err := file.Read()
	if err == nil && !found {
		err = file.Write(pending)
	}
	if err != nil {
		return err
	}
	// An id that has been used is no error here, and starts nothing.
	_, err = r.Temporal.ExecuteWorkflow(ctx, sdk.StartWorkflowOptions{
		ID:                    string(id),
		TaskQueue:             session.TaskQueue(),
		WorkflowTaskTimeout:   wire.WorkflowTaskTimeout,
		StaticSummary:         text.Code(string(pending.Message.Type)),
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		TypedSearchAttributes: temporal.NewSearchAttributes(wire.AttrSession.ValueSet(string(session.ID))),
	}, string(wire.KindNotify), wire.NotifyInput{Channel: pending.Channel})
	return err
}

// SendNotification makes one attempt at a stored notification. Its error tells Temporal whether to try again.
func SendNotification(ctx context.Context, h home.Home, id skeptype.ID) error {
	file := notificationFile(h, id)
	pending, err := file.Require()
	if err != nil {
		return err
	}
	caller, err := LoadCaller(h, id)
	if err != nil {
		pending.Error = err.Error()
		return cmp.Or(file.Write(pending), runs.Expected(err))
	}
	channel, err := caller.Channel(pending.Channel)
	if err == nil {
		err = notify.Send(ctx, channel, pending.Message)
	}
	if err == nil {
		return nil
	}
	pending.Error = caller.Redact(err.Error())
	if errors.Is(err, notify.ErrRefused) {
		return runs.Fault(wire.FaultRequest, pending.Error)
	}
	return cmp.Or(file.Write(pending), runs.Expected(errors.New(pending.Error)))
}

// EndNotification records whether a notification arrived.
func EndNotification(h home.Home, id skeptype.ID, outcome wire.Outcome) error {
	file := notificationFile(h, id)
	sent, found, err := file.Read()
	if !found {
		return err
	}
	sent.Status, sent.Error = outcome.Status, outcome.Error
	return file.Write(sent)
}

// NotifyOfLaunch tells the session's channels how the latest launch of an agent or a swarm has ended.
// It calls compose only if there are any.
func NotifyOfLaunch(ctx context.Context, r runs.Client, id skeptype.ID, compose func() (notify.Message, error)) error {
	if policy, _, err := PolicyFile(r.Home, id).Read(); len(policy.Notify) == 0 {
		return err
	}
	record, _, err := runs.RecordFile(r.Home, id).Read()
	if err != nil {
		return err
	}
	if owner, _, _ := RecordFile(r.Home, id).Read(); owner.Cron != "" && id == wire.Root(id) && record.Launches <= 1 {
		return nil // The cron reports its own pipeline, and only if that is wanted.
	}
	message, err := compose()
	if err != nil {
		return err
	}
	message.Subject = id
	return Notify(ctx, r, fmt.Sprint("launch ", record.Launches), message)
}

// Notifications reports on those of the session that id belongs to, oldest first.
func Notifications(h home.Home, id skeptype.ID) (all []skeptype.Notification, err error) {
	ids, err := notificationFolder(h, id).ListIDs()
	for _, id := range ids {
		if sent, found, _ := notificationFile(h, id).Read(); found {
			all = append(all, skeptype.Notification{
				Channel: sent.Channel, Time: sent.Message.Time, Status: sent.Status, Error: sent.Error,
			})
		}
	}
	slices.SortFunc(all, func(a, b skeptype.Notification) int { return a.Time.Compare(b.Time) })
	return all, err
}
