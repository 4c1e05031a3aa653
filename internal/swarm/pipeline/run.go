package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/notify"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline/definition"
	"github.com/skep/skep/internal/swarm/plan"
	"github.com/skep/skep/internal/sys/input"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// OpenStages says which swarms a pipeline is to have. It first retires those of the stages that it no longer has.
func OpenStages(ctx context.Context, run runs.Run) (stages wire.Stages, err error) {
	p, err := planFile(run.Home, run.ID).Require()
	if err != nil {
		return stages, err
	}
	for _, former := range p.Former {
		if err := retire(ctx, run, former); err != nil {
			return stages, err
		}
	}
	hash, err := p.itemsHash(run.Home)
	stages = wire.Stages{Version: p.Version, ListsItems: hash == ""}
	for i, id := range p.swarms() {
		stored, planErr := plan.File(run.Home, id).Require()
		isOpen, openErr := run.IsOpen(ctx, id)
		err = cmp.Or(err, planErr, openErr)
		in := stored.Input
		in.Size, in.Seen = 0, stored.Count() // It starts only what is due, and nothing before its first feed.
		in.Feed = &wire.Feed{Stage: i + 1, Version: p.Version, Open: true}
		stages.Swarms = append(stages.Swarms, wire.StageSwarm{Input: in, IsOpen: isOpen})
	}
	return stages, err
}

// retire supersedes all of a swarm's agents, and stops it.
func retire(ctx context.Context, run runs.Run, id skeptype.ID) error {
	if _, err := run.StopOpen(ctx, id); err != nil {
		return err
	}
	former := swarm.Fed{Runs: run.Client, ID: id}
	if _, err := former.Refresh(ctx, false); err != nil {
		return err
	}
	_, err := former.Fill(ctx, swarm.Planner{}, swarm.Wanted{})
	run.LogIfFailed(ctx, "listing the failures", subagent.SyncFailures(ctx, run.Client, id, nil))
	return err
}

// ListItems runs the command that lists a pipeline's items, once, and stores them. After a failure, a resume runs it again.
func ListItems(ctx context.Context, run runs.Run, runner commands.Runner) error {
	p, err := planFile(run.Home, run.ID).Require()
	if hash, hashErr := p.itemsHash(run.Home); hash != "" || cmp.Or(err, hashErr) != nil {
		return cmp.Or(err, hashErr)
	}
	scope, err := session.ScopeForWork(ctx, run, "", "")
	if err != nil {
		return err
	}
	printed, err := runListing(ctx, run, runner, scope, p)
	if err != nil {
		return err
	}
	content, err := input.Stream("what the command for the items printed", strings.NewReader(printed)).Items()
	if err != nil {
		return runs.Fault(wire.FaultRequest, err.Error())
	}
	list, err := definition.Pipeline{Stages: []definition.Stage{p.Stages[0].Stage}}.ParseItems("", content)
	if err != nil {
		return runs.Fault(wire.FaultRequest, "of what the command for the items printed, "+err.Error())
	}
	hash, err := store.Of(run.Home, run.ID).Put(scope.Caller.Redact(text.JSON(list, "")))
	if err != nil {
		return err
	}
	return listedFile(run.Home, run.ID).Write(listed{For: p.ListedFor, Items: hash})
}

func runListing(ctx context.Context, run runs.Run, runner commands.Runner, scope session.Scope, p Plan) (string, error) {
	record, _, err := runs.RecordFile(run.Home, run.ID).Read()
	if err != nil {
		return "", err
	}
	key := wire.HashOf(string(run.ID), "items", strconv.Itoa(p.ListedFor), strconv.Itoa(record.Launches))
	command := keeper.Command{Home: run.Home, Owner: run.ID, Key: wire.EffectKey(key)}
	spec := subagent.SwarmCommand(scope, p.Command, "")
	spec.SeparateStderr, spec.OutputCap = true, input.MaxItemsBytes
	exit, err := runner.Run(ctx, command, spec)
	if err != nil {
		return "", err
	}
	problem, problemErr := subagent.Problem(scope, "The command for the items", spec, command, exit)
	output, err := command.Output(keeper.Stdout)
	switch err = cmp.Or(problemErr, err); {
	case err != nil:
		return "", err
	case problem != "":
		return "", runs.Fault(wire.FaultRequest, problem)
	case output.Dropped() > 0:
		return "", runs.Fault(wire.FaultRequest,
			fmt.Sprintf("the command for the items printed over %d MB: list fewer", input.MaxItemsBytes>>20))
	}
	return string(output.Head) + string(output.Tail), nil
}

// End records how a pipeline has ended.
func End(run runs.Run, outcome wire.Outcome) error {
	defer run.Publish(skeptype.Event{Type: skeptype.EventPipelineEnded, Status: outcome.Status, Text: outcome.Error})
	return run.RecordOutcome(outcome, runs.Work{}, nil)
}

// NotifyOfEnd tells the session's channels how a pipeline that a person started has ended.
func NotifyOfEnd(ctx context.Context, r runs.Client, id skeptype.ID) error {
	return session.NotifyOfLaunch(ctx, r, id, func() (notify.Message, error) {
		report, err := Status(ctx, r, id)
		output := strings.TrimSpace(Counts(report) + "\n\n" + report.Output)
		return notify.Message{Type: notify.PipelineEnded, Status: report.Status, Error: report.Error, Output: output}, err
	})
}

// Counts says how the agents of each stage have ended, on a line each.
func Counts(report skeptype.Pipeline) string {
	var lines []string
	for _, stage := range report.Stages {
		count := stage.Summary
		lines = append(lines, fmt.Sprintf("%s: %d completed, %d failed, %d aborted.", stage.Name, count.Completed,
			count.Failed, count.Aborted))
	}
	return strings.Join(lines, "\n")
}
