package activities

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// askEvery keeps a swarm that waits for one thing from sending a message for each agent.
const askEvery = 10 * time.Minute

// ask puts a call in the inbox. It returns nil if the policy has changed meanwhile, and the call must look again.
func (a *activities) ask(ctx context.Context, id wire.ID, s scope, approval store.Approval) (*wire.ApprovalWait, error) {
	file := a.ledger.Inbox().Approval(approval.ApprovalID)
	earlier, again, _ := file.Read() // a damaged one is written anew
	approval.CreatedAt, approval.LapsesAt = earlier.CreatedAt, earlier.LapsesAt
	if !again {
		approval.CreatedAt, approval.LapsesAt = time.Now(), cron.Crons{Ledger: a.ledger}.ApprovalDeadline(s.session)
	}
	if err := file.Write(approval); err != nil {
		return nil, err
	}
	// A change writes the policy and then reads the inbox, so in this order none is missed.
	if current, _, err := a.ledger.Store(id).Policy().Read(); err != nil || !reflect.DeepEqual(current, s.written) {
		return nil, err
	}
	a.showWait(id, fmt.Sprintf("approval %s (%s: %s)", approval.ApprovalID, approval.Tool, text.OneLine(approval.Detail, 60)), wire.WaitApproval)
	a.publish(skeptype.Event{Type: skeptype.EventApproval, ID: id, Tool: approval.Tool, Call: approval.Call, Text: string(approval.ApprovalID)})
	key := fmt.Sprint("approval ", cmp.Or(string(approval.Grant), string(approval.ApprovalID)), approval.CreatedAt.Truncate(askEvery).Unix())
	return &wire.ApprovalWait{Lapses: approval.LapsesAt}, a.ledger.Notify(ctx, key, notify.Message{
		Type: notify.ApprovalNeeded, Subject: s.session.ID, Status: wire.Waiting, Approval: approval.ApprovalID,
		Output: fmt.Sprintf("%s asks, for %s:\n%s\n\nskep approve %s\nskep deny %[4]s", id, approval.Tool, text.ClipMiddle(approval.Detail, 2000), approval.ApprovalID),
	})
}

// withdraw takes a call out of the inbox, if it is there.
func (a *activities) withdraw(id wire.ID, call wire.CallInfo) error {
	file := a.ledger.Inbox().Approval(wire.ApprovalOf(id, call.Number))
	if found, err := file.Exists(); !found {
		return err
	}
	a.endWait(id)
	return file.Remove()
}
