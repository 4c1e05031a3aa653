package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/approvals"
	"github.com/skep/skep/skeptype"
)

// ask shows the approvals of the oldest one's reply, and takes the answer to the first of them, or to all.
func (a *asker) ask(ctx context.Context, waiting []client.Approval) {
	group := approvals.OfReply(waiting, waiting[0])
	a.show(group)
	fmt.Fprint(a.view.err, "\a"+promptFor(group))
	for {
		select {
		case line := <-a.typed():
			err := a.answer(ctx, group, line)
			if errors.Is(err, errNoChoice) {
				fmt.Fprint(a.view.err, promptFor(group))
				continue
			}
			if err != nil && ctx.Err() == nil {
				a.view.notef("skep: %v", err)
			}
			return
		case <-a.changed:
		case <-ctx.Done():
		}
		now := approvals.OfReply(a.waiting(), group[0])
		if ctx.Err() != nil || len(now) == 0 {
			a.view.notef("(no longer waiting)")
			return
		}
		if !approvals.Same(now, group) {
			a.view.notef("")
			return // It is asked again, with what is new.
		}
	}
}

// show prints each approval once, so that answering one does not print the rest again.
func (a *asker) show(group []client.Approval) {
	for _, approval := range group {
		if detail, isShown := a.shown[approval.ApprovalID]; !isShown || detail != approval.Detail {
			a.view.notef("\n%s", describeApproval(approval))
		} else if len(group) == 1 {
			a.view.notef("%s", approvalHeading(approval))
		}
		a.shown[approval.ApprovalID] = approval.Detail
	}
}

func promptFor(group []client.Approval) string {
	first := group[0]
	switch first.Kind {
	case skeptype.AskPlan:
		return "Carry it out? y, a (in auto mode) or n [REASON]: "
	case skeptype.AskQuestion:
		return "Your answer: "
	}
	question, always := "Allow it? y", "a (always, in this session)"
	if len(group) > 1 {
		question = fmt.Sprintf("Allow %s? y, e (each of the %d)", first.ApprovalID, len(group))
	}
	if first.Always == "" { // A hook asks each time.
		return question + " or n [REASON]: "
	}
	if first.Rule != "" {
		always = fmt.Sprintf("a (%s for this session), s (and save that for this directory)", text.OneLine(string(first.Rule), 200))
	}
	return question + ", " + always + " or n [REASON]: "
}

var errNoChoice = errors.New("none of the choices")

func (a *asker) answer(ctx context.Context, group []client.Approval, line string) error {
	first := group[0]
	word, reason, _ := strings.Cut(line, " ")
	word = strings.ToLower(strings.TrimRight(word, ",.:"))
	is := func(whole string) bool { return reason == "" && (word == whole || word == whole[:1]) }
	var consent client.Consent
	switch {
	case first.Kind == skeptype.AskQuestion && line != "":
		consent.Answer = line
	case word == "n" || word == "no":
		return a.client.Deny(ctx, first.ApprovalID, reason)
	case is("yes"):
	case is("each") && len(group) > 1:
		return approvals.ApproveEach(ctx, a.client, group)
	case is("always") && first.Kind == skeptype.AskPlan:
		consent.Permission = client.ModeAuto
	case is("always"):
		consent = approvals.Always(first)
	case is("save") && first.Rule != "":
		consent.Save = true
	default:
		return errNoChoice
	}
	return a.client.Approve(ctx, first.ApprovalID, consent)
}
