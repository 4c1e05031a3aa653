package session

import (
	"cmp"
	"context"
	"strings"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Status reports on the session that id belongs to. What cannot be read of it is left out, and named as its damage.
func Status(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Session, error) {
	report, err := Brief(ctx, r, id)
	if err != nil {
		return report, err
	}
	children, err := ChildrenOf(r.Home, id)
	if err != nil {
		return report, err
	}
	children.AddTo(&report)
	report.Warnings = Warnings(r.Home, id)
	report.Notifications, err = Notifications(r.Home, id)
	return report, err
}

// Brief is Status without the lists, so that it costs the same however much the session has done.
func Brief(ctx context.Context, r runs.Client, id skeptype.ID) (skeptype.Session, error) {
	id, err := IDOf(r.Home, id)
	if err != nil {
		return skeptype.Session{}, err
	}
	record, recordErr := RecordFile(r.Home, id).Require()
	policy, _, policyErr := PolicyFile(r.Home, id).Read()
	run, _, runErr := runs.RecordFile(r.Home, id).Read()
	// Settings that no longer resolve should not hide a session.
	caller, _ := LoadCaller(r.Home, id)
	endpoint, _ := caller.Endpoint(policy.Model)
	spent := Spent(r.Home, id)
	report := skeptype.Session{
		SessionID: id, Status: skeptype.Idle, Title: record.Title, Cwd: record.Dir, CronID: record.Cron, ForkOf: record.ForkOf,
		Model: cmp.Or(endpoint.Name(), policy.Model), ContextWindow: Catalogue(r.Home).Complete(endpoint).Window,
		Effort: policy.Effort, Tier: policy.Tier, Budget: policy.Budget.SessionMoney,
		Permission: policy.Mode, Allow: policy.Allow, BeforePlan: policy.BeforePlan, SwarmMode: skeptype.SwarmOff,
		Usage: wire.ReportUsage(spent.Usage), CutOffTokens: spent.CutOff, BudgetTokens: policy.Budget.Session,
		CreatedAt: record.Created, UpdatedAt: cmp.Or(run.Started, record.Created),
	}
	_, report.Host, _ = strings.Cut(record.Queue, "@")
	if damage := cmp.Or(CheckNotRemoved(r.Home, id), recordErr, policyErr, runErr); damage != nil {
		report.Damage = damage.Error()
	}
	open, err := r.IsOpen(ctx, id)
	open = open && !run.Resting
	report.Goal = reportGoal(r.Home, id, open)
	if open || policy.Swarm == skeptype.SwarmManual {
		report.SwarmMode = policy.Swarm
	}
	if open {
		report.Status, report.Wait = skeptype.Running, currentWait(r.Home, id)
	}
	if report.Wait.Text != "" {
		report.Status = skeptype.Waiting
		report.WaitingFor = report.Wait.String()
	}
	return report, err
}

// currentWait is the session's own wait, or else that of its agents for their approvals.
func currentWait(h home.Home, id skeptype.ID) skeptype.Wait {
	progress, _ := runs.ProgressFile(h, id).Read()
	if waiting, _ := StoredApprovals(h, id); len(waiting) > 0 && !progress.IsHeldUp() {
		what := text.Plural(len(waiting), "approval") + ` ("skep approvals")`
		return skeptype.Wait{Cause: skeptype.WaitApproval, Text: what, Since: waiting[0].CreatedAt}
	}
	return progress.Wait()
}

// AddLastTurn gives the report of an idle session that has a lead the result of its latest turn.
func AddLastTurn(ctx context.Context, r runs.Client, report *skeptype.Session) error {
	if report.Damage != "" || report.Status != skeptype.Idle || report.SessionID != wire.Root(report.SessionID) {
		return nil
	}
	turn, err := lastTurn(ctx, r, report.SessionID)
	report.LastTurn = &turn
	if disk.IsDamage(err) {
		report.Damage = err.Error()
	}
	return disk.IgnoreDamage(err)
}
