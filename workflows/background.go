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
	if command := launch.Task; command != nil && !command.Service && countCommands(c.Children) >= command.Slots {
		command.Held, task.Slots = true, command.Slots
	}
	// An agent that is resumed may have ended a moment before this run hears of it.
	awaitUncancelled(ctx, func() bool { return c.children.index(task.ID) < 0 })
	c.children.launch(c.background, task, launch)
	awaitUncancelled(ctx, c.children.allStarted)
	return task.Slots > 0
}

func (c *conversation) childrenWhere(wanted func(wire.Child) bool) (ids []skeptype.ID) {
	for _, child := range c.Children {
		if wanted(child) {
			ids = append(ids, child.ID)
		}
	}
	return ids
}

func (c *conversation) tasks() []skeptype.ID {
	return c.childrenWhere(func(child wire.Child) bool { return child.Background })
}

// awaitedTasks is the tasks that hold a turn open, which services do not.
func (c *conversation) awaitedTasks() []skeptype.ID {
	return c.childrenWhere(func(child wire.Child) bool { return child.Background && !child.Service })
}

// onChildEnd tells the model of a child's end, and the person too if they started it.
func (c *conversation) onChildEnd(ctx workflow.Context, task wire.Child, outcome wire.Outcome) {
	if !task.Background {
		// A large swarm's results file takes longer to write than a local activity may.
		if swarm, _, isMember := wire.Member(task.ID); isMember && updateResultsApart.applies(ctx) {
			_, _ = execute(detached(ctx), wire.UpdateResults, string(swarm), task.ID)
		}
		// The notice is empty in a session that has no lead, and in the histories of formats 1 to 4.
		if notice, _ := executeLocal(ctx, wire.Announce, string(task.ID), task); notice.Quiet {
			c.Inbox = append(c.Inbox, notice)
		}
		return
	}
	message, err := executeLocal(ctx, wire.WordNotice, string(task.ID), task.ID)
	message.Quiet = task.Service
	c.Charge(outcome.Tally)
	if err == nil && !c.Children[c.children.index(task.ID)].Reported {
		c.Inbox = append(c.Inbox, message)
	}
}

// awaitResumedResults makes sure that the model hears of what a person resumed, if that has ended. The person may
// have seen its end, and sent a prompt, before the news has reached this run.
func (c *conversation) awaitResumedResults(ctx workflow.Context) {
	resumed := c.childrenWhere(func(child wire.Child) bool { return !child.Background })
	if len(resumed) == 0 || !awaitResumedResults.applies(ctx) {
		return
	}
	awaitUncancelled(ctx, c.children.allStarted)
	ended, _ := executeLocal(ctx, wire.ListEnded, "see what has ended", resumed)
	// The wait is bounded, since the person may resume one again meanwhile.
	_, _ = workflow.AwaitWithTimeout(ctx, localTimeout, func() bool {
		return !slices.ContainsFunc(ended, func(id skeptype.ID) bool { return c.children.index(id) >= 0 })
	})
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
	if len(c.awaitedTasks()) == 0 {
		return slices.ContainsFunc(c.Inbox, func(m wire.Message) bool { return m.Task != "" })
	}
	if len(c.Inbox) == 0 {
		_, _ = executeLocal(ctx, wire.NoteWait, "wait for the tasks", c.awaitedTasks())
	}
	interrupted := workflow.Await(ctx, func() bool {
		return len(c.Inbox) > 0 || c.Compact || len(c.awaitedTasks()) == 0
	}) != nil
	return interrupted || len(c.Inbox) > 0 || c.Compact
}

// endTasks stops the tasks. Their notices stay in the conversation, for when it is resumed.
func (c *conversation) endTasks(ctx workflow.Context) {
	c.stopChildren()
	awaitUncancelled(ctx, func() bool { return len(c.tasks()) == 0 })
	c.readInbox()
}
