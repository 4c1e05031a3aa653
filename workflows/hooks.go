package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// An earlier activity says whether there are hooks. So work without them has no more steps, and the histories of
// formats 1 to 10 replay as they are.

// runHooks leaves no command behind, even if it is cut off.
func (c *conversation) runHooks(ctx workflow.Context, request wire.HookRequest) (wire.HookResult, error) {
	request.Dir, request.Turn, request.Head = c.dir, c.Turn.ID(), c.Head
	result, err := execute(ctx, wire.RunHooks, string(request.Event)+" hooks", request)
	if err != nil {
		_, _ = execute(detached(ctx), wire.StopHooks, "stop the hooks", request)
	}
	return result, err
}

// forModel is the message with what hooks have to say to the model, if there is any.
func forModel(result wire.HookResult) []wire.Message {
	if result.ForModel == (wire.Text{}) {
		return nil
	}
	return []wire.Message{fromSkep(result.ForModel)}
}

// droppedPrompt ends a turn that has nothing left to answer.
type droppedPrompt string

func (reason droppedPrompt) Error() string { return string(reason) }

func awaitsHooks(message wire.Message) bool { return message.AwaitsHooks }

// screenPrompts runs the hooks of each new prompt. It fails if they have dropped all that the turn was to answer.
func (c *conversation) screenPrompts(ctx workflow.Context) error {
	refusal := ""
	for i := slices.IndexFunc(c.Pending, awaitsHooks); i >= 0; i = slices.IndexFunc(c.Pending, awaitsHooks) {
		prompt := c.Pending[i]
		submitted, err := c.runHooks(ctx, wire.HookRequest{
			Event: wire.UserPromptSubmit, Text: prompt.Text, Files: prompt.Files, Message: prompt.ID,
		})
		if err != nil {
			return err
		}
		if submitted.Refusal != "" {
			refusal, c.Pending = submitted.Refusal, slices.Delete(c.Pending, i, i+1)
			c.Turn.Prompts = slices.DeleteFunc(c.Turn.Prompts, func(id skeptype.MessageID) bool { return id == prompt.ID })
			continue
		}
		started, err := c.runStartHooks(ctx, prompt)
		if err != nil {
			return err
		}
		if prompt.ID != "" && !prompt.Quiet {
			c.takeTerms(prompt)
		}
		prompt.AwaitsHooks, prompt.Quiet = false, false
		c.Pending = slices.Concat(c.Pending[:i], []wire.Message{prompt}, forModel(started), forModel(submitted), c.Pending[i+1:])
	}
	isIdle := c.Turn.Tally.Usage == wire.Usage{} && len(c.Turn.Prompts) == 0
	if refusal != "" && (isIdle || c.agentType != skeptype.TypeLead) {
		return droppedPrompt(refusal)
	}
	return nil
}

func (c *conversation) runStartHooks(ctx workflow.Context, prompt wire.Message) (wire.HookResult, error) {
	hasPassed := func(other wire.Message) bool { return other.Origin == skeptype.OriginPerson && !other.AwaitsHooks }
	isEmpty := c.Head == "" || c.Epoch > 0 && c.Mode == "" // An undo may have taken all of it back.
	switch {
	case isEmpty && !slices.ContainsFunc(c.Pending, hasPassed) && (c.agentType == skeptype.TypeLead || c.hooks.OnTask):
		return c.runHooks(ctx, wire.HookRequest{Event: wire.SessionStart, Source: wire.FromStartup})
	case prompt.IsResume:
		return c.runHooks(ctx, wire.HookRequest{Event: wire.SessionStart, Source: wire.FromResume})
	}
	return wire.HookResult{}, nil
}

// holdUnscreened keeps the prompts whose hooks were cut off out of the conversation. They wait for the next turn.
func (c *conversation) holdUnscreened() {
	var held []wire.Message
	for _, message := range c.Pending {
		if message.AwaitsHooks {
			message.Quiet = true
			held = append(held, message)
		}
	}
	if len(held) > 0 {
		c.Pending, c.Inbox = slices.DeleteFunc(c.Pending, awaitsHooks), append(held, c.Inbox...)
	}
}

// afterCompaction lets a hook say again what a summary may have lost. That waits for the next step.
func (c *conversation) afterCompaction(ctx workflow.Context) error {
	result, err := c.runHooks(ctx, wire.HookRequest{Event: wire.SessionStart, Source: wire.FromCompact})
	for _, message := range forModel(result) {
		message.Quiet = true
		c.Inbox = append(c.Inbox, message)
	}
	return err
}

// beforeStop lets the hooks send an answer back.
func (c *conversation) beforeStop(ctx workflow.Context) error {
	request := wire.HookRequest{Event: wire.SubagentStop, Text: c.Turn.Answer, Blocked: c.Turn.StopsBlocked}
	if c.agentType == skeptype.TypeLead {
		request.Event = wire.Stop
	}
	result, err := c.runHooks(ctx, request)
	c.Turn.StopsBlocked++
	if result.ForModel == (wire.Text{}) {
		c.Turn.StopsBlocked = 0
	}
	c.Pending = append(c.Pending, forModel(result)...)
	return err
}
