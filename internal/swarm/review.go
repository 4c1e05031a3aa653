package swarm

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Diffs reads what some agents of one session have committed in their worktrees. It leaves out those that have
// changed nothing.
func Diffs(h home.Home, id skeptype.ID, agents []skeptype.SwarmAgent) (_ []skeptype.Diff, hasWorktrees bool, _ error) {
	record, err := session.RecordFile(h, id).Require()
	if err != nil {
		return nil, false, err
	}
	if !disk.Exists(record.Dir) {
		return nil, false, record.ErrDirGone()
	}
	diffs := []skeptype.Diff{}
	for _, agent := range agents {
		entry, _, err := subagent.Find(h, agent.AgentID)
		if err != nil {
			return nil, false, err
		}
		if entry.Agent.Worktree == nil {
			continue
		}
		hasWorktrees = true
		diff, err := diffOf(h, record.Dir, entry, agent)
		if err != nil {
			return nil, false, err
		}
		if diff.Patch != "" || diff.Note != "" {
			diffs = append(diffs, diff)
		}
	}
	return diffs, hasWorktrees, nil
}

func diffOf(h home.Home, repository string, entry plan.Entry, agent skeptype.SwarmAgent) (diff skeptype.Diff, err error) {
	git := worktree.Git{Env: os.Environ()}.Guarded()
	diff = skeptype.Diff{
		AgentID: agent.AgentID, Item: cmp.Or(agent.Item, entry.Item.Excerpt), Status: agent.Status,
		Branch: entry.Agent.Worktree.Branch, Review: agent.Review,
	}
	if entry.Superseded {
		diff.Note = "it has been superseded, and is never merged"
	} else if agent.Status == skeptype.Running || agent.Status == skeptype.Waiting {
		diff.Note = "it is still at work, and what it changes is committed when it ends"
	} else if record, _, _ := runs.RecordFile(h, agent.AgentID).Read(); record.Launches > 0 && record.Outcome == nil {
		diff.Note = "it was cut off, so its worktree may have changes that only a resume or a removal will commit"
	}
	work, err := git.WorkOn(repository, *entry.Agent.Worktree, entry.Landing)
	isGone := errors.Is(err, worktree.ErrGone)
	switch {
	case agent.Review == skeptype.Merged && entry.Landing.Commit != "":
		work = entry.Landing.Work
	case isGone && agent.Branch != "":
		diff.Note = "its branch has been merged or deleted"
		return diff, nil
	case isGone:
		return diff, nil
	case err != nil:
		return diff, err
	}
	diff.Patch, diff.Stat, err = git.Diff(repository, work)
	if err != nil && agent.Review == skeptype.Merged {
		diff.Note, err = "it was merged, and git has since dropped its branch's commits", nil
	}
	if diff.Patch == "" {
		diff.Note = cmp.Or(diff.Note, agent.Diffstat)
	}
	return diff, err
}

// Judge stores a person's verdict on an agent's work.
func Judge(ctx context.Context, h home.Home, agent skeptype.Agent, verdict skeptype.Verdict) error {
	switch {
	case verdict != skeptype.Accepted && verdict != skeptype.Rejected:
		return wire.Invalidf("unknown verdict %q: use accepted or rejected", verdict)
	case !agent.Status.Ended():
		return wire.Invalidf("agent %s has not ended: wait for it, and then review its work", agent.AgentID)
	case agent.Branch == "":
		return wire.Invalidf("agent %s has no branch, so there is nothing to review", agent.AgentID)
	case agent.Review == skeptype.Merged:
		return wire.Invalidf(`the work of agent %s has been merged: "git revert" takes it back`, agent.AgentID)
	case verdict == skeptype.Accepted && agent.Status != skeptype.Completed:
		return wire.Invalidf(`agent %s did not complete, so its work cannot be merged: "skep resume %[1]s" has it go on`,
			agent.AgentID)
	}
	record, _, err := runs.RecordFile(h, agent.AgentID).Read()
	if err != nil {
		return err
	}
	return plan.EditMembers(ctx, h, map[skeptype.ID]func(*plan.Entry){
		agent.AgentID: func(entry *plan.Entry) { entry.Review = plan.NewReview(verdict, record) },
	})
}
