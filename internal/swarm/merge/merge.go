// Package merge lands a swarm's branches in the person's repository. It stacks one commit for each branch apart from
// their checkout, checks the stack, has conflicts resolved, and only then moves the checkout, once.
package merge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Request says what to merge, and how.
type Request struct {
	ID       skeptype.ID
	Only     []skeptype.ID // empty for all
	Accepted bool          // only the branches that a person has accepted
	DryRun   bool
	Squash   bool
	Message  string // of the one commit
	Verify   string
	Setup    string // for the check's worktree, in place of the swarm's
	Resolve  bool
	// Settings is for the agents that resolve conflicts. Its variables are the check's too.
	Settings skeptype.Settings
	// Binary is the skep program, whose keeper runs the check.
	Binary string
	// Progress is told of each slow step.
	Progress func(step string)
}

// merger is one merge.
type merger struct {
	Request
	conn       runs.Connection
	scope      session.Scope
	git        *worktree.Merger
	swarm      skeptype.Swarm
	candidates []*candidate
	result     skeptype.Merge
	checked    map[string]string // what the check has said of each commit
}

// candidate is a branch that is to be merged if it can be.
type candidate struct {
	skeptype.Branch // Its Reason is empty for as long as it can.
	entry           plan.Entry
	record          runs.Record // as of when its branch was read
	work            worktree.Branch
	conflict        *worktree.Conflict
	resolutions     int
}

func (c *candidate) leave(reason, next string) { c.Reason, c.Next = reason, next }

// Run merges. It can be interrupted, and called again.
func Run(ctx context.Context, conn runs.Connection, request Request) (skeptype.Merge, error) {
	m := &merger{Request: request, conn: conn, checked: map[string]string{}}
	if err := m.begin(ctx); err != nil {
		return skeptype.Merge{}, err
	}
	defer m.git.Close()
	if err := m.choose(ctx); err != nil {
		return skeptype.Merge{}, err
	}
	if err := m.chooseSetup(); err != nil {
		return skeptype.Merge{}, err
	}
	stacked, err := m.settle(ctx)
	if err != nil {
		return skeptype.Merge{}, err
	}
	if !m.DryRun {
		if err := m.land(ctx, stacked); err != nil {
			return skeptype.Merge{}, err
		}
	}
	for _, c := range m.candidates {
		if c.Reason == "" {
			m.result.Merged = append(m.result.Merged, c.Branch)
		} else {
			m.result.Left = append(m.result.Left, c.Branch)
		}
	}
	m.result.Verified = m.Verify != "" && stacked.top() != stacked.base
	return m.result, ctx.Err()
}

func (r Request) check() error {
	if _, err := rule.Parse(r.Verify); err != nil {
		return wire.Invalidf("the command to verify with is not valid: %w", err)
	}
	if _, err := rule.Parse(r.Setup); err != nil {
		return wire.Invalidf("the command to set up with is not valid: %w", err)
	}
	if r.Setup != "" && r.Verify == "" {
		return wire.Invalidf("a set-up is only for the worktree of a check: give --verify too")
	}
	if r.Message != "" && !r.Squash {
		return wire.Invalidf("a message is for the one commit of --squash: without that, each has its agent's summary")
	}
	return nil
}

func (m *merger) begin(ctx context.Context) (err error) {
	if err := m.check(); err != nil {
		return err
	}
	m.scope, err = session.ScopeOfPerson(m.conn.Home, m.ID, m.Settings)
	if err != nil {
		return err
	}
	if !disk.Exists(m.scope.Session.Dir) {
		return m.scope.Session.ErrDirGone()
	}
	m.git, err = worktree.Git{Env: os.Environ()}.BeginMerge(ctx, m.scope.Session.Dir, m.conn.Home.Worktrees(m.ID))
	if err != nil {
		return err
	}
	m.result = skeptype.Merge{Merged: []skeptype.Branch{}, Left: []skeptype.Branch{}, DryRun: m.DryRun}
	if keys := m.git.PassedOver(); len(keys) > 0 {
		m.warnf("Agents can write the repository's config, so the programs that it names are not run: %s. "+
			`Those that you set with "git config --global" are.`, text.Some(keys, 5))
	}
	if !m.DryRun {
		err = m.git.CheckClean()
	}
	if err != nil {
		m.git.Close()
	}
	return err
}

func (m *merger) warnf(format string, args ...any) {
	m.result.Warnings = append(m.result.Warnings, fmt.Sprintf(format, args...))
}

// choose sorts the swarm's branches into candidates and the rest.
func (m *merger) choose(ctx context.Context) (err error) {
	m.swarm, err = runs.Get(ctx, m.conn, func(r runs.Client) (skeptype.Swarm, error) { return swarm.Status(ctx, r, m.ID) })
	if err != nil {
		return err
	}
	if planned, _, _ := plan.File(m.conn.Home, m.ID).Read(); planned.HasVotes && len(m.Only) == 0 && !m.Accepted {
		return wire.Invalidf(`%s has several agents for each item, of which some may have been outvoted: `+
			`choose with "skep review %[1]s", and give --accepted, or name each with --only`, m.ID)
	}
	for _, id := range m.Only {
		if slices.Contains(m.swarm.Superseded, id) {
			return wire.Invalidf("%s has been superseded by an amendment, so it is never merged", id)
		}
		if !slices.ContainsFunc(m.swarm.Agents, func(agent skeptype.SwarmAgent) bool { return agent.AgentID == id }) {
			return wire.Invalidf(`%s is not among the agents of %s: "skep status %[2]s" lists them`,
				text.OneLine(string(id), 100), m.ID)
		}
	}
	for _, agent := range m.swarm.Agents {
		if err := m.consider(ctx, agent); err != nil {
			return err
		}
	}
	return m.listSuperseded()
}

func (m *merger) consider(ctx context.Context, agent skeptype.SwarmAgent) error {
	c := &candidate{Branch: skeptype.Branch{AgentID: agent.AgentID, Item: agent.Item}}
	if err := m.readEntry(c); err != nil || c.entry.Agent.Worktree == nil {
		return err
	}
	if agent.Branch == "" && agent.Status.Ended() &&
		(agent.Status == skeptype.Completed || !disk.Exists(c.entry.Agent.Worktree.Path)) {
		return nil // It changed nothing.
	}
	isGone := m.refresh(ctx, c, agent.Agent)
	isNamed := slices.Contains(m.Only, agent.AgentID)
	switch {
	case isGone:
		m.result.Gone = append(m.result.Gone, c.Branch)
		return nil
	case len(m.Only) > 0 && !isNamed:
		c.leave("it is not among those that were asked for", "skep merge "+string(m.ID))
	case agent.Review == skeptype.Rejected:
		c.leave("it was rejected", fmt.Sprintf(`skep resume %s "COMMENT", or: skep review %[1]s --accept`, agent.AgentID))
		if isNamed {
			m.candidates = append(m.candidates, c) // It was asked for, so it counts as left.
			return nil
		}
	case m.Accepted && agent.Review == "":
		c.leave("it has not been accepted", "skep review "+string(m.ID))
	default:
		m.candidates = append(m.candidates, c)
		return nil
	}
	m.result.Skipped = append(m.result.Skipped, c.Branch)
	return nil
}

// readEntry reads it from the swarm that made the agent, which is the one that has its base and its verdict.
func (m *merger) readEntry(c *candidate) (err error) {
	c.entry, _, err = subagent.Find(m.conn.Home, c.AgentID)
	c.record, _, _ = runs.RecordFile(m.conn.Home, c.AgentID).Read() // The report says so if it is damaged.
	if planned := c.entry.Agent.Worktree; planned != nil {
		planned.Path, c.Branch.Branch = m.scope.Session.FindWorktree(m.conn.Home, planned.Path), planned.Branch
	}
	return err
}

// refresh reads a candidate's branch as its agent has left it, and reports whether that branch is gone.
func (m *merger) refresh(ctx context.Context, c *candidate, agent skeptype.Agent) (isGone bool) {
	c.leave("", "")
	c.conflict = nil
	var err error
	switch {
	case !agent.Status.Ended():
		c.leave(fmt.Sprintf("its agent did not complete (%s)", agent.Status), "skep wait "+string(m.ID))
	case agent.Status != skeptype.Completed:
		c.leave(fmt.Sprintf("its agent did not complete (%s)", agent.Status), "skep resume "+string(m.ID))
	default:
		c.work, err = m.git.Find(ctx, *c.entry.Agent.Worktree, c.entry.Landing)
	}
	if err != nil && !errors.Is(err, worktree.ErrGone) {
		c.leave(err.Error(), "")
	}
	return errors.Is(err, worktree.ErrGone)
}

func (m *merger) listSuperseded() error {
	branches := worktree.Git{Env: os.Environ()}.Guarded().Branches(m.scope.Session.Dir)
	for _, id := range m.swarm.Superseded {
		c := &candidate{Branch: skeptype.Branch{AgentID: id}}
		if err := m.readEntry(c); err != nil {
			return err
		}
		if branches[c.Branch.Branch] {
			c.Item = c.entry.Item.Excerpt
			c.leave("it was superseded", fmt.Sprintf("to drop it: skep rm %s && git branch -D %s", id, c.Branch.Branch))
			m.result.Skipped = append(m.result.Skipped, c.Branch)
		}
	}
	return nil
}
