package merge

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// land moves the person's checkout to the top of a stack, and removes the branches that it has taken.
func (m *merger) land(ctx context.Context, s *stack) error {
	if err := m.seal(s); err != nil {
		return err
	}
	if m.dropChanged(s) { // Signing may have waited for a passphrase.
		return errors.New("nothing was merged, since work was rejected or sent back at the last moment: merge again")
	}
	// This is noted first, so that a merge which is cut off in the middle is finished, and not made again.
	err := m.editAll(ctx, s, func(each layer, entry *plan.Entry) {
		if each.work.From != each.work.Tip {
			entry.Landing = worktree.Landing{Work: each.work.Work, Commit: each.commit}
		}
	})
	if err != nil {
		return err
	}
	if err := m.git.Advance(s.base, s.top()); err != nil {
		for _, each := range s.layers {
			each.leave(err.Error(), "")
		}
		s.layers, m.result.Commits = nil, nil
		return nil
	}
	return m.tidyUp(context.WithoutCancel(ctx), s)
}

// seal gives each layer its final commit.
func (m *merger) seal(s *stack) (err error) {
	applied, parent, top, message := s.base, s.base, s.top(), m.squashedMessage(s)
	for i, each := range s.layers {
		isNew := each.commit != applied && (!m.Squash || parent == s.base)
		applied = each.commit
		switch {
		case isNew && m.Squash:
			parent, err = m.git.Seal(top, parent, message)
		case isNew:
			parent, err = m.git.Seal(each.commit, parent, m.messageOf(each.candidate))
		}
		if err != nil {
			return err
		}
		if isNew {
			m.result.Commits = append(m.result.Commits, parent)
		}
		s.layers[i].commit = parent
	}
	return nil
}

// messageOf goes by the agent's latest answer, unless that only tells of a conflict.
func (m *merger) messageOf(c *candidate) string {
	stored := c.record.FinalOutcome().Output
	if c.entry.Unresolved != nil {
		stored = c.entry.Unresolved.Answer
	}
	answer, _ := store.Of(m.conn.Home, m.ID).LoadText(stored) // Without it, the item is the message.
	if answer == runs.Removed {
		answer = ""
	}
	return worktree.CommitMessage(c.AgentID, c.entry.Agent.Title, answer, c.work.Subjects...)
}

func (m *merger) squashedMessage(s *stack) string {
	var messages, lines []string
	for i, each := range s.layers {
		if each.commit != s.at(i) {
			message := m.messageOf(each.candidate)
			subject, _, _ := strings.Cut(message, "\n")
			messages, lines = append(messages, message), append(lines, "- "+subject)
		}
	}
	if len(messages) == 1 && m.Message == "" {
		return messages[0]
	}
	heading := m.Message
	if heading == "" {
		heading = text.OneLine(strings.NewReplacer("{{", "each ", "}}", "").Replace(m.swarm.Description), 72)
	}
	return fmt.Sprintf("%s\n\n%s\n\nBy %s of skep swarm %s.", heading, strings.Join(lines, "\n"),
		text.Plural(len(lines), "agent"), m.ID)
}

// tidyUp notes the verdicts before it removes any branch, since a later merge passes over one that is gone.
func (m *merger) tidyUp(ctx context.Context, s *stack) error {
	err := m.editAll(ctx, s, func(each layer, entry *plan.Entry) {
		entry.Review, entry.Agent.Worktree.Conflict = plan.NewReview(skeptype.Merged, each.record), ""
		entry.Unresolved = nil
	})
	for _, each := range s.layers {
		if err == nil {
			err = m.remove(ctx, each.candidate, s.top())
		}
	}
	return err
}

// remove takes a merged branch and its worktree away, while nobody can resume their agent.
func (m *merger) remove(ctx context.Context, c *candidate, head string) error {
	id := wire.Parent(c.AgentID)
	unlock, err := plan.Lock(ctx, m.conn.Home, id)
	if err != nil {
		return err
	}
	defer unlock()
	if m.hasChanged(c) {
		c.Note = "its agent has been resumed since, so its branch stays"
		return nil
	}
	c.Note = m.git.Remove(ctx, c.work)
	if c.Note != "" {
		c.Next = fmt.Sprintf("take what you need, and then: skep rm %s && git branch -D %s", c.AgentID, c.Branch.Branch)
		return nil
	}
	// If the agent is resumed later, it starts from what has landed.
	return plan.Edit(m.conn.Home, id, map[int]func(*plan.Entry){
		c.entry.Number: func(entry *plan.Entry) { entry.Agent.Worktree.Base = head },
	})
}

func (m *merger) editAll(ctx context.Context, s *stack, edit func(layer, *plan.Entry)) error {
	edits := map[skeptype.ID]func(*plan.Entry){}
	for _, each := range s.layers {
		edits[each.AgentID] = func(entry *plan.Entry) { edit(each, entry) }
	}
	return plan.EditMembers(ctx, m.conn.Home, edits)
}
