package subagent

import (
	"cmp"
	"context"
	"strconv"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/internal/workspace/worktree"
)

// checker checks one answer of an agent. Its methods return a problem, in words for the model, or nothing.
type checker struct {
	itemRunner
	candidate wire.Candidate
}

// CheckAnswer holds an answer to its schema, looks at its worktree, and then runs its command, once.
func CheckAnswer(
	ctx context.Context, run runs.Run, runner commands.Runner, candidate wire.Candidate,
) (result wire.CheckResult, err error) {
	entry, _, err := Find(run.Home, run.ID)
	if err != nil {
		return result, err
	}
	if run.Kind == wire.KindSession {
		entry.Agent.Schema, entry.Agent.Verify = candidate.Check.Schema, candidate.Check.Verify
	}
	c := checker{itemRunner: itemRunner{Run: run, commands: runner, entry: entry}, candidate: candidate}
	problem, err := c.checkSchema()
	if err == nil && problem == "" {
		problem, err = c.checkWork(ctx)
		result.IsInWork = problem != ""
	}
	if err == nil && problem != "" {
		result.Problem, err = c.texts().SaveText(problem)
	}
	return result, err
}

// StopCheck ends the command of a check that was cut off, and takes away what it has left in a worktree.
// If the keeper has not read the request yet, the command never starts.
func StopCheck(ctx context.Context, run runs.Run, runner commands.Runner, candidate wire.Candidate) error {
	command := checkCommand(run, candidate)
	exit, err := runner.Stop(ctx, command, "its agent has ended")
	if err != nil {
		return err
	}
	entry, _, entryErr := Find(run.Home, run.ID)
	scope, scopeErr := session.ScopeForCleanup(run)
	if err := cmp.Or(entryErr, scopeErr); err != nil {
		return err
	}
	if err := scope.CloseSpan(ctx, snapshot.Call{Owner: run.ID, Key: command.Key}, exit.LastAlive()); err != nil {
		return err
	}
	return restore(ctx, run, entry.Agent.Worktree, command.Key)
}

func restore(ctx context.Context, run runs.Run, planned *wire.Worktree, check wire.EffectKey) error {
	if planned == nil {
		return nil
	}
	return inWorktree(ctx, run, *planned, func(tree worktree.Tree) error { return tree.Restore(ctx, check) })
}

func checkCommand(run runs.Run, candidate wire.Candidate) keeper.Command {
	parts := []string{string(run.ID), string(candidate.Reply), "verify"}
	if candidate.Launch > 0 {
		parts = append(parts, strconv.Itoa(candidate.Launch))
	}
	return keeper.Command{Home: run.Home, Owner: run.ID, Key: wire.EffectKey(wire.HashOf(parts...))}
}

func (c checker) checkSchema() (problem string, err error) {
	if c.entry.Agent.Schema == "" {
		return "", nil
	}
	written, schemaErr := c.texts().Get(c.entry.Agent.Schema)
	said, answerErr := c.texts().LoadText(c.candidate.Answer)
	if err := cmp.Or(schemaErr, answerErr); err != nil {
		return "", err
	}
	schema, err := answer.Compile([]byte(written))
	if err != nil {
		return "", runs.Fault(wire.FaultRequest, err.Error())
	}
	if misfit := schema.Check(said); misfit != nil {
		problem = "The answer does not fit the JSON schema: " + text.Clip(misfit.Error(), shownOutputChars)
	}
	return problem, nil
}

// checkWork leaves a worktree as the agent left it, whatever the command does there.
func (c checker) checkWork(ctx context.Context) (problem string, err error) {
	agent := c.entry.Agent
	command := checkCommand(c.Run, c.candidate)
	hasBegun := commands.HasBegun(command)
	if !hasBegun && c.isAmendedSinceLaunch() {
		agent.Verify = "" // Its next launch runs the new command, after the new set-up that this may need.
	}
	if agent.Worktree != nil && !hasBegun {
		err = inWorktree(ctx, c.Run, *agent.Worktree, func(tree worktree.Tree) (err error) {
			if agent.Verify == "" {
				problem = tree.Unfinished()
				return nil
			}
			problem, err = tree.PrepareCheck(command.Key)
			return err
		})
	}
	if err != nil || problem != "" || agent.Verify == "" {
		return problem, err
	}
	exit, problem, err := c.runCommand(ctx, command, "The check", agent.Verify)
	if err == nil {
		err = restore(ctx, c.Run, agent.Worktree, command.Key)
	}
	// No model can mend a typo in a changed check.
	const commandNotFound = 127
	if err == nil && c.candidate.Launch > 0 && exit.Code == commandNotFound {
		return "", runs.Fault(wire.FaultRequest, problem)
	}
	return problem, err
}

func (c checker) isAmendedSinceLaunch() bool {
	if c.entry.CheckedUpTo == 0 {
		return false
	}
	record, _, _ := runs.RecordFile(c.Home, c.ID).Read()
	return record.Launches == c.entry.CheckedUpTo
}
