package merge

import (
	"context"
	"errors"
	"fmt"

	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// stack is a line of commits on top of the person's HEAD, which no branch has yet.
type stack struct {
	base   string
	layers []layer
}

// layer is one candidate's place in a stack. If its work changes nothing there, its commit is the one below.
type layer struct {
	*candidate
	commit string
}

// at is the commit that has the first so many layers.
func (s *stack) at(height int) string {
	if height == 0 {
		return s.base
	}
	return s.layers[height-1].commit
}

func (s *stack) top() string { return s.at(len(s.layers)) }

// settle makes a stack of all that can land on the person's HEAD. The check comes last, since it may pass only once
// the conflicts are in too.
func (m *merger) settle(ctx context.Context) (*stack, error) {
	if err := m.finishResolutions(ctx); err != nil {
		return nil, err
	}
	for s := (&stack{}); ; {
		head, err := m.git.Head()
		if err != nil {
			return nil, err
		}
		if head != s.base { // The person may have committed while this was checking or waiting.
			s.base = head
			m.cut(s, 0)
		}
		if err := m.addAll(ctx, s); err != nil {
			return nil, err
		}
		switch picked := m.toResolve(); {
		case len(picked) > 0:
			err = m.resolve(ctx, s, picked)
		case m.needsCheck(s):
			err = m.dropBreaker(ctx, s)
		case !m.dropChanged(s):
			return s, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// cut leaves the first so many layers. Those that conflicted are tried again, since the cause may have gone.
func (m *merger) cut(s *stack, height int) {
	s.layers = s.layers[:height]
	for _, c := range m.candidates {
		if c.conflict != nil {
			c.conflict = nil
			c.leave("", "")
		}
	}
}

// dropChanged takes out the work that has been rejected, superseded or sent back since it was read.
// It reports whether there was any.
func (m *merger) dropChanged(s *stack) bool {
	lowest := len(s.layers)
	for i, each := range s.layers {
		if m.hasChanged(each.candidate) {
			each.leaveAsChanged(m.ID)
			lowest = min(lowest, i)
		}
	}
	if lowest == len(s.layers) {
		return false
	}
	m.cut(s, lowest)
	return true
}

func (c *candidate) leaveAsChanged(swarm skeptype.ID) {
	c.leave("it was rejected, superseded or sent back during this merge", "skep merge "+string(swarm))
}

func (m *merger) hasChanged(c *candidate) bool {
	now := candidate{Branch: c.Branch}
	return m.readEntry(&now) != nil || now.entry.Superseded || now.entry.Verdict(now.record) == skeptype.Rejected ||
		!now.entry.IsDone(now.record) || now.record.Launches != c.record.Launches
}

// addAll adds the candidates that are not known to be left.
func (m *merger) addAll(ctx context.Context, s *stack) error {
	isStacked := map[*candidate]bool{}
	for _, each := range s.layers {
		isStacked[each.candidate] = true
	}
	for _, c := range m.candidates {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !isStacked[c] && c.Reason == "" {
			m.add(s, c)
		}
	}
	return nil
}

// add puts a candidate on top of the stack, or says why it is left.
func (m *merger) add(s *stack, c *candidate) {
	commit, err := m.git.Apply(s.top(), c.work)
	if _, conflicts := errors.AsType[*worktree.Conflict](err); conflicts && c.entry.Unresolved != nil {
		// Its resolution has lines of what it was made on top of, and that may have been rejected since.
		commit, err = m.git.Apply(s.top(), c.work.Instead(c.entry.Unresolved.Work))
	}
	c.conflict, _ = errors.AsType[*worktree.Conflict](err)
	switch {
	case c.conflict != nil:
		c.leave(err.Error(), fmt.Sprintf("skep merge %s --resolve", m.ID))
	case err != nil:
		c.leave(err.Error(), "")
	default:
		c.leave("", "")
		s.layers = append(s.layers, layer{c, commit})
	}
}
