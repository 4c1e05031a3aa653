package acp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/ui/approvals"
	"github.com/skep/skep/skeptype"
)

// approvalKey tells what a person has been shown. A call asks again if what it would do has changed.
type approvalKey struct {
	id     client.ApprovalID
	detail string
}

// askNew puts each new approval to the editor, and takes back those that have been answered elsewhere.
func (t *thread) askNew() {
	waiting := map[approvalKey]bool{}
	for _, approval := range t.state.Approvals {
		key := approvalKey{approval.ApprovalID, approval.Detail}
		waiting[key] = true
		if t.asked[key] != nil {
			continue
		}
		call, isShown := t.callOf(approval)
		if !isShown && approval.AgentID == client.ID(t.id) && t.reply.isAhead {
			continue // Its reply is about to come.
		}
		ctx, withdraw := context.WithCancel(t.ctx)
		t.asked[key] = withdraw
		if !isShown {
			t.send(sdk.StartToolCall(call, string(approval.AgentID)+": "+approval.Tool, sdk.WithStartKind(kindOf(approval.Tool))))
		}
		go t.ask(ctx, approval, call, isShown)
	}
	for key, withdraw := range t.asked {
		if !waiting[key] {
			withdraw()
			delete(t.asked, key)
		}
	}
}

// callOf finds the call that an approval is for. A subagent's calls are not shown, so each of those gets an entry.
func (t *thread) callOf(approval client.Approval) (_ sdk.ToolCallId, isShown bool) {
	arguments := tools.RealArguments(callIn(approval))
	i := slices.IndexFunc(t.calls, func(call *openCall) bool {
		return call.Name == approval.Tool && bytes.Equal(tools.RealArguments(call.ToolCall), arguments)
	})
	if i < 0 || approval.AgentID != client.ID(t.id) {
		return sdk.ToolCallId(approval.ApprovalID), false
	}
	return t.calls[i].id, true
}

func callIn(approval client.Approval) skeptype.ToolCall {
	return skeptype.ToolCall{Name: approval.Tool, Arguments: string(approval.Arguments)}
}

// answer is one that a person may give. It denies the call if it has no consent.
type answer struct {
	name    string
	kind    sdk.PermissionOptionKind
	consent *client.Consent
	reason  string
}

func answersTo(approval client.Approval) (answers []answer) {
	once, reject := sdk.PermissionOptionKindAllowOnce, sdk.PermissionOptionKindRejectOnce
	switch approval.Kind {
	case skeptype.AskPlan:
		return []answer{
			{name: "Carry it out, and ask before each change", kind: once, consent: &client.Consent{}},
			{name: "Carry it out in auto mode", kind: sdk.PermissionOptionKindAllowAlways, consent: &client.Consent{Permission: client.ModeAuto}},
			{name: "Keep planning", kind: reject},
		}
	case skeptype.AskQuestion:
		for _, option := range approval.Options {
			answers = append(answers, answer{name: text.OneLine(option, 200), kind: once, consent: &client.Consent{Answer: option}})
		}
		return append(answers, answer{
			name: "Answer in the chat", kind: reject, reason: "End your turn with the question, and I will answer it then.",
		})
	}
	answers = append(answers, answer{name: "Allow once", kind: once, consent: &client.Consent{}})
	if covers := cmp.Or(string(approval.Rule), approval.Always); covers != "" {
		answers = append(answers, answer{
			name: "Allow for this session: " + text.OneLine(covers, 200), kind: sdk.PermissionOptionKindAllowAlways,
			consent: new(approvals.Always(approval)),
		})
	}
	return append(answers, answer{name: "Deny", kind: reject})
}

// ask gives the session the person's answer. With none, as when the editor is closed, the call goes on waiting.
func (t *thread) ask(ctx context.Context, approval client.Approval, call sdk.ToolCallId, isShown bool) {
	answers, request := answersTo(approval), sdk.RequestPermissionRequest{SessionId: t.id, ToolCall: describe(approval, call)}
	for i, each := range answers {
		request.Options = append(request.Options, sdk.PermissionOption{
			OptionId: sdk.PermissionOptionId(fmt.Sprint(each.kind, "-", i)), Name: each.name, Kind: each.kind,
		})
	}
	response, err := t.agent.editor.RequestPermission(ctx, request)
	chosen := slices.IndexFunc(request.Options, func(option sdk.PermissionOption) bool {
		return err == nil && response.Outcome.Selected != nil && option.OptionId == response.Outcome.Selected.OptionId
	})
	if !isShown {
		isDenied := chosen >= 0 && answers[chosen].consent == nil
		defer t.send(sdk.UpdateToolCall(call, sdk.WithUpdateStatus(statusOf(isDenied || chosen < 0 && ctx.Err() == nil))))
	}
	switch {
	case chosen >= 0 && answers[chosen].consent != nil:
		err = t.agent.client.Approve(t.ctx, approval.ApprovalID, *answers[chosen].consent)
	case chosen >= 0:
		err = t.agent.client.Deny(t.ctx, approval.ApprovalID, answers[chosen].reason)
	case ctx.Err() != nil:
		return
	}
	if err != nil && !errors.Is(err, client.ErrInvalid) {
		t.say("Warning", fmt.Sprintf("%s still waits, and is asked again with your next prompt: %v", approval.ApprovalID, err))
	}
	if err != nil || chosen < 0 {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.dismissed = append(t.dismissed, approvalKey{approval.ApprovalID, approval.Detail})
	}
}

// describe shows all of what is asked, which a call's one line may not.
func describe(approval client.Approval, call sdk.ToolCallId) sdk.ToolCallUpdate {
	asked := callIn(approval)
	content := diffsOf(asked, approval.Cwd, true)
	switch {
	case approval.Kind != skeptype.AskCall:
		content = append(content, sdk.ToolContent(sdk.TextBlock(approval.Detail)))
	case len(content) == 0:
		content = append(content, asText(approval.Detail))
	}
	if approval.Kind == skeptype.AskCall {
		content = append(content, sdk.ToolContent(sdk.TextBlock("Asked because "+text.Code(approval.Reason))))
	}
	title := approval.Tool + " " + tools.SummaryOf(asked)
	if approval.AgentID != approval.SessionID {
		title = string(approval.AgentID) + ": " + title
	}
	return sdk.ToolCallUpdate{
		ToolCallId: call, Title: sdk.PatchSet(title), Kind: sdk.PatchSet(kindOf(approval.Tool)),
		RawInput: sdk.PatchSet(approval.Arguments), Content: sdk.PatchSet(content),
	}
}
