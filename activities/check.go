package activities

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm/answer"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/worktree"
)

const shownOutputChars = 2000

// checkAnswer holds an answer to its schema, looks at its worktree, and then runs its command, once.
func (a *activities) checkAnswer(ctx context.Context, id wire.ID, candidate wire.Candidate) (verdict wire.CheckResult, err error) {
	entry, _, err := a.ledger.Spec(id)
	if err != nil {
		return verdict, err
	}
	problem, err := a.misfit(entry.Agent.AgentSpec, candidate)
	if err == nil && problem == "" {
		problem, err = a.checkWork(ctx, entry, candidate)
	}
	if err == nil && problem != "" {
		verdict.Problem, err = a.ledger.Store(id).SaveText(problem)
	}
	return verdict, err
}

// checkWork leaves a worktree as the agent left it, whatever the command does there.
func (a *activities) checkWork(ctx context.Context, entry store.Entry, candidate wire.Candidate) (problem string, err error) {
	agent := entry.Agent
	key := wire.EffectKey(wire.HashOf(string(agent.ID), string(candidate.Reply), "verify"))
	command := keeper.Command{Home: a.ledger.Home, Owner: agent.ID, Key: key}
	if agent.Worktree != nil && !commands.HasBegun(command) {
		err = a.inWorktree(ctx, agent.ID, *agent.Worktree, func(tree worktree.Tree) (err error) {
			problem = tree.Unfinished()
			if problem == "" && agent.Verify != "" {
				err = tree.Snapshot()
			}
			return err
		})
	}
	if err != nil || problem != "" || agent.Verify == "" {
		return problem, err
	}
	problem, err = a.verify(ctx, entry, command)
	if err != nil || agent.Worktree == nil {
		return problem, err
	}
	return problem, a.inWorktree(ctx, agent.ID, *agent.Worktree, worktree.Tree.Restore)
}

func (a *activities) misfit(spec wire.AgentSpec, candidate wire.Candidate) (string, error) {
	if spec.Schema == "" {
		return "", nil
	}
	written, schemaErr := a.ledger.Store(spec.ID).Get(spec.Schema)
	said, err := a.ledger.Store(spec.ID).LoadText(candidate.Answer)
	err = cmp.Or(schemaErr, err)
	if err != nil {
		return "", err
	}
	schema, err := answer.Compile([]byte(written))
	if err != nil {
		return "", fault(wire.FaultRequest, err.Error())
	}
	if err := schema.Check(said); err != nil {
		return "The answer does not fit the JSON schema: " + text.Clip(err.Error(), shownOutputChars), nil
	}
	return "", nil
}

// verify runs the person's own command, so it asks nobody. It runs what the agent wrote, so it is confined as the agent is.
func (a *activities) verify(ctx context.Context, entry store.Entry, command keeper.Command) (string, error) {
	id, stored := entry.Agent.ID, a.ledger.Store(entry.Agent.ID)
	release, err := a.takeShare(ctx, id, a.openFiles.tools)
	if err != nil {
		return "", err
	}
	defer release()
	s, scopeErr := a.workScope(ctx, id, "", entry.Agent.Worktree.Dir())
	line, lineErr := stored.Get(entry.Agent.Verify)
	variables, err := a.itemVariables(entry)
	err = cmp.Or(scopeErr, lineErr, err)
	if err != nil {
		return "", err
	}
	setting := s.setting(wire.TypeCoder, entry.Agent.Worktree.Dir())
	spec := setting.Command(a.ledger.Home, permission.RunCommand{Line: line, Dir: setting.Session.Dir})
	spec.Env, spec.Timeout, spec.OutputCap = append(spec.Env, variables...), s.caller.Config.Tasks.Timeout.Duration, int64(s.caller.Config.Tasks.OutputBytes)
	exit, err := a.on.Commands.Run(ctx, command, spec)
	if err != nil || exit.Cause == keeper.Exited && exit.Code == 0 {
		return "", err
	}
	output, err := command.Output(keeper.Stdout)
	how := fmt.Sprint("exit code ", exit.Code)
	if exit.Cause != keeper.Exited {
		how = cmp.Or(exit.Reason, "it was interrupted")
	}
	said := text.ClipMiddle(s.caller.Redact(output.String()), shownOutputChars)
	return strings.TrimSpace(fmt.Sprintf("The check `%s` failed (%s).\n%s", text.Clip(s.caller.Redact(line), 300), how, said)), err
}

var notInAName = regexp.MustCompile(`[^A-Z0-9]+`)

// itemVariables gives a command its item, and each cell of its row, where no shell reads them as code.
// SKEP_CUT names those that were too long to be passed whole.
func (a *activities) itemVariables(entry store.Entry) ([]string, error) {
	const longest = 30_000 // characters, so that the kernel takes it
	id := entry.Agent.ID
	item, itemErr := a.ledger.Store(id).LoadText(entry.Item)
	plan, _, err := a.ledger.Store(id).Plan(wire.Parent(id)).Read()
	var cut []string
	variable := func(name, value string) string {
		kept := strings.ReplaceAll(text.Head(value, longest), "\x00", "")
		if kept != value {
			cut = append(cut, name)
		}
		return name + "=" + kept
	}
	variables := []string{variable("SKEP_ITEM", item), variable("SKEP_INDEX", strconv.Itoa(entry.Agent.Index))}
	for i, column := range plan.Columns {
		variables = append(variables, variable("SKEP_ITEM_"+notInAName.ReplaceAllString(strings.ToUpper(column), "_"), entry.Row[i]))
	}
	return append(variables, "SKEP_CUT="+strings.Join(cut, " ")), cmp.Or(itemErr, err)
}
