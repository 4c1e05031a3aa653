package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/skep/skep/internal/session/inspect"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// maxResolutions bounds how often one merge gives an agent a conflict. It gets a second if its base has moved again.
const maxResolutions = 2

const resolvePrompt = "Other work is being merged before yours, and your change conflicts with it in: %s. " +
	"Your worktree now has that work too, with git's conflict markers where both changed the same lines: theirs " +
	"first, and yours second. Edit those files so that both changes hold, and remove the markers. If one has none, " +
	"it was deleted or is no text: see that it is as it should be. You need no git command. Then answer again."

const droppedNote = " Your side may still have lines of other agents from your last conflict. " +
	"Where theirs lacks such a line, it has been rejected: leave it out."

// toResolve picks the conflicts to give back at once. No two are in the same file, since their resolutions would
// conflict with each other, and be paid for again.
func (m *merger) toResolve() (picked []*candidate) {
	if !m.Resolve || m.DryRun {
		return nil
	}
	taken := map[string]bool{}
	for _, c := range m.candidates {
		if c.conflict == nil || c.conflict.Marked == "" || c.resolutions == maxResolutions ||
			slices.ContainsFunc(c.conflict.Files, func(file string) bool { return taken[file] }) {
			continue
		}
		for _, file := range c.conflict.Files {
			taken[file] = true
		}
		picked = append(picked, c)
	}
	return picked[:min(len(picked), m.scope.Caller.Config.Swarm.Concurrency)]
}

// resolve gives some conflicts back to their agents, on the top of the stack, and waits for them.
func (m *merger) resolve(ctx context.Context, s *stack, picked []*candidate) error {
	var resolving []*candidate
	for _, c := range picked {
		if m.hasChanged(c) {
			c.conflict = nil
			c.leaveAsChanged(m.ID)
			continue
		}
		m.add(s, c) // The stack has grown since its conflict was found.
		if c.conflict == nil || c.conflict.Marked == "" {
			continue
		}
		m.Progress(fmt.Sprintf("%s is resolving its conflict in %s", c.AgentID, text.Some(c.conflict.Files, 3)))
		c.resolutions++
		if err := m.giveBack(ctx, c); err != nil {
			return err
		}
		resolving = append(resolving, c)
	}
	return m.await(ctx, resolving)
}

// giveBack first notes the conflict in the agent's entry. So it is resolved by the agent's next launch, whoever asks
// for that.
func (m *merger) giveBack(ctx context.Context, c *candidate) error {
	prompt := fmt.Sprintf(resolvePrompt, text.Some(c.conflict.Files, 20))
	if c.entry.Agent.Worktree.Conflict != "" && c.entry.Unresolved == nil {
		prompt += droppedNote
	}
	instruction := wire.InlineText(prompt)
	err := plan.EditMembers(ctx, m.conn.Home, map[skeptype.ID]func(*plan.Entry){c.AgentID: func(entry *plan.Entry) {
		entry.Agent.Worktree.Base, entry.Agent.Worktree.Conflict = c.conflict.Onto, c.conflict.Marked
		entry.Unresolved = cmp.Or(entry.Unresolved, &plan.Unresolved{Work: c.work.Work, Answer: c.record.FinalOutcome().Output})
		entry.Rerun = plan.Rerun{After: c.record.Launches, Instruction: instruction, Model: entry.Rerun.Model}
	}})
	if err != nil {
		return err
	}
	return m.resume(ctx, c)
}

func (m *merger) resume(ctx context.Context, c *candidate) error {
	_, err := swarm.ResumeAgent(ctx, m.conn, subagent.Resumption{ID: c.AgentID}, m.Settings, 0)
	return err
}

func (m *merger) await(ctx context.Context, resolving []*candidate) error {
	for _, c := range resolving {
		ended, err := inspect.Wait(ctx, m.conn, skeptype.Receipt{ID: c.AgentID}, 0)
		if err != nil {
			return err
		}
		if err := m.readEntry(c); err != nil {
			return err
		}
		c.Resolved = true
		switch isGone := m.refresh(ctx, c, *ended.Agent); {
		case isGone:
			c.leave("its agent resolved the conflict by dropping all its own changes", "skep log "+string(c.AgentID))
		case ended.Agent.Status != skeptype.Completed:
			c.leave("its agent did not resolve the conflict: "+ended.Agent.Error, "skep resume "+string(c.AgentID))
		}
	}
	return nil
}

// finishResolutions takes up those that an interrupted merge has begun.
func (m *merger) finishResolutions(ctx context.Context) error {
	var resolving []*candidate
	for _, c := range m.candidates {
		if !m.Resolve || m.DryRun || c.entry.Agent.Worktree.Conflict == "" {
			continue
		}
		found, err := inspect.Status(ctx, m.conn, c.AgentID, 0)
		if err == nil && (found.Agent.Status == skeptype.Aborted || found.Agent.Status == skeptype.Queued) {
			err = m.resume(ctx, c)
		}
		if err != nil {
			return err
		}
		resolving = append(resolving, c)
	}
	return m.await(ctx, resolving)
}
