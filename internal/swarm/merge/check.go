package merge

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"sort"
	"strings"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// chooseSetup takes the swarm's set-up for the check, unless another was given.
func (m *merger) chooseSetup() (err error) {
	if m.Verify == "" || m.Setup != "" || len(m.candidates) == 0 || m.checkWorktree().Setup == "" {
		return nil
	}
	m.Setup, err = store.Of(m.conn.Home, m.ID).Get(m.checkWorktree().Setup)
	if strings.Contains(m.Setup, "SKEP_ITEM") || strings.Contains(m.Setup, "SKEP_INDEX") {
		return wire.Invalidf("the swarm's set-up is for one item, and the check of a merge has none: " +
			"give --setup a command that prepares the whole project")
	}
	return err
}

// checkWorktree is planned as an agent's is. An amendment has given them all the same set-up.
func (m *merger) checkWorktree() wire.Worktree {
	planned := *m.candidates[len(m.candidates)-1].entry.Agent.Worktree
	planned.Path, planned.Branch, planned.Conflict = filepath.Join(m.conn.Home.Worktrees(m.ID), "checking"), "", ""
	return planned
}

func (m *merger) needsCheck(s *stack) bool {
	problem, isChecked := m.checked[s.top()]
	return m.Verify != "" && s.top() != s.base && (!isChecked || problem != "")
}

// dropBreaker checks the top of a stack. If that fails, it finds a layer that turns a pass into a failure, by halving,
// and cuts the stack below it.
func (m *merger) dropBreaker(ctx context.Context, s *stack) error {
	problem, err := m.checkHeight(ctx, s, len(s.layers))
	if problem == "" || err != nil {
		return err
	}
	if before, err := m.checkHeight(ctx, s, 0); err != nil {
		return err
	} else if before != "" {
		return fmt.Errorf("nothing was merged. The check fails with the branches, and on your HEAD without them "+
			"too, so none can be blamed. With them:\n%s", problem)
	}
	breaker := sort.Search(len(s.layers)-1, func(i int) bool {
		if err == nil {
			problem, err = m.checkHeight(ctx, s, i+1)
		}
		return problem != ""
	})
	if err != nil {
		return err
	}
	broken := s.layers[breaker]
	broken.leave("it breaks the check: "+m.checked[broken.commit],
		fmt.Sprintf(`send it back with: skep resume %s "WHAT FAILS"`, broken.AgentID))
	m.cut(s, breaker)
	return nil
}

// checkHeight says what is wrong with the first so many layers of a stack, or nothing if they pass.
func (m *merger) checkHeight(ctx context.Context, s *stack, height int) (problem string, err error) {
	commit := s.at(height)
	if problem, known := m.checked[commit]; known {
		return problem, nil
	}
	if height == 0 {
		m.Progress("checking HEAD alone")
	} else {
		m.Progress("checking HEAD with the work of " + text.Plural(height, "agent"))
	}
	planned := m.checkWorktree()
	planned.Base = commit
	m.checked[commit], err = m.checkIn(ctx, planned)
	return m.checked[commit], err
}

// checkIn runs the check in a new worktree, since what a set-up makes may depend on the branches.
func (m *merger) checkIn(ctx context.Context, planned wire.Worktree) (problem string, err error) {
	// The commands are kept apart from the engine's, which would take them for those of a run that has ended.
	apart := home.Home{Dir: filepath.Join(m.conn.Home.Host(m.ID), "merge")}
	tree := subagent.TreeOf(m.scope, planned)
	cleanUp := func() error {
		all := func(skeptype.ID) bool { return true }
		stopErr := keeper.StopAll(context.WithoutCancel(ctx), apart, "the merge has ended", keeper.Grace, all)
		return errors.Join(stopErr, tree.Discard(), disk.RemoveAll(apart.Dir))
	}
	// A merge that was killed may have left its check running.
	if err := cmp.Or(cleanUp(), disk.MakeDir(apart.Dir), disk.MakeDir(filepath.Dir(tree.Path))); err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, cleanUp()) }()
	commands := &keeper.Keeper{Binary: m.Binary}
	defer commands.Close()
	run := func(what, line string) (string, error) {
		spec := subagent.SwarmCommand(m.scope, line, tree.Dir())
		command := keeper.Command{Home: apart, Owner: m.ID, Key: wire.EffectKey(rand.Text())}
		exit, err := commands.Run(ctx, command, spec)
		if err != nil {
			return "", err
		}
		return subagent.Problem(m.scope, what, spec, command, exit)
	}
	if err := tree.Open(ctx); err != nil {
		return "", err
	}
	if err := tree.CopyIgnored(subagent.MayCopy(m.scope, planned)); err != nil {
		return "", err
	}
	if m.Setup != "" {
		if problem, err := run("The set-up", m.Setup); problem != "" || err != nil {
			return problem, err
		}
	}
	return run("The check", m.Verify)
}
