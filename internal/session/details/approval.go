package details

import (
	"context"
	"strconv"
	"time"

	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// mostApprovalBytes bounds all the commands and diffs of a page. Chromium takes a URL of up to 2 MB, in which
// a byte may take three.
const mostApprovalBytes = 200 << 10

// addApprovals shows the calls of a conversation that wait for a person, and reports whether there are any.
// A session's page also points to those of its agents.
func (p *page) addApprovals(ctx context.Context, id skeptype.ID) (asks bool, _ error) {
	waiting, err := session.Approvals(ctx, p.Connection(), id)
	room, pointedTo := mostApprovalBytes, 0
	for _, approval := range waiting {
		switch {
		case approval.AgentID == id && len(approval.Detail) <= room:
			p.addApproval(approval)
			asks, room = true, room-len(approval.Detail)
		case approval.AgentID == id: // Nobody should be offered to approve what they cannot see.
			p.add("**Waiting for approval** %s, which is too long for this page.", text.Code(string(approval.ApprovalID)))
			p.addCommand("To read it", "approvals", string(id))
			asks = true
		case approval.SessionID == id && pointedTo < mostInSection:
			p.add("Agent %s waits for an approval.", p.link(approval.AgentID))
			pointedTo++
		}
	}
	return asks, err
}

func (p *page) addApproval(approval skeptype.Approval) {
	id := string(approval.ApprovalID)
	if approval.Kind == skeptype.AskQuestion {
		p.add("**Waiting for an answer**")
	} else {
		p.add("**Waiting for approval** of %s, in %s", text.Code(approval.Tool), text.Code(approval.Cwd))
	}
	p.add("%s", text.CodeBlock(approval.Detail))
	switch approval.Kind {
	case skeptype.AskQuestion:
		for i, option := range approval.Options {
			p.addCommand("To answer "+text.Code(text.OneLine(option, 600)), "approve", id, strconv.Itoa(i+1))
		}
		if len(approval.Options) == 0 {
			p.addCommand("To answer yes", "approve", id, "yes")
		}
		p.add("Words of your own can take the place of the last.")
	case skeptype.AskPlan:
		p.addCommand("To carry it out, asking before each change", "approve", id)
		p.addCommand("To carry it out in the sandbox, unasked", "approve", id, "--permission", string(skeptype.ModeAuto))
	default:
		p.addFact("Asked because", approval.Reason)
		p.addCommand("To allow it once", "approve", id)
		if approval.Rule != "" {
			p.addCommand("To allow its like for the session", "approve", id, "--rule", text.ShellWord(string(approval.Rule)))
		} else if approval.Always != "" {
			p.addCommand("To allow "+text.Code(text.OneLine(approval.Always, 300))+" for the session", "approve", id, "--always")
		}
	}
	p.addCommand("To refuse", "deny", id)
	if !approval.LapsesAt.IsZero() {
		p.addFact("It is denied at", approval.LapsesAt.Format(time.RFC3339))
	}
}
