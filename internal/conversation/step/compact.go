package step

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/skep/skep/internal/conversation"
	"github.com/skep/skep/internal/conversation/compact"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// compact stores a summary as the conversation's new head. The pending messages stay pending.
func (a *attempt) compact(
	ctx context.Context, view conversation.View, compaction compact.Compaction,
) (wire.ModelReply, error) {
	a.showAction("compacting the conversation")
	stored, err := a.summarise(ctx, &compaction)
	if err != nil {
		return stored, err
	}
	summary := view.Anchor(compaction.Summary)
	summary.Running, summary.Usage = a.describeChildren(), stored.Usage
	summary.Tokens = compact.Estimate(model.Request{
		System: view.System + summary.Text, Tools: view.Tools, History: view.History[len(view.History)-summary.Keep:],
	})
	stored.Compacted = true
	err = a.persist(func() (err error) {
		node := conversation.Node{Parent: a.request.Checkpoint.Head, Summary: &summary, Time: time.Now()}
		stored.Head, err = a.conversation.Append(node)
		return err
	})
	a.run.Publish(skeptype.Event{Type: skeptype.EventCompacted})
	return stored, err
}

// summarise has the model write the compaction's summary, if it needs one, and returns what that cost.
// If the request for it is itself too long, it is halved.
func (a *attempt) summarise(ctx context.Context, compaction *compact.Compaction) (wire.ModelReply, error) {
	for halvings := 0; ; halvings++ {
		request, needed := compaction.Request(a.endpoint.Window, halvings)
		if !needed {
			return wire.ModelReply{}, nil
		}
		reply, err := a.complete(ctx, request, nil)
		if err == nil {
			compaction.SetSummary(reply.Text())
			return wire.ModelReply{Usage: reply.Usage, Worked: a.worked}, nil
		}
		if !model.IsFailure(err, model.Overflow) || halvings == compact.MaxAttempts {
			return wire.ModelReply{}, err
		}
	}
}

// describeChildren names what is running, whatever the summary says, so that none of it is started again or forgotten.
func (a *attempt) describeChildren() string {
	var lines []string
	for _, child := range a.request.Checkpoint.Children {
		spec, _ := task.Find(a.run.Home, child.ID)
		line := fmt.Sprintf("- %s %s %s", strings.ToLower(string(child.Kind)), child.ID, spec.Name)
		lines = append(lines, strings.TrimSpace(line))
	}
	if len(lines) == 0 {
		return ""
	}
	return "These were still running:\n" + strings.Join(lines, "\n")
}
