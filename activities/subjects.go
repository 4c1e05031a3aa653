package activities

import (
	"context"
	"strings"

	"go.temporal.io/sdk/activity"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/session/hooks"
	"github.com/skep/skep/internal/session/subagent"
	"github.com/skep/skep/internal/session/undo"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/internal/task/commands"
	"github.com/skep/skep/internal/tools"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a adapter) registerConversation() {
	register(a, wire.BeginRun, beginRun)
	register(a, wire.Admit, admit)
	register(a, wire.CallModel, func(ctx context.Context, run runs.Run, in wire.ModelRequest) (wire.ModelReply, error) {
		reply, err := a.Steps.Take(ctx, run, in)
		if err == nil {
			a.Gate.Enter(ctx, run)
		}
		return reply, err
	})
	register(a, wire.RunTool, a.Tools.Run)
	register(a, wire.ConcludeTool, a.Tools.Conclude)
	register(a, wire.Recheck, a.Tools.Recheck)
	register(a, wire.RunHooks, func(ctx context.Context, run runs.Run, in wire.HookRequest) (wire.HookResult, error) {
		return hooks.RunEvent(ctx, run, a.Tools.Commands, in)
	})
	registerEffect(a, wire.StopHooks, func(ctx context.Context, run runs.Run, in wire.HookRequest) error {
		return hooks.StopEvent(ctx, run, a.Tools.Commands, in)
	})
	register(a, wire.EndTurn, endTurn)
	register(a, wire.Undo, undo.CarryOut)
	registerEffect(a, wire.TimeTurn, session.AwaitTimeout)
	register(a, wire.JudgeGoal, func(ctx context.Context, run runs.Run, in wire.GoalTurn) (wire.GoalVerdict, error) {
		return session.JudgeGoal(run, in, func() (wire.CheckResult, error) {
			return subagent.CheckAnswer(ctx, run, a.Tools.Commands, in.Candidate)
		})
	})
	register(a, wire.ListEnded, func(ctx context.Context, run runs.Run, ids []skeptype.ID) ([]skeptype.ID, error) {
		return run.Closed(ctx, ids)
	})
	registerEffect(a, wire.NoteRest, func(_ context.Context, run runs.Run, _ wire.None) error {
		return session.NoteRest(run)
	})
	register(a, wire.AwaitChild, func(ctx context.Context, run runs.Run, child wire.Child) (wire.Outcome, error) {
		return run.AwaitOutcome(ctx, child.ID)
	})
}

func beginRun(ctx context.Context, run runs.Run, start wire.RunStart) (wire.ResumePoint, error) {
	switch run.Kind {
	case wire.KindSession:
		return session.BeginRun(ctx, run, start)
	case wire.KindAgent:
		defer syncFailure(ctx, run)
		return subagent.BeginRun(ctx, run, start)
	case wire.KindSwarm:
		return wire.ResumePoint{}, run.Begin(start, skeptype.EventSwarmStarted)
	case wire.KindPipeline:
		return wire.ResumePoint{}, run.Begin(start, skeptype.EventPipelineStarted)
	}
	return wire.ResumePoint{}, task.BeginRun(run, start)
}

// admit gives the lead of a swarm's or a pipeline's own session the results, with the prompt.
func admit(ctx context.Context, run runs.Run, delivery wire.Delivery) (wire.Message, error) {
	message, err := session.Admit(ctx, run, delivery)
	if err != nil || delivery.Prompt == (wire.Text{}) || delivery.IsCommand || run.ID == wire.Root(run.ID) {
		return message, err
	}
	briefing, err := tools.Briefing(ctx, run, delivery.ID)
	message.Note = strings.TrimSpace(message.Note + "\n" + briefing)
	return message, err
}

func endTurn(ctx context.Context, run runs.Run, end wire.TurnEnd) (wire.Hash, error) {
	activity.GetLogger(ctx).Info("turn ended",
		"session", wire.Root(run.ID), "status", end.Outcome.Status, "error", end.Outcome.Error)
	if err := session.WithdrawAll(run, end); err != nil {
		return "", err
	}
	if run.Kind == wire.KindSession {
		return session.EndTurn(ctx, run, end)
	}
	defer syncFailure(ctx, run)
	return subagent.EndTurn(run, end, tools.Summary)
}

func syncFailure(ctx context.Context, run runs.Run) {
	run.LogIfFailed(ctx, "listing a failure", subagent.SyncLaunch(ctx, run))
}

func (a adapter) registerAgent() {
	registerEffect(a, wire.OpenWorktree, subagent.OpenWorktree)
	registerEffect(a, wire.SetUpWorktree, func(ctx context.Context, run runs.Run, in wire.Worktree) error {
		return subagent.SetUpWorktree(ctx, run, a.Tools.Commands, in)
	})
	register(a, wire.CloseWorktree, subagent.CloseWorktree)
	register(a, wire.CheckAnswer, func(ctx context.Context, run runs.Run, in wire.Candidate) (wire.CheckResult, error) {
		return subagent.CheckAnswer(ctx, run, a.Tools.Commands, in)
	})
	registerEffect(a, wire.StopCheck, func(ctx context.Context, run runs.Run, in wire.Candidate) error {
		return subagent.StopCheck(ctx, run, a.Tools.Commands, in)
	})
}

func (a adapter) registerSwarm() {
	register(a, wire.NextAgents, func(ctx context.Context, run runs.Run, in wire.PageRequest) ([]wire.PageEntry, error) {
		admitted := a.Gate.Admit(ctx, run, in.Running)
		if admitted == 0 {
			return nil, nil
		}
		swarm.KeepLedger(ctx, run.Client, run.ID)
		page, err := swarm.NextAgents(run.Home, run.ID, in)
		page = page[:min(len(page), admitted)]
		a.Gate.Expect(run.ID, page)
		return page, err
	})
	register(a, wire.SurveySwarm, swarm.Survey)
	registerEffect(a, wire.WriteResults, func(ctx context.Context, run runs.Run, _ wire.None) error {
		return swarm.KeepExporting(ctx, run.Client, run.ID)
	})
	registerEffect(a, wire.UpdateResults, func(ctx context.Context, run runs.Run, agent skeptype.ID) error {
		return swarm.ExportAfterResume(ctx, run.Client, agent)
	})
	registerEffect(a, wire.RecordStop, func(_ context.Context, run runs.Run, _ wire.None) error {
		return run.AcknowledgeStop()
	})
	register(a, wire.EndSwarm, swarm.End)
}

func (a adapter) registerPipeline() {
	register(a, wire.OpenStages, func(ctx context.Context, run runs.Run, _ wire.None) (wire.Stages, error) {
		return pipeline.OpenStages(ctx, run)
	})
	registerEffect(a, wire.ListItems, func(ctx context.Context, run runs.Run, _ wire.None) error {
		return pipeline.ListItems(ctx, run, a.Tools.Commands)
	})
	register(a, wire.FeedStages, pipeline.Feed)
	registerEffect(a, wire.EndPipeline, func(_ context.Context, run runs.Run, outcome wire.Outcome) error {
		return pipeline.End(run, outcome)
	})
}

func (a adapter) registerTask() {
	register(a, wire.RunTask, func(ctx context.Context, run runs.Run, _ wire.None) (wire.Outcome, error) {
		return task.Run(ctx, run, a.Tools.Commands)
	})
	register(a, wire.StopTask, func(ctx context.Context, run runs.Run, _ wire.None) (wire.Outcome, error) {
		return task.WindDown(ctx, run, a.Tools.Commands)
	})
	register(a, wire.WordNotice, func(ctx context.Context, run runs.Run, id skeptype.ID) (wire.Message, error) {
		return task.Notice(ctx, run.Client, a.Tools.Commands, id)
	})
	registerEffect(a, wire.NoteWait, func(_ context.Context, run runs.Run, ids []skeptype.ID) error {
		task.ShowWait(run, ids)
		return nil
	})
	registerEffect(a, wire.WriteOff, func(_ context.Context, run runs.Run, lost wire.RemoteCommand) error {
		return commands.MarkLost(keeper.Command{Home: run.Home, Owner: lost.Owner, Key: lost.Key})
	})
}

func (a adapter) registerCron() {
	crons := cron.Crons{Client: a.Runs}
	register(a, wire.BeginFire, func(ctx context.Context, run runs.Run, in wire.Occurrence) (wire.Fire, error) {
		return crons.BeginFire(ctx, in, run.ID, run.RunID)
	})
	registerEffect(a, wire.TimeFire, func(ctx context.Context, _ runs.Run, fire wire.Fire) error {
		return crons.AwaitTimeout(ctx, fire)
	})
	registerEffect(a, wire.PruneFires, func(ctx context.Context, _ runs.Run, fire wire.Fire) error {
		return crons.Prune(ctx, fire)
	})
	register(a, wire.EndFire, func(ctx context.Context, _ runs.Run, end wire.FireEnd) (wire.Outcome, error) {
		return crons.EndFire(ctx, end)
	})
}

func (a adapter) registerNotification() {
	register(a, wire.Announce, func(ctx context.Context, run runs.Run, child wire.Child) (wire.Message, error) {
		if err := notifyOfEnd(ctx, run, child); err != nil {
			return wire.Message{}, err
		}
		return tools.ResumedNotice(ctx, run, child)
	})
	registerEffect(a, wire.Deliver, func(ctx context.Context, run runs.Run, _ wire.None) error {
		return session.SendNotification(ctx, run.Home, run.ID)
	})
	registerEffect(a, wire.EndDelivery, func(_ context.Context, run runs.Run, outcome wire.Outcome) error {
		return session.EndNotification(run.Home, run.ID, outcome)
	})
}

func notifyOfEnd(ctx context.Context, run runs.Run, child wire.Child) error {
	switch child.Kind {
	case wire.KindSwarm:
		return swarm.NotifyOfEnd(ctx, run.Client, child.ID)
	case wire.KindPipeline:
		return pipeline.NotifyOfEnd(ctx, run.Client, child.ID)
	}
	return subagent.NotifyOfEnd(ctx, run.Client, child.ID)
}
