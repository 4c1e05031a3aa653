package workflows

import (
	"cmp"
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
)

const resumePrompt = "You were interrupted, and have been resumed. Continue your task: go on from where you stopped, and do not redo what is done."

// runAgent is one turn of a subagent. A resume is another run of the same workflow id.
func runAgent(ctx workflow.Context, in wire.AgentInput) (wire.Ending, error) {
	a := &agent{conversation{agentType: in.BuiltIn(), tools: in.Tools, model: in.Model, timeout: in.Timeout, dir: in.Worktree.Dir()}, in}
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

// maxRejections is how often an agent is shown what is wrong with its answer.
const maxRejections = 2

// work converses until there is an answer that passes its checks.
func (a *agent) work(ctx workflow.Context) error {
	if a.in.Carried == nil {
		a.System, a.Inbox = a.in.System, openingMessages(a.in, a.Head == "" && len(a.Pending) == 0)
		a.openTurn(ctx)
		if a.in.Worktree != nil {
			a.Pending[len(a.Pending)-1].Note += fmt.Sprintf("[Your working directory is %s, a git worktree of your own. What you leave there is committed for you.]", a.dir)
			if _, err := execute(detached(ctx), wire.OpenWorktree, a.in.Worktree.Branch, *a.in.Worktree); err != nil {
				return err
			}
		}
	}
	for ; ; a.Turn.Rejected++ {
		if err := a.runLoop(ctx); err != nil || !a.hasChecks(ctx) {
			return err
		}
		verdict, err := execute(ctx, wire.CheckAnswer, "", wire.Candidate{Reply: a.Head, Answer: a.Turn.Answer})
		if err != nil || verdict == (wire.CheckResult{}) {
			return err
		}
		a.Pending = append(a.Pending, wire.Message{Role: wire.RoleUser, Text: verdict.Problem, Note: "[Put that right, and give your whole answer again.]"})
		if a.Turn.Rejected == maxRejections {
			return fmt.Errorf("after %d tries: %s", maxRejections+1, verdict.Problem.Excerpt)
		}
	}
}

func (a *agent) hasChecks(ctx workflow.Context) bool {
	return a.in.Schema != "" || a.in.Verify != "" || a.in.Worktree != nil && checkEveryWorktree.applies(ctx)
}

func openingMessages(in wire.AgentInput, first bool) []wire.Message {
	user := func(text wire.Text) wire.Message { return wire.Message{Role: wire.RoleUser, Text: text} }
	instructed := in.Instruction != wire.Text{}
	switch {
	case first && instructed:
		return []wire.Message{user(in.Prompt), user(in.Instruction)}
	case first:
		return []wire.Message{user(in.Prompt)}
	case instructed && in.FollowUp:
		return []wire.Message{user(in.Instruction)}
	case instructed:
		return []wire.Message{{Role: wire.RoleUser, Text: in.Instruction, Note: "[" + resumePrompt + "]"}}
	case in.FollowUp:
		return []wire.Message{user(wire.InlineText("You have been resumed. Continue with anything that is left of your task, then answer again."))}
	}
	return []wire.Message{user(wire.InlineText(resumePrompt))}
}
