package skeptype

// Verdict is what has become of an agent's work on its branch.
type Verdict string

// These are the verdicts. Work that has none has not been reviewed.
const (
	// Accepted is work that a person has approved.
	Accepted Verdict = "accepted"
	// Rejected is work that a merge leaves out.
	Rejected Verdict = "rejected"
	// Merged is work that has landed.
	Merged Verdict = "merged"
)

// Diff is what one agent has changed in its worktree.
type Diff struct {
	// AgentID names the agent. Work that had no worktree has one diff, under the id that was asked for, with no Branch.
	AgentID ID `json:"agent_id"`
	// Item is what the agent worked on.
	Item string `json:"item"`
	// Status is the agent's state.
	Status Status `json:"status"`
	// Branch is git's name for its work.
	Branch string `json:"branch"`
	// Review is the verdict on it, if there is one.
	Review Verdict `json:"review,omitempty"`
	// Stat has a line for each file, as git prints it.
	Stat string `json:"stat"`
	// Patch is a unified diff.
	Patch string `json:"patch"`
	// Note says what the diff leaves out.
	Note string `json:"note,omitempty"`
}

// Merge is the result of merging a swarm's branches.
type Merge struct {
	// Merged lists the branches that were applied, or in a dry run those that would be.
	Merged []Branch `json:"merged"`
	// Left lists the branches that could not be, each with its reason.
	Left []Branch `json:"left"`
	// Gone lists the branches that had been merged before, or deleted.
	Gone []Branch `json:"gone,omitempty"`
	// Skipped lists the branches that were not tried, since they are rejected, superseded or not among those asked for.
	Skipped []Branch `json:"skipped,omitempty"`
	// Commits lists those that have landed, oldest first.
	Commits []string `json:"commits,omitempty"`
	// Verified reports whether what was merged has passed a check.
	Verified bool `json:"verified,omitempty"`
	// DryRun reports that nothing was changed.
	DryRun bool `json:"dry_run,omitempty"`
	// Warnings says what else its reader should know.
	Warnings []string `json:"warnings,omitempty"`
}

// Branch is the work of one agent's worktree.
type Branch struct {
	// AgentID names the agent.
	AgentID ID `json:"agent_id"`
	// Item is what the agent worked on.
	Item string `json:"item"`
	// Branch is git's name for it.
	Branch string `json:"branch"`
	// Reason says why it was not merged.
	Reason string `json:"reason,omitempty"`
	// Note says why the branch or its worktree stays, though it was merged.
	Note string `json:"note,omitempty"`
	// Next says what a person can do about a branch that stays.
	Next string `json:"next,omitempty"`
	// Resolved reports whether its agent was given a conflict to resolve.
	Resolved bool `json:"resolved,omitempty"`
}
