package workflows

import (
	"cmp"
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const resumePrompt = "You were interrupted, and have been resumed. Continue your task: " +
	"go on from where you stopped, and do not redo what is done."

// runAgent is one turn of a subagent. A resume is another run of the same workflow id.
func runAgent(ctx workflow.Context, in wire.AgentInput) (wire.Ending, error) {
	a := &agent{in: in, conversation: conversation{
		agentType: in.BuiltIn(), tools: in.Tools, model: in.Model, timeout: in.Timeout, dir: in.Worktree.Dir(),
	}}
	a.hasCheck = a.needsCheck
	if err := a.begin(ctx, in.Carried); err != nil {
		return wire.Ending{}, err
	}
	cause := a.work(ctx)
	if errors.Is(cause, errContinueAsNew) {
		in.Carried = &a.Checkpoint
		return wire.Ending{}, workflow.NewContinueAsNewError(ctx, string(wire.KindAgent), in)
	}
	a.endTasks(ctx)
	if in.Worktree != nil {
		end := wire.WorktreeEnd{Worktree: *in.Worktree}
		if cause == nil {
			end.Answer = a.Turn.Answer
		}
		var err error
		a.diffstat, err = execute(detached(ctx), wire.CloseWorktree, in.Worktree.Branch, end)
		cause = cmp.Or(cause, err)
	}
	outcome, err := a.endTurn(ctx, cause)
	if err != nil {
		return wire.Ending{}, err
	}
	return closeRun(ctx, wire.Ending{Outcome: outcome, Checkpoint: &a.Checkpoint}, in.ID)
}

type agent struct {
	conversation
	in wire.AgentInput
}

// work opens the turn, unless the run continues one, and then runs the loop.
func (a *agent) work(ctx workflow.Context) error {
	if a.in.Carried != nil {
		return a.runLoop(ctx)
	}
	a.System = a.in.System
	if a.in.CheckFirst != nil {
		return a.checkFirst(ctx)
	}
	a.Inbox = a.openingMessages(a.Head == "" && len(a.Pending) == 0)
	a.openTurn(ctx)
	if a.in.Worktree != nil {
		a.Pending[len(a.Pending)-1].Note += fmt.Sprintf("[Your working directory is %s, a git worktree of your own. "+
			"What you leave there is committed for you, with your answer as its message.]", a.dir)
	}
	if err := a.openWorktree(ctx); err != nil {
		return err
	}
	return a.runLoop(ctx)
}

// openWorktree makes and sets up the agent's worktree, if it has one. CloseWorktree ends a set-up that is cut off.
func (a *agent) openWorktree(ctx workflow.Context) error {
	worktree := a.in.Worktree
	if worktree == nil {
		return nil
	}
	_, err := execute(detached(ctx), wire.OpenWorktree, worktree.Branch, *worktree)
	if err == nil && worktree.Recipe() != "" { // No worktree of formats 1 to 5 has one.
		_, err = execute(ctx, wire.SetUpWorktree, worktree.Branch, *worktree)
	}
	return err
}

// checkFirst holds the agent's last answer to a changed check, and calls the model only if it fails.
func (a *agent) checkFirst(ctx workflow.Context) error {
	a.openTurn(ctx)
	earlier := a.in.CheckFirst
	a.Turn.Answer, a.Turn.Tally.Refused, a.earlierWork = earlier.Answer, earlier.Refused, earlier.Duration
	if err := a.openWorktree(ctx); err != nil {
		return err
	}
	result, err := a.checkAnswer(ctx, earlier.Launch)
	if err != nil || result == (wire.CheckResult{}) {
		return err
	}
	a.Turn.Tally.Refused, a.earlierWork = 0, 0
	a.Pending[len(a.Pending)-1].Note += "[The check has been changed since you answered.]"
	if a.in.Instruction != (wire.Text{}) {
		a.Pending = append(a.Pending, a.instruction())
	}
	return a.runLoop(ctx)
}

func fromPerson(text wire.Text) wire.Message {
	return wire.Message{Role: skeptype.RoleUser, Origin: skeptype.OriginPerson, Text: text}
}

func (a *agent) instruction() wire.Message {
	message := fromPerson(a.in.Instruction)
	message.AwaitsHooks = a.hooks.OnInstructions
	return message
}

// needsCheck reports whether there is a schema, a command or a worktree that the agent's answer is held to.
func (a *agent) needsCheck(ctx workflow.Context) bool {
	return a.in.Schema != "" || a.in.Verify != "" || a.in.Worktree != nil && checkEveryWorktree.applies(ctx)
}

// openingMessages is what a run tells the model first. first is set if the conversation is still empty.
func (a *agent) openingMessages(first bool) []wire.Message {
	in := a.in
	instructed := in.Instruction != wire.Text{}
	task := fromPerson(in.Prompt)
	task.Skill, task.AwaitsHooks = in.Skill, a.hooks.OnTask
	switch {
	case first && instructed:
		return []wire.Message{task, a.instruction()}
	case first:
		return []wire.Message{task}
	case instructed && in.FollowUp:
		return []wire.Message{a.instruction()}
	case instructed:
		instruction := a.instruction()
		instruction.Note = "[" + resumePrompt + "]"
		return []wire.Message{instruction}
	case in.FollowUp:
		return []wire.Message{
			fromSkep(wire.InlineText(
				"You have been resumed. Continue with anything that is left of your task, then answer again.")),
		}
	}
	return []wire.Message{fromSkep(wire.InlineText(resumePrompt))}
}
