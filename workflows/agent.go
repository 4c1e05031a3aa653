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
		var err error
		a.diffstat, err = execute(detached(ctx), wire.CloseWorktree, in.Worktree.Branch, *in.Worktree)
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
	a.Inbox = openingMessages(a.in, a.Head == "" && len(a.Pending) == 0)
	a.openTurn(ctx)
	if worktree := a.in.Worktree; worktree != nil {
		a.Pending[len(a.Pending)-1].Note += fmt.Sprintf("[Your working directory is %s, a git worktree of your own. "+
			"What you leave there is committed for you.]", a.dir)
		if _, err := execute(detached(ctx), wire.OpenWorktree, worktree.Branch, *worktree); err != nil {
			return err
		}
	}
	return a.runLoop(ctx)
}

// needsCheck reports whether there is a schema, a command or a worktree that the agent's answer is held to.
func (a *agent) needsCheck(ctx workflow.Context) bool {
	return a.in.Schema != "" || a.in.Verify != "" || a.in.Worktree != nil && checkEveryWorktree.applies(ctx)
}

// openingMessages is what a run tells the model first. first is set if the conversation is still empty.
func openingMessages(in wire.AgentInput, first bool) []wire.Message {
	user := func(text wire.Text) wire.Message {
		return wire.Message{Role: skeptype.RoleUser, Origin: skeptype.OriginPerson, Text: text}
	}
	instructed := in.Instruction != wire.Text{}
	switch {
	case first && instructed:
		return []wire.Message{user(in.Prompt), user(in.Instruction)}
	case first:
		return []wire.Message{user(in.Prompt)}
	case instructed && in.FollowUp:
		return []wire.Message{user(in.Instruction)}
	case instructed:
		instruction := user(in.Instruction)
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
