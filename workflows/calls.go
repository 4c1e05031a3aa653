package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// A model that makes the same calls this many times in a row is warned, and then stopped.
const (
	warnAtRepeat = 3
	stopAtRepeat = 12
)

// answerCalls gives every call of a reply a result, whatever happens meanwhile.
func (c *conversation) answerCalls(ctx workflow.Context, reply wire.ModelReply) error {
	if reply.Fingerprint != c.Turn.LastFingerprint {
		c.Turn.LastFingerprint, c.Turn.Repeats = reply.Fingerprint, 0
	}
	if len(reply.Calls) == 0 {
		return nil
	}
	c.Turn.Repeats++
	if c.Turn.Repeats >= stopAtRepeat {
		for _, call := range reply.Calls {
			c.addResult(call, wire.ErrorResult("not run: you made this same call too many times."))
		}
		return fmt.Errorf("stopped for repeating the same %s call %d times in a row", reply.Calls[0].Tool, stopAtRepeat)
	}
	defer c.approvals.beginReply(ctx, reply.Calls)()
	for calls := reply.Calls; len(calls) > 0; {
		if ctx.Err() != nil || c.outOfTime() {
			c.skipInterrupted(ctx, calls)
			break
		}
		batch := 1
		for calls[0].ReadOnly && batch < len(calls) && calls[batch].ReadOnly {
			batch++
		}
		c.runTogether(ctx, calls[:batch])
		calls = calls[batch:]
	}
	if c.Turn.Repeats >= warnAtRepeat {
		c.Pending[len(c.Pending)-1].Note = fmt.Sprintf("[Warning: you have repeated this same call %d times in a row. "+
			"Do something else, or answer with what you have. At %d you will be stopped.]", c.Turn.Repeats,
			stopAtRepeat)
	}
	return nil
}

// skipInterrupted answers the calls that an interrupted turn has not reached. Some have more to tell than that. A person
// may have denied one ahead of its turn. And the local ones at their head may have been made all the same, in a
// workflow task that a crash kept out of history.
func (c *conversation) skipInterrupted(ctx workflow.Context, calls []wire.CallInfo) {
	allLocal := true
	for _, call := range calls {
		allLocal = allLocal && call.IsLocal()
		mayHaveEffect := allLocal && !call.ReadOnly && call.Refusal == ""
		request := c.request(call)
		request.Skipped = true
		if early := c.approvals.ahead[call.Number]; early != nil {
			request.Decision = early.decision
		}
		result := wire.SkippedResult()
		if (mayHaveEffect || request.Decision.Denies()) && concludeSkipped.applies(ctx) {
			result = conclude(ctx, request)
		}
		c.addResult(call, result)
	}
}

func (c *conversation) runTogether(ctx workflow.Context, calls []wire.CallInfo) {
	results, left := make([]wire.ToolResult, len(calls)), len(calls)
	for i, each := range calls {
		workflow.Go(ctx, func(ctx workflow.Context) {
			request := c.request(each)
			request.AskAheadFrom = calls[len(calls)-1].Position + 1
			results[i] = c.run(ctx, request)
			left--
		})
	}
	awaitUncancelled(ctx, func() bool { return left == 0 })
	var longest time.Duration
	for i, result := range results {
		c.addResult(calls[i], result)
		longest = max(longest, result.Worked)
	}
	c.Turn.Worked += longest
}

func (c *conversation) run(ctx workflow.Context, request wire.ToolRequest) wire.ToolResult {
	result, err := c.runWithApproval(ctx, &request)
	if err == nil && result.Launch == nil {
		return result
	}
	concluding := c.request(request.Call)
	concluding.Decision = request.Decision
	switch {
	case err != nil || ctx.Err() != nil:
	case result.Background:
		concluding.WaitsForSlot = c.startTask(ctx, *result.Launch)
	default:
		result.Launch.Turn = c.Turn.ID()
		c.Charge(startChild(ctx, *result.Launch).await(ctx).Tally)
	}
	result = conclude(ctx, concluding)
	if fault, _ := faultOf(err); fault == wire.FaultTimeout {
		result.Worked = concluding.TimeLeft
	}
	return result
}

// conclude gets the result of a call that launched a child or was cut off. It is an activity of its own, because an
// activity that was cancelled while the engine was down never runs again.
func conclude(ctx workflow.Context, request wire.ToolRequest) wire.ToolResult {
	result, err := execute(detached(ctx), wire.ConcludeTool, request.Call.Label(), request)
	if err != nil {
		_, reason := faultOf(err)
		return wire.ErrorResult(reason)
	}
	return result
}

func (c *conversation) request(call wire.CallInfo) wire.ToolRequest {
	return wire.ToolRequest{
		Type: c.agentType, Tools: c.tools, Dir: c.dir, Turn: c.Turn.ID(), Reply: c.Head, Call: call,
		TimeLeft: c.timeLeft(), Tasks: len(c.tasks()),
	}
}

func (c *conversation) addResult(call wire.CallInfo, result wire.ToolResult) {
	c.Pending = append(c.Pending, wire.Message{
		Role: skeptype.RoleTool, Origin: skeptype.OriginSkep, Position: call.Position,
		Text: result.Text, Images: result.Images, IsError: result.IsError, Changed: result.Changed,
		AlsoChanged: result.AlsoChanged, IsPage: result.IsPage, Skill: result.Skill,
	})
	if result.ReportedTask != "" {
		c.dropNotice(result.ReportedTask)
	}
	if result.Refused {
		c.Charge(wire.Tally{Refused: 1})
	}
}
