package session

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// notifyEvery keeps a swarm that waits for one thing from sending a notification for each agent.
const notifyEvery = 10 * time.Minute

// Ask lists a call as waiting for a person, and tells them. A call that has asked before keeps its times.
// Ask returns nil if the policy has changed since the scope was read: the call must then be checked again.
func Ask(ctx context.Context, run runs.Run, scope Scope, approval Approval) (*wire.ApprovalWait, error) {
	file := ApprovalFile(run.Home, approval.ApprovalID)
	approval.CreatedAt = time.Now()
	if earlier, found, _ := file.Read(); found { // A damaged one is written anew.
		approval.CreatedAt = earlier.CreatedAt
		approval.LapsesAt = earlier.LapsesAt
	}
	if err := file.Write(approval); err != nil {
		return nil, err
	}
	// A change writes the policy and then lists the approvals. With the opposite order here, none is missed.
	current, _, err := PolicyFile(run.Home, run.ID).Read()
	if err != nil || !reflect.DeepEqual(current, scope.StoredPolicy) {
		return nil, err
	}
	call := approval.Tool + ": " + text.OneLine(approval.Detail, 60)
	run.ShowWait(skeptype.Wait{
		Cause: skeptype.WaitApproval, Text: fmt.Sprintf("approval %s (%s)", approval.ApprovalID, call), Call: call,
	})
	run.Publish(skeptype.Event{
		Type: skeptype.EventApproval, Tool: approval.Tool, Call: approval.Call, Text: string(approval.ApprovalID),
	})
	return &wire.ApprovalWait{Lapses: approval.LapsesAt}, notifyOfApproval(ctx, run.Client, approval)
}

func notifyOfApproval(ctx context.Context, r runs.Client, approval Approval) error {
	subject := cmp.Or(string(approval.Grant), string(approval.ApprovalID))
	key := fmt.Sprint("approval ", subject, approval.CreatedAt.Truncate(notifyEvery).Unix())
	return Notify(ctx, r, key, notify.Message{
		Type: notify.ApprovalNeeded, Subject: approval.SessionID, Status: skeptype.Waiting,
		Approval: approval.ApprovalID,
		Output: fmt.Sprintf("%s asks, for %s:\n%s\n\nskep approve %s\nskep deny %[4]s",
			approval.AgentID, approval.Tool, text.ClipMiddle(approval.Detail, 2000), approval.ApprovalID),
	})
}

// Withdraw stops listing a call as waiting, if it is listed.
func Withdraw(run runs.Run, call int) error {
	file := ApprovalFile(run.Home, wire.ApprovalOf(run.ID, call))
	if found, err := file.Exists(); !found {
		return err
	}
	run.EndWait()
	return file.Remove()
}
