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
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/skeptype"
)

const shownOutputChars = 2000

// SwarmCommand says how to run a swarm's set-up or check in a worktree, or with no dir in the session's directory.
// Nobody is asked, since the command has been allowed once for all. It is confined as an agent's commands are, since it
// runs what an agent wrote.
func SwarmCommand(scope session.Scope, line, dir string) keeper.Spec {
	scope = scope.ForAgent(skeptype.TypeCoder, wire.Toolset{}, dir)
	limits := scope.Caller.Config.Tasks
	spec := scope.CommandSpec(permission.RunCommand{Line: line, Dir: scope.Dir})
	spec.Env = append(spec.Env, "SKEP_CHECKOUT="+scope.Session.Dir)
	spec.Timeout = limits.Timeout.Duration
	spec.OutputCap = int64(limits.OutputBytes)
	return spec
}

// Problem says how such a command failed, and is empty if it did not. what begins the sentence.
func Problem(scope session.Scope, what string, spec keeper.Spec, command keeper.Command, exit keeper.Exit) (string, error) {
	if exit.Cause == keeper.Exited && exit.Code == 0 {
		return "", nil
	}
	how := fmt.Sprint("exit code ", exit.Code)
	if exit.Cause != keeper.Exited {
		how = cmp.Or(exit.Reason, "it was interrupted")
	}
	complaints := keeper.Stdout
	if spec.SeparateStderr {
		complaints = keeper.Stderr
	}
	output, err := command.Output(complaints)
	printed := text.ClipMiddle(scope.Caller.Redact(keeper.ForModel(output.String())), shownOutputChars)
	if blame := spec.Sandbox.Blame(printed); blame != "" {
		printed = strings.TrimSuffix(printed, "\n") + "\n[Note: " + blame + ".]"
	}
	line := text.Clip(scope.Caller.Redact(spec.Script), 300)
	return strings.TrimSpace(fmt.Sprintf("%s `%s` failed (%s).\n%s", what, line, how, printed)), err
}

// itemRunner runs a swarm's commands for one of its agents.
type itemRunner struct {
	runs.Run
	commands commands.Runner
	entry    plan.Entry
}

func (c itemRunner) texts() store.Store { return store.Of(c.Home, c.ID) }

// runCommand runs a stored command line once, and returns its Problem.
func (c itemRunner) runCommand(
	ctx context.Context, command keeper.Command, what string, stored wire.Hash,
) (exit keeper.Exit, problem string, err error) {
	release, err := c.ReserveFiles(ctx, runs.ForTool)
	if err != nil {
		return exit, "", err
	}
	defer release()
	dir := c.entry.Agent.Worktree.Dir()
	scope, scopeErr := session.ScopeForWork(ctx, c.Run, "", dir)
	line, lineErr := c.texts().Get(stored)
	variables, variablesErr := c.itemVariables()
	if err := cmp.Or(scopeErr, lineErr, variablesErr); err != nil {
		return exit, "", err
	}
	spec := SwarmCommand(scope, line, dir)
	spec.Env = append(spec.Env, variables...)
	c.ShowAction(strings.ToLower(what) + ": " + text.OneLine(scope.Caller.Redact(line), 120))
	span := snapshot.Call{Owner: c.ID, Key: command.Key, Label: strings.ToLower(what) + ": " + line}
	scope = scope.ForAgent(skeptype.TypeCoder, wire.Toolset{}, dir)
	footprint := scope.FootprintOf(permission.RunCommand{Line: line, Dir: scope.Dir})
	exit, err = scope.RunInSpan(ctx, c.commands, command, spec, span, footprint)
	if err != nil {
		return exit, "", err
	}
	problem, err = Problem(scope, what, spec, command, exit)
	return exit, problem, err
}

var notInAName = regexp.MustCompile(`[^A-Z0-9]+`)

// itemVariables gives a command its item, and each cell of its row, where no shell reads them as code.
// SKEP_CUT names those that were too long to be passed whole.
func (c itemRunner) itemVariables() ([]string, error) {
	if c.Kind == wire.KindSession {
		return nil, nil
	}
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
	columns := swarm.ColumnsOf(c.entry)
	for i, column := range columns[:min(len(columns), len(c.entry.Row))] { // An amendment may have added some.
		variables = append(variables, variable("SKEP_ITEM_"+notInAName.ReplaceAllString(strings.ToUpper(column), "_"),
			c.entry.Row[i]))
	}
	return append(variables, "SKEP_CUT="+strings.Join(cut, " ")), cmp.Or(itemErr, err)
}
