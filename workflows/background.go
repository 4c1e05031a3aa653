package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// startTask launches a child that the conversation does not wait for, and reports whether it must wait for a slot.
func (c *conversation) startTask(ctx workflow.Context, launch wire.Launch) (held bool) {
	task := childOf(launch)
	task.Background = true
	if command := launch.Task; command != nil && countCommands(c.Children) >= command.Slots {
		command.Held, task.Slots = true, command.Slots
	}
	// An agent that is resumed may have ended a moment before this run hears of it.
	awaitUncancelled(ctx, func() bool { return c.children.index(task.ID) < 0 })
	c.children.launch(c.background, task, launch)
	awaitUncancelled(ctx, c.children.allStarted)
	return task.Slots > 0
}

func (c *conversation) tasks() (ids []skeptype.ID) {
	for _, child := range c.Children {
		if child.Background {
			ids = append(ids, child.ID)
		}
	}
	return ids
}

// onChildEnd tells the model of a task's end, or the person of the end of what they started.
func (c *conversation) onChildEnd(ctx workflow.Context, task wire.Child, outcome wire.Outcome) {
	if !task.Background {
		_, _ = executeLocal(ctx, wire.Announce, string(task.ID), task)
		return
	}
	message, err := executeLocal(ctx, wire.WordNotice, string(task.ID), task.ID)
	c.Charge(outcome.Tally)
	if err == nil && !c.Children[c.children.index(task.ID)].Reported {
		c.Inbox = append(c.Inbox, message)
	}
}

// dropNotice keeps the model from being told of a task's end that it has read for itself, even if that end has not
// reached this run yet.
func (c *conversation) dropNotice(task skeptype.ID) {
	c.Inbox = slices.DeleteFunc(c.Inbox, func(m wire.Message) bool { return m.Task == task })
	if i := c.children.index(task); i >= 0 {
		c.Children[i].Reported = true
	}
}

// awaitTasks holds a turn open after an answer while its tasks run, and reports whether the turn goes on.
func (c *conversation) awaitTasks(ctx workflow.Context) bool {
	if len(c.tasks()) == 0 {
		return slices.ContainsFunc(c.Inbox, func(m wire.Message) bool { return m.Task != "" })
	}
	if len(c.Inbox) == 0 {
		_, _ = executeLocal(ctx, wire.NoteWait, "", c.tasks())
	}
	interrupted := workflow.Await(ctx, func() bool {
		return len(c.Inbox) > 0 || c.Compact || len(c.tasks()) == 0
	}) != nil
	return interrupted || len(c.Inbox) > 0 || c.Compact
}

// endTasks stops the tasks. Their notices stay in the conversation, for when it is resumed.
func (c *conversation) endTasks(ctx workflow.Context) {
	c.stopChildren()
	awaitUncancelled(ctx, func() bool { return len(c.tasks()) == 0 })
	c.readInbox()
}
