package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// conversation is what a session and an agent share: a checkpoint, and the loop that moves it on.
type conversation struct {
	wire.Checkpoint
	agentType skeptype.AgentType
	tools     wire.Toolset
	model     string
	dir       string        // the working directory, if it is not the session's
	timeout   time.Duration // of working time in a turn; zero for none
	// hasCheck reports whether each answer must pass the CheckAnswer activity.
	hasCheck func(workflow.Context) bool

	hooks wire.AgentHooks

	diffstat     string
	earlierWork  time.Duration // spent on an answer that this turn only checks again
	approvals    approvals
	children     children
	background   workflow.Context // the children's context, which outlasts an interrupted turn
	stopChildren workflow.CancelFunc
}

var (
	errContinueAsNew = errors.New("history is long")
	errOutOfTime     = temporal.NewApplicationError("out of working time", string(wire.FaultTimeout))
)

// maxRejections is how often a model is shown what is wrong with its answer. wire.FailedCheck counts the first try too.
const maxRejections = 2

// runLoop is the loop that sessions and agents share. It returns nil when there is an answer that passes its check.
func (c *conversation) runLoop(ctx workflow.Context) error {
	var result wire.CheckResult
	for ; ; c.Turn.Rejected++ {
		calls := c.Calls
		err := c.runUntilAnswer(ctx)
		if err != nil || !c.hasCheck(ctx) {
			return err
		}
		// A fire's task may be only to report. If it has done nothing since its command failed, the verdict stands.
		if c.mayOnlyReport() && result.IsInWork && c.Calls == calls {
			return errors.New(result.Problem.Excerpt)
		}
		result, err = c.checkAnswer(ctx, 0)
		if err != nil || result == (wire.CheckResult{}) {
			return err
		}
		if c.Turn.Rejected == maxRejections {
			return fmt.Errorf("%s%s", wire.FailedCheck, result.Problem.Excerpt)
		}
	}
}

func (c *conversation) mayOnlyReport() bool {
	return c.Turn.Check != wire.Check{} && !c.Turn.Check.MustPass
}

func (c *conversation) candidate(launch int) wire.Candidate {
	return wire.Candidate{Reply: c.Head, Answer: c.Turn.Answer, Launch: launch, Check: c.Turn.Check}
}

// stopCheck ends the command of a check that was cut off. If it fails too, the history shows that.
func stopCheck(ctx workflow.Context, candidate wire.Candidate) {
	_, _ = execute(detached(ctx), wire.StopCheck, "stop the check", candidate)
}

// checkAnswer tells the model of any problem. It leaves no command behind, even if the check is cut off.
func (c *conversation) checkAnswer(ctx workflow.Context, launch int) (wire.CheckResult, error) {
	candidate := c.candidate(launch)
	result, err := execute(ctx, wire.CheckAnswer, "check the answer", candidate)
	if err != nil && stopCutOffCheck.applies(ctx) {
		stopCheck(ctx, candidate)
	}
	if result != (wire.CheckResult{}) {
		problem := fromSkep(result.Problem)
		problem.Note = "[Put that right, and give your whole answer again.]"
		if c.mayOnlyReport() && result.IsInWork {
			problem.Note = "[If your task was to make that pass, put it right. If it was only to look and report, " +
				"change nothing. Either way, give your whole answer again.]"
		}
		c.Pending = append(c.Pending, problem)
	}
	return result, err
}

func fromSkep(text wire.Text) wire.Message {
	return wire.Message{Role: skeptype.RoleUser, Origin: skeptype.OriginSkep, Text: text}
}

// runUntilAnswer reads the inbox, asks the model and runs its calls, until it has answered and has nothing more to
// read.
func (c *conversation) runUntilAnswer(ctx workflow.Context) error {
	if c.Turn == nil {
		c.openTurn(ctx)
	}
	for countToAnswer(c.Pending) > 0 || c.Compact || c.awaitTasks(ctx) {
		if err := c.checkCanContinue(ctx); err != nil {
			return err
		}
		c.awaitResumedResults(ctx)
		c.readInbox()
		if slices.ContainsFunc(c.Pending, awaitsHooks) {
			if err := c.screenPrompts(ctx); err != nil {
				return err
			}
			continue // They may have left nothing to answer.
		}
		if err := c.takeStep(ctx); err != nil {
			return err
		}
	}
	return nil
}

// takeStep asks the model once, and acts on its reply.
func (c *conversation) takeStep(ctx workflow.Context) error {
	label := "ask the model, after " + text.Plural(c.Calls, "tool call")
	reply, err := execute(ctx, wire.CallModel, label, wire.ModelRequest{
		Type: c.agentType, Tools: c.tools, Model: c.model, Dir: c.dir, TimeLeft: c.timeLeft(),
		Checkpoint: c.Checkpoint,
	})
	if err != nil {
		return err
	}
	c.ApplyReply(reply)
	c.Turn.Worked += reply.Worked
	if reply.Compacted {
		if reply.HasHooks {
			return c.afterCompaction(ctx)
		}
		return nil
	}
	if len(reply.Calls) == 0 {
		c.Turn.Answer = reply.Text
	}
	if reply.Failure != "" {
		return errors.New(reply.Failure)
	}
	if err := c.answerCalls(ctx, reply); err != nil || !reply.HasHooks {
		return err
	}
	return c.beforeStop(ctx)
}

// countToAnswer counts the messages that need a reply. Quiet notices only wait for the next step that is taken for another reason.
func countToAnswer(messages []wire.Message) (count int) {
	for _, message := range messages {
		if !message.Quiet {
			count++
		}
	}
	return count
}

func (c *conversation) checkCanContinue(ctx workflow.Context) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.outOfTime():
		return errOutOfTime
	case historyIsLong(ctx):
		return errContinueAsNew
	}
	return nil
}

func (c *conversation) timeLeft() time.Duration {
	if c.timeout == 0 || c.Turn == nil {
		return 0
	}
	return max(c.timeout-c.Turn.Worked, time.Nanosecond)
}

func (c *conversation) outOfTime() bool { return c.timeout > 0 && c.Turn.Worked >= c.timeout }

// begin takes up the checkpoint that was carried over, or else finds the one that earlier runs left.
func (c *conversation) begin(ctx workflow.Context, carried *wire.Checkpoint) error {
	c.children = children{live: &c.Children, onEnd: c.onChildEnd}
	c.background, c.stopChildren = workflow.WithCancel(ctx)
	if err := c.approvals.listen(ctx); err != nil {
		return err
	}
	defer c.children.adopt(c.background)
	begun, err := beginRun(ctx, wire.RunStart{Continued: carried != nil})
	if carried != nil {
		c.Checkpoint = *carried
		return err
	}
	// Only a Terminate leaves a turn open, calls unanswered or messages unread. They stay in the
	// conversation, and wake nobody.
	c.Checkpoint, c.hooks = begun.Checkpoint, begun.Hooks
	c.Turn = nil
	for _, open := range begun.Unanswered {
		c.addResult(open, conclude(ctx, c.request(open)))
	}
	c.Pending, c.Inbox = append(c.Pending, c.Inbox...), nil
	return err
}

func (c *conversation) openTurn(ctx workflow.Context) {
	c.Turn = &wire.Turn{Started: workflow.Now(ctx)}
	c.readInbox()
}

func (c *conversation) readInbox() {
	for _, message := range c.Inbox {
		if message.ID != "" && !message.Quiet {
			c.takePrompt(message)
		}
	}
	c.Pending, c.Inbox = append(c.Pending, c.Inbox...), nil
}

// takePrompt makes a prompt a part of the turn. Its terms wait for its hooks, which may drop it.
func (c *conversation) takePrompt(prompt wire.Message) {
	c.Turn.Prompts = append(c.Turn.Prompts, prompt.ID)
	if !prompt.AwaitsHooks {
		c.takeTerms(prompt)
	}
}

// takeTerms holds the turn to a prompt's terms. A person's word also gives a goal a fresh start.
func (c *conversation) takeTerms(prompt wire.Message) {
	turn := c.Turn
	turn.Repeats, turn.StopsBlocked = 0, 0
	turn.Check = cmp.Or(prompt.Check, turn.Check)
	turn.Timeout = cmp.Or(turn.Timeout, prompt.Timeout)
	if prompt.Goal != nil {
		turn.Goal, turn.Check = new(*prompt.Goal), prompt.Check
		turn.Goal.Calls = c.allowedCalls()
	} else if turn.Goal != nil {
		turn.Goal.IdleTurns = 0
	}
}

// endTurn stores how the turn ended, given what runLoop returned.
func (c *conversation) endTurn(ctx workflow.Context, cause error) (wire.Outcome, error) {
	outcome := wire.Outcome{
		Status: skeptype.Completed, Output: c.Turn.Answer, Tally: c.Turn.Tally,
		Duration: workflow.Now(ctx).Sub(c.Turn.Started) + c.earlierWork,
	}
	outcome.Diffstat = c.diffstat
	c.holdUnscreened()
	c.Compact = false
	c.CompactionAttempts = 0
	switch fault, reason := faultOf(cause); {
	case cause == nil:
	case temporal.IsCanceledError(cause):
		outcome.Status, outcome.Error = skeptype.Aborted, "stopped"
	case fault == wire.FaultStopped:
		outcome.Status = skeptype.Aborted
		outcome.Error = "stopped"
		outcome.StoppedBy = skeptype.ID(reason)
	case fault == wire.FaultTimeout:
		outcome.Status = skeptype.TimedOut
		outcome.Error = fmt.Sprintf("timed out after %v of working time", cmp.Or(c.timeout, c.Turn.Timeout))
	default:
		outcome.Status, outcome.Error = skeptype.Failed, reason
		_, outcome.Dropped = errors.AsType[droppedPrompt](cause)
		outcome.Fatal = fault == wire.FaultEndpoint || fault == wire.FaultBudget || fault == wire.FaultWorkspace
	}
	head, err := executeLocal(ctx, wire.EndTurn, string(outcome.Status), wire.TurnEnd{
		Outcome: outcome, Checkpoint: c.Checkpoint,
	})
	if err == nil {
		c.Head, c.Pending, c.Turn = head, nil, nil
	}
	return outcome, err
}

func faultOf(err error) (fault wire.Fault, reason string) {
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return wire.Fault(failed.Type()), failed.Message()
	}
	return "", fmt.Sprint(err)
}
