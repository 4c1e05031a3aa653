package plan

import (
	"cmp"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

// Entry is one agent of a plan. Its id and its prompt never change.
//
// What a person asks of an agent later is noted here, with the count of the agent's launches at that time.
// So it is never lost, and it is done once the agent has had one more launch.
type Entry struct {
	Number  int             `json:"-"`
	Agent   wire.AgentInput `json:"agent"`
	Item    wire.Text       `json:"item"`
	Row     []string        `json:"row,omitempty"` // under the plan's columns
	Resumed bool            `json:"resumed,omitempty"`
	After   int             `json:"after,omitempty"` // the agent's launches before this plan, which do not count for it

	// Only the entries of a pipeline's stage have the next three. Its items need not all have the same columns.
	Columns []string  `json:"columns,omitempty"`
	Key     wire.Hash `json:"key,omitempty"`   // equal for entries whose results could stand for each other
	Terms   wire.Hash `json:"terms,omitempty"` // of all else that it was made from, such as its check

	// Superseded marks an entry whose row was removed, or whose prompt was changed.
	Superseded bool `json:"superseded,omitempty"`
	// RevivedIn is the launch during which the entry ceased to be superseded. Its stop may have been on the way by then.
	RevivedIn int `json:"revived_in,omitempty"`
	// Kept marks an entry that had run before an amendment. It stays in the report, even past that amendment's limit.
	Kept bool `json:"kept,omitempty"`
	// StandsFor is the hash of a changed prompt, in whose place this entry's result was kept.
	StandsFor wire.Hash `json:"stands_for,omitempty"`
	// CheckedUpTo counts the agent's launches that were held to an earlier check than the entry has now.
	CheckedUpTo int    `json:"checked_up_to,omitempty"`
	Rerun       Rerun  `json:"rerun,omitzero"`
	Review      Review `json:"review,omitzero"`
	// Unresolved is the agent's own work, from before it resolved a conflict. Anything else that it is asked voids that.
	Unresolved *Unresolved `json:"unresolved,omitempty"`
	// Landing is the latest merge of its branch.
	Landing worktree.Landing `json:"landing,omitzero"`
}

// Rerun asks for one more launch of an agent that has ended.
type Rerun struct {
	After       int           `json:"after"`
	Instruction wire.Text     `json:"instruction,omitzero"`
	Timeout     time.Duration `json:"timeout,omitempty"`
	// Model also holds for later launches, until a resume names another.
	Model string `json:"model,omitempty"`
	// CheckFirst has the agent's last answer checked again before its model is called.
	CheckFirst bool `json:"check_first,omitempty"`
}

// Unresolved is work as its agent finished it, with nothing of any other's in it.
type Unresolved struct {
	worktree.Work
	Answer wire.Text `json:"answer"`
}

// Review is a verdict on an agent's work, as one of its launches left that.
type Review struct {
	Verdict skeptype.Verdict `json:"verdict"`
	Launch  int              `json:"launch"`
	// Head is that of its conversation then. A launch that only checks the work again leaves it as it is.
	Head wire.Hash `json:"head,omitempty"`
}

// NewReview gives a verdict on the work of the agent with a record.
func NewReview(verdict skeptype.Verdict, record runs.Record) Review {
	return Review{Verdict: verdict, Launch: record.Launches, Head: cmp.Or(record.Head, &wire.Checkpoint{}).Head}
}

// Verdict is the one that holds for the agent with a record. New work needs a new one, but a rejection stays.
func (e Entry) Verdict(record runs.Record) skeptype.Verdict {
	now := NewReview("", record)
	if e.Review.Launch == now.Launch || now.Head != "" && e.Review.Head == now.Head || e.Review.Verdict == skeptype.Rejected {
		return e.Review.Verdict
	}
	return ""
}

// PromptKeys has the hashes of the prompts that the entry's result stands for.
func (e Entry) PromptKeys() []wire.Hash {
	own := cmp.Or(e.Agent.Prompt.Hash, wire.HashOf(e.Agent.Prompt.Excerpt))
	return []wire.Hash{own, cmp.Or(e.StandsFor, own)}
}

func hasCompleted(record runs.Record) bool {
	return record.Outcome != nil && record.Outcome.Status == skeptype.Completed
}

// WasCutOffInCheck reports whether a launch had an answer to check again, and ended before its model was called.
func WasCutOffInCheck(record runs.Record) bool {
	last := record.FinalOutcome()
	return last.Status != skeptype.Completed && last.Output != wire.Text{} && last.Tally.Usage == wire.Usage{}
}

// AwaitsRerun reports whether the agent with a record has yet to begin a rerun that was asked for.
func (e Entry) AwaitsRerun(record runs.Record) bool {
	return e.Rerun.After > 0 && record.Launches <= e.Rerun.After
}

// AwaitsCheck reports whether the agent with a record has completed under an earlier check.
// Work that is rejected needs no new one, until it is accepted after all.
func (e Entry) AwaitsCheck(record runs.Record) bool {
	return hasCompleted(record) && record.Launches <= e.CheckedUpTo && e.Review.Verdict != skeptype.Rejected
}

// WasStoppedInVain reports whether the agent with a record was stopped as superseded, and is wanted after all.
func (e Entry) WasStoppedInVain(record runs.Record) bool {
	return e.RevivedIn > 0 && record.Launches == e.RevivedIn && record.Outcome != nil && record.Outcome.Status == skeptype.Aborted
}

// IsDue reports whether the entry asks for a launch that the agent with a record has not had.
func (e Entry) IsDue(record runs.Record) bool {
	return record.Launches <= e.After || e.AwaitsRerun(record) || e.AwaitsCheck(record) || e.WasStoppedInVain(record)
}

// IsDone reports whether the agent with a record has completed what the entry asks of it.
func (e Entry) IsDone(record runs.Record) bool { return hasCompleted(record) && !e.IsDue(record) }

// Launch is the input for the next launch of the agent with a record.
func (e Entry) Launch(record runs.Record) wire.AgentInput {
	agent := e.Agent
	agent.Model = cmp.Or(e.Rerun.Model, agent.Model)
	if record.Launches <= e.After {
		return agent
	}
	// It has had the plan's instruction already.
	agent.Instruction, agent.FollowUp, agent.CheckFirst = wire.Text{}, hasCompleted(record), nil
	checkFirst := e.AwaitsCheck(record) || WasCutOffInCheck(record)
	if e.AwaitsRerun(record) {
		agent.Instruction, agent.Timeout = e.Rerun.Instruction, cmp.Or(e.Rerun.Timeout, agent.Timeout)
		checkFirst = e.Rerun.CheckFirst || checkFirst && agent.Instruction == wire.Text{}
	}
	if checkFirst {
		last := record.FinalOutcome()
		agent.CheckFirst = &wire.CheckFirst{
			Answer: last.Output, Launch: record.Launches + 1, Refused: last.Tally.Refused, Duration: last.Duration,
		}
	}
	return agent
}
