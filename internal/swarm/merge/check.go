package merge

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"sort"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// dropBreaker checks the top of a stack. If that fails, it finds a layer that turns a pass into a failure, by halving,
// and cuts the stack below it. It reports whether it has.
func (m *merger) dropBreaker(ctx context.Context, s *stack) (bool, error) {
	if m.Verify == "" || s.top() == s.base {
		return false, nil
	}
	problem, err := m.checkHeight(ctx, s, len(s.layers))
	if problem == "" || err != nil {
		return false, err
	}
	if before, err := m.checkHeight(ctx, s, 0); err != nil {
		return false, err
	} else if before != "" {
		return false, fmt.Errorf("nothing was merged. The check fails with the branches, and on your HEAD without them "+
			"too, so none can be blamed. With them:\n%s", problem)
	}
	breaker := sort.Search(len(s.layers)-1, func(i int) bool {
		if err == nil {
			problem, err = m.checkHeight(ctx, s, i+1)
		}
		return problem != ""
	})
	if err != nil {
		return false, err
	}
	broken := s.layers[breaker]
	broken.leave("it breaks the check. "+m.checked[broken.commit],
		fmt.Sprintf(`send it back with: skep resume %s "WHAT FAILS"`, broken.AgentID))
	s.layers = s.layers[:breaker]
	return true, nil
}

// checkHeight says what is wrong with the first so many layers of a stack, or nothing if they pass.
func (m *merger) checkHeight(ctx context.Context, s *stack, height int) (problem string, err error) {
	commit := s.at(height)
	if problem, known := m.checked[commit]; known {
		return problem, nil
	}
	m.Progress(fmt.Sprintf("checking HEAD with the work of %s", text.Plural(height, "agent")))
	// The newest agent's worktree is prepared as the latest amendment says.
	planned := *m.candidates[len(m.candidates)-1].entry.Agent.Worktree
	planned.Path = filepath.Join(m.conn.Home.Worktrees(m.ID), "checking")
	planned.Branch, planned.Base, planned.Conflict = "", commit, ""
	m.checked[commit], err = m.checkIn(ctx, planned)
	return m.checked[commit], err
}

// checkIn runs the check in a new worktree, since what a set-up makes may depend on the branches.
func (m *merger) checkIn(ctx context.Context, planned wire.Worktree) (problem string, err error) {
	// The commands are kept apart from the engine's, which would take them for those of a run that has ended.
	apart := home.Home{Dir: filepath.Join(m.conn.Home.Host(m.ID), "merge")}
	tree := subagent.TreeOf(m.scope, m.ID, planned)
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
	if planned.Setup != "" {
		setup, err := store.Of(m.conn.Home, m.ID).Get(planned.Setup)
		if err == nil {
			problem, err = run("The set-up", setup)
		}
		if problem != "" || err != nil {
			return problem, err
		}
	}
	return run("The check", m.Verify)
}
