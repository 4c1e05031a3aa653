package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/model/chat"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func overflowed(err error) bool {
	failure, failed := errors.AsType[*chat.Failure](err)
	return failed && failure.Kind == chat.Overflow
}

// compact stores a summary as the conversation's new head. The pending messages stay pending.
func (c *modelCall) compact(ctx context.Context, view store.View, plan compact.Compaction) (kept wire.ModelReply, err error) {
	c.noteAction("compacting the conversation")
	for shrinks := 0; ; shrinks++ {
		request, needed := plan.Request(c.endpoint.Window, shrinks)
		if !needed {
			break
		}
		reply, err := c.complete(ctx, request, nil)
		if overflowed(err) && shrinks < compact.MaxAttempts {
			continue
		} else if err != nil {
			return kept, err
		}
		plan.SetSummary(reply.Text)
		kept.Usage, kept.Worked = reply.Usage, c.worked
		break
	}
	summary := view.Anchor(plan.Summary)
	summary.Running, summary.Usage, kept.Compacted = c.live(), kept.Usage, true
	summary.Tokens = compact.Estimate(chat.Request{System: view.System + summary.Text, Tools: view.Tools, History: view.History[len(view.History)-summary.Keep:]})
	err = c.persist(func() (err error) {
		kept.Head, err = c.conversation.Append(store.Node{Parent: c.Checkpoint.Head, Summary: &summary, Time: time.Now()})
		return err
	})
	c.publish(skeptype.Event{Type: skeptype.EventCompacted, ID: c.id})
	return kept, err
}

// live names what is running, whatever the summary says, so that none of it is started again or forgotten.
func (c *modelCall) live() string {
	var lines []string
	for _, child := range c.Checkpoint.Children {
		task, _ := c.ledger.TaskSpec(child.ID)
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("- %s %s %s", strings.ToLower(string(child.Kind)), child.ID, task.Name)))
	}
	if len(lines) == 0 {
		return ""
	}
	return "These were still running:\n" + strings.Join(lines, "\n")
}
