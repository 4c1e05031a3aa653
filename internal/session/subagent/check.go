package subagent

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
	"github.com/skep/skep/skeptype"
)

const shownOutputChars = 2000

// checker checks one answer of an agent. Its methods return a problem, in words for the model, or nothing.
type checker struct {
	runs.Run
	commands  commands.Runner
	entry     plan.Entry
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
	c := checker{Run: run, commands: runner, entry: entry, candidate: candidate}
	problem, err := c.checkSchema()
	if err == nil && problem == "" {
		problem, err = c.checkWork(ctx)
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
	if _, err := runner.Stop(ctx, command, "its agent has ended"); err != nil {
		return err
	}
	entry, _, err := Find(run.Home, run.ID)
	if err != nil {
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
	key := wire.EffectKey(wire.HashOf(string(run.ID), string(candidate.Reply), "verify"))
	return keeper.Command{Home: run.Home, Owner: run.ID, Key: key}
}

func (c checker) texts() store.Store { return store.Of(c.Home, c.ID) }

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
	if agent.Worktree != nil && !commands.HasBegun(command) {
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
	problem, err = c.verify(ctx, command)
	if err != nil {
		return problem, err
	}
	return problem, restore(ctx, c.Run, agent.Worktree, command.Key)
}

// verify asks nobody, since the command is the person's own. It confines the command as the agent's are,
// since that runs what the agent wrote.
func (c checker) verify(ctx context.Context, command keeper.Command) (problem string, err error) {
	release, err := c.ReserveFiles(ctx, runs.ForTool)
	if err != nil {
		return "", err
	}
	defer release()
	dir := c.entry.Agent.Worktree.Dir()
	scope, scopeErr := session.ScopeForWork(ctx, c.Run, "", dir)
	line, lineErr := c.texts().Get(c.entry.Agent.Verify)
	variables, variablesErr := c.itemVariables()
	if err := cmp.Or(scopeErr, lineErr, variablesErr); err != nil {
		return "", err
	}
	scope = scope.ForAgent(skeptype.TypeCoder, wire.Toolset{}, dir)
	limits := scope.Caller.Config.Tasks
	spec := scope.CommandSpec(permission.RunCommand{Line: line, Dir: scope.Dir})
	spec.Env = append(spec.Env, variables...)
	spec.Timeout = limits.Timeout.Duration
	spec.OutputCap = int64(limits.OutputBytes)
	exit, err := c.commands.Run(ctx, command, spec)
	if err != nil || exit.Cause == keeper.Exited && exit.Code == 0 {
		return "", err
	}
	how := fmt.Sprint("exit code ", exit.Code)
	if exit.Cause != keeper.Exited {
		how = cmp.Or(exit.Reason, "it was interrupted")
	}
	output, err := command.Output(keeper.Stdout)
	printed := text.ClipMiddle(scope.Caller.Redact(keeper.ForModel(output.String())), shownOutputChars)
	if blame := spec.Sandbox.Blame(printed); blame != "" {
		printed = strings.TrimSuffix(printed, "\n") + "\n[Note: " + blame + ".]"
	}
	line = text.Clip(scope.Caller.Redact(line), 300)
	return strings.TrimSpace(fmt.Sprintf("The check `%s` failed (%s).\n%s", line, how, printed)), err
}

var notInAName = regexp.MustCompile(`[^A-Z0-9]+`)

// itemVariables gives a command its item, and each cell of its row, where no shell reads them as code.
// SKEP_CUT names those that were too long to be passed whole.
func (c checker) itemVariables() ([]string, error) {
	const longest = 30_000 // The kernel refuses a variable with many more characters.
	item, itemErr := c.texts().LoadText(c.entry.Item)
	swarm, _, err := plan.File(c.Home, wire.Parent(c.ID)).Read()
	var cut []string
	variable := func(name, value string) string {
		kept := strings.ReplaceAll(text.Head(value, longest), "\x00", "")
		if kept != value {
			cut = append(cut, name)
		}
		return name + "=" + kept
	}
	variables := []string{variable("SKEP_ITEM", item), variable("SKEP_INDEX", strconv.Itoa(c.entry.Agent.Index))}
	for i, column := range swarm.Columns {
		variables = append(variables, variable("SKEP_ITEM_"+notInAName.ReplaceAllString(strings.ToUpper(column), "_"),
			c.entry.Row[i]))
	}
	return append(variables, "SKEP_CUT="+strings.Join(cut, " ")), cmp.Or(itemErr, err)
}
