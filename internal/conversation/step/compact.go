package step

import (
	"cmp"
	"context"
	"errors"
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
	stored, err := a.summarise(ctx, view, &compaction)
	if err != nil {
		return stored, err
	}
	summary := view.Anchor(compaction.Summary)
	summary.Running, summary.Usage = a.describeChildren(), stored.Usage
	summary.Todos = cmp.Or(a.Tools.TodoList(view.History), view.Summary.Todos)
	summary.Tokens = compact.Estimate(model.Request{
		System: view.System + summary.Text, Tools: view.Tools, History: view.History[len(view.History)-summary.Keep:],
	})
	stored.Compacted = true
	stored.HasHooks = a.request.Type == skeptype.TypeLead && a.scope.HasHooks(wire.SessionStart)
	err = a.persist(func() (err error) {
		node := conversation.Node{Parent: a.request.Checkpoint.Head, Summary: &summary, Time: time.Now()}
		stored.Head, err = a.conversation.Append(node)
		return err
	})
	a.run.Publish(skeptype.Event{Type: skeptype.EventCompacted})
	return stored, err
}

// summarise has the model write the compaction's summary, if it needs one, and returns what that cost.
// The cheapest request extends the last one. If that gives no summary, the conversation goes as plain text, which is
// halved for as long as it is too long.
func (a *attempt) summarise(
	ctx context.Context, view conversation.View, compaction *compact.Compaction,
) (paid wire.ModelReply, _ error) {
	ask := func(request model.Request) (model.Reply, error) {
		reply, err := a.complete(ctx, request, nil)
		if err == nil {
			compaction.SetSummary(reply.Text())
			paid.Usage, paid.Worked = paid.Usage.Plus(reply.Usage), paid.Worked+a.worked
		}
		return reply, err
	}
	if request, usable := compaction.CachedRequest(view); usable {
		reply, err := ask(request)
		if err == nil && len(reply.Calls()) == 0 && !reply.IsBlank() {
			return paid, nil
		}
		if err != nil && !model.IsFailure(err, model.Overflow) && !model.IsFailure(err, model.Empty) &&
			!model.IsFailure(err, model.Rejected) {
			return paid, err
		}
	}
	for halvings := 0; ; halvings++ {
		request, needed := compaction.Request(halvings)
		if !needed {
			return paid, nil
		}
		_, err := ask(request)
		failure, _ := errors.AsType[*model.Failure](err)
		if failure == nil || !a.mayBeOverflow(failure, request) || halvings == compact.MaxAttempts {
			return paid, err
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
