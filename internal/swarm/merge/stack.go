package merge

import (
	"context"
	"errors"
	"fmt"

	"github.com/skep/skep/internal/workspace/worktree"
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

// build adds to a stack all the candidates that apply, and then takes out those that break the check.
func (m *merger) build(ctx context.Context, s *stack) error {
	for {
		if err := m.addAll(ctx, s); err != nil {
			return err
		}
		if isChanged, err := m.dropBreaker(ctx, s); !isChanged || err != nil {
			return err
		}
	}
}

// addAll also tries those that conflicted before, since what they conflicted with may have been taken out.
func (m *merger) addAll(ctx context.Context, s *stack) error {
	isStacked := map[*candidate]bool{}
	for _, each := range s.layers {
		isStacked[each.candidate] = true
	}
	for _, c := range m.candidates {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if isStacked[c] || c.Reason != "" && c.conflict == nil {
			continue
		}
		commit, err := m.git.Apply(s.top(), c.work)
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
	return nil
}
