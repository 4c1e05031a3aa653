package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// notifyEvery keeps a swarm that waits for one thing from sending a notification for each agent.
const notifyEvery = 10 * time.Minute

// Ask lists a call as waiting for a person, with the later calls of its reply that ask ahead, and tells them.
// It returns nil if the policy has changed since the scope was read: the call must then be checked again.
func Ask(
	ctx context.Context, run runs.Run, scope Scope, approval Approval, ahead ...Approval,
) (*wire.ApprovalWait, error) {
	all := append([]Approval{approval}, ahead...)
	var together []int
	for _, each := range all {
		together = append(together, each.Call)
	}
	for i := range all {
		all[i].Together = together
		all[i].CreatedAt = time.Now().Add(time.Duration(i)) // The order holds even on a coarse clock.
		if err := all[i].list(run.Home); err != nil {
			return nil, err
		}
	}
	// A change writes the policy and then lists the approvals. With the opposite order here, none is missed.
	current, _, err := PolicyFile(run.Home, run.ID).Read()
	if err != nil || !reflect.DeepEqual(current, scope.StoredPolicy) {
		for _, later := range ahead {
			err = cmp.Or(err, ApprovalFile(run.Home, later.ApprovalID).Remove())
		}
		return nil, err
	}
	showApprovalWait(run, approval)
	wait := &wire.ApprovalWait{Lapses: all[0].LapsesAt, Ahead: together[1:]}
	for _, each := range all {
		run.Publish(skeptype.Event{
			Type: skeptype.EventApproval, Tool: each.Tool, Call: each.Call, Text: string(each.ApprovalID),
		})
		err = cmp.Or(err, notifyOfApproval(ctx, run.Client, each))
	}
	return wait, err
}

// list stores the approval. A call that has asked before keeps its times.
func (a *Approval) list(h home.Home) error {
	file := ApprovalFile(h, a.ApprovalID)
	if earlier, found, _ := file.Read(); found { // A damaged one is written anew.
		a.CreatedAt, a.LapsesAt = earlier.CreatedAt, earlier.LapsesAt
		if len(a.Together) == 1 {
			a.Together = earlier.Together
		}
	}
	return file.Write(*a)
}

func showApprovalWait(run runs.Run, approval Approval) {
	call := approval.Tool + ": " + text.OneLine(approval.Detail, 60)
	run.ShowWait(skeptype.Wait{
		Cause: skeptype.WaitApproval, Text: fmt.Sprintf("approval %s (%s)", approval.ApprovalID, call), Call: call,
	})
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

// Withdraw stops listing a call as waiting, if it is listed. The run then shows any call that asked with it and still waits.
func Withdraw(run runs.Run, call int) error {
	file := ApprovalFile(run.Home, wire.ApprovalOf(run.ID, call))
	if found, err := file.Exists(); !found {
		return err
	}
	withdrawn, _, _ := file.Read() // Without it, only the status is wrong.
	run.EndWait()
	for _, other := range withdrawn.Together {
		if next, waits, _ := ApprovalFile(run.Home, wire.ApprovalOf(run.ID, other)).Read(); waits && other != call {
			showApprovalWait(run, next)
			break
		}
	}
	return file.Remove()
}

// WithdrawAll is for a turn that was cut off. The calls of its last reply may have asked ahead, and will never be made.
func WithdrawAll(run runs.Run, end wire.TurnEnd) (err error) {
	call := end.Checkpoint.Calls
	for _, message := range end.Checkpoint.Pending {
		if message.Role == skeptype.RoleTool { // Each call of that reply has a result here, even if it was skipped.
			err, call = errors.Join(err, Withdraw(run, call)), call-1
		}
	}
	return err
}
