// This program uses every exported name and field of client and worker, as format 1 released them.
// It must always compile, and it is never edited: a later release adds a program of its own.
package main

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/skep/skep/client"
	"github.com/skep/skep/worker"
)

func main() {}

// is compiles only if a value has the type.
func is[T any](T) {}

func _() {
	is[client.OnError](client.AbortAll)
	_ = map[bool]int{false: 0, client.AbortAll == "abort_all": 1}
	is[client.Status](client.Aborted)
	_ = map[bool]int{false: 0, client.Aborted == "aborted": 1}
	is[client.Status](client.Aggregating)
	_ = map[bool]int{false: 0, client.Aggregating == "aggregating": 1}
	is[client.Status](client.Completed)
	_ = map[bool]int{false: 0, client.Completed == "completed": 1}
	is[client.OnError](client.Continue)
	_ = map[bool]int{false: 0, client.Continue == "continue": 1}
	is[error](client.ErrInvalid)
	is[error](client.ErrNoModel)
	is[client.Status](client.Failed)
	_ = map[bool]int{false: 0, client.Failed == "failed": 1}
	is[client.Status](client.Idle)
	_ = map[bool]int{false: 0, client.Idle == "idle": 1}
	is[client.Status](client.Initializing)
	_ = map[bool]int{false: 0, client.Initializing == "initializing": 1}
	is[client.Mode](client.ModeAuto)
	_ = map[bool]int{false: 0, client.ModeAuto == "auto": 1}
	is[client.Mode](client.ModeManual)
	_ = map[bool]int{false: 0, client.ModeManual == "manual": 1}
	is[client.Mode](client.ModePlan)
	_ = map[bool]int{false: 0, client.ModePlan == "plan": 1}
	is[client.Mode](client.ModeYolo)
	_ = map[bool]int{false: 0, client.ModeYolo == "yolo": 1}
	is[func(client.Options) (*client.Client, error)](client.New)
	is[func() client.ID](client.NewID)
	is[func(client.CronRequest, int) ([]time.Time, error)](client.NextTimes)
	is[client.Status](client.PartialFailure)
	_ = map[bool]int{false: 0, client.PartialFailure == "partial_failure": 1}
	is[client.Status](client.Pending)
	_ = map[bool]int{false: 0, client.Pending == "pending": 1}
	is[client.Status](client.Queued)
	_ = map[bool]int{false: 0, client.Queued == "queued": 1}
	is[client.Status](client.Running)
	_ = map[bool]int{false: 0, client.Running == "running": 1}
	is[client.Status](client.Stopped)
	_ = map[bool]int{false: 0, client.Stopped == "stopped": 1}
	is[client.SwarmMode](client.SwarmManual)
	_ = map[bool]int{false: 0, client.SwarmManual == "manual": 1}
	is[client.SwarmMode](client.SwarmOff)
	_ = map[bool]int{false: 0, client.SwarmOff == "off": 1}
	is[client.SwarmMode](client.SwarmTask)
	_ = map[bool]int{false: 0, client.SwarmTask == "task": 1}
	is[client.Status](client.TimedOut)
	_ = map[bool]int{false: 0, client.TimedOut == "timeout": 1}
	is[client.Status](client.Waiting)
	_ = map[bool]int{false: 0, client.Waiting == "waiting": 1}
}

func _(v *client.Agent) {
	is[client.ID](v.AgentID)
	v.Type = ""
	is[string](v.Description)
	is[client.Status](v.Status)
	is[string](v.Action)
	is[time.Time](v.ActiveAt)
	v.WaitCause = ""
	is[string](v.WaitingFor)
	is[string](v.Output)
	is[string](v.Error)
	is[string](v.ToolCalls[0].Name)
	is[string](v.ToolCalls[0].Summary)
	is[[]string](v.FilesChanged)
	is[int](v.TokensUsed)
	is[int](v.Usage.InputTokens)
	is[int](v.Usage.CachedTokens)
	is[int](v.Usage.OutputTokens)
	is[float64](v.Usage.Cost)
	_ = v.Usage.Plus
	is[json.RawMessage](v.Data)
	is[string](v.Branch)
	is[string](v.Diffstat)
	is[int64](v.DurationMS)
	is[int](v.RefusedCalls)
	is[string](v.ParentToolCallID)
	is[string](v.ResumeHint)
}

func _(v *client.Approval) {
	is[client.ApprovalID](v.ApprovalID)
	is[client.ID](v.SessionID)
	is[client.ID](v.AgentID)
	v.Kind = ""
	is[string](v.Tool)
	is[json.RawMessage](v.Arguments)
	is[string](v.Cwd)
	is[string](v.Reason)
	is[string](v.Detail)
	is[[]string](v.Options)
	is[string](v.Always)
	is[time.Time](v.CreatedAt)
	is[time.Time](v.LapsesAt)
}

func _(v *client.ApprovalID) {
	*v = ""
}

func _(v *client.Client) {
	is[func(context.Context, client.ID) ([]client.Approval, error)](v.Approvals)
	is[func(context.Context, client.ApprovalID, client.Consent) error](v.Approve)
	is[func(client.ID, func(client.Event)) func()](v.Attach)
	is[func(context.Context) ([]client.ID, error)](v.CleanTasks)
	is[func()](v.Close)
	is[func(context.Context, client.ID) error](v.Compact)
	is[func(context.Context, client.ID, client.Settings) error](v.Configure)
	is[func(context.Context, client.ID, client.Conversation) (client.Conversation, error)](v.Conversation)
	is[func(context.Context, client.CronRequest) (client.Cron, error)](v.CreateCron)
	is[func(context.Context, client.CronID) (client.CronHistory, error)](v.CronHistory)
	is[func(context.Context) ([]client.Cron, error)](v.Crons)
	is[func(context.Context, client.CronID) error](v.DeleteCron)
	is[func(context.Context, client.ApprovalID, string) error](v.Deny)
	is[func(context.Context, client.CronRequest) (client.Cron, error)](v.EditCron)
	is[func() int](v.EnginePID)
	is[func(context.Context, client.ID, io.Writer, io.Writer) (client.Task, error)](v.FollowTask)
	is[func(context.Context, client.ID) error](v.Interrupt)
	is[func(context.Context) ([]client.Session, error)](v.List)
	is[func(context.Context, client.ID) ([]client.Message, error)](v.Log)
	is[func(context.Context, client.ID) (client.Merge, error)](v.Merge)
	is[func(context.Context, client.ID) ([]client.Notification, error)](v.Notifications)
	is[func(context.Context, client.CronID, bool) (client.Cron, error)](v.PauseCron)
	is[func(context.Context, string) (bool, error)](v.PoolServed)
	is[func(client.ID, client.Settings) (client.Session, error)](v.Preview)
	is[func(context.Context, client.PruneOptions) ([]client.ID, []client.ID, error)](v.Prune)
	is[func(context.Context, client.ID) error](v.Remove)
	is[func(context.Context, client.ResumeRequest) (client.Receipt, error)](v.Resume)
	is[func(context.Context, client.Prompt) (client.Receipt, error)](v.Send)
	is[func(context.Context, client.ID) (client.Session, error)](v.Session)
	is[func(context.Context, client.ID, client.Mode) error](v.SetPermission)
	is[func(context.Context, client.SwarmRequest) (client.Receipt, error)](v.StartSwarm)
	is[func(context.Context, client.ID) (client.Report, error)](v.Status)
	is[func(context.Context, client.ID) error](v.Stop)
	is[func(context.Context, client.ID, bool) (client.Task, error)](v.StopTask)
	is[func(context.Context, client.ID) (client.TaskOutput, error)](v.TaskOutput)
	is[func(context.Context, client.ID) ([]client.Task, error)](v.Tasks)
	is[func(context.Context, client.CronID) error](v.TriggerCron)
	is[func(context.Context, client.ID) (string, error)](v.UI)
	is[func(context.Context, client.Receipt) (client.Report, error)](v.Wait)
	is[func(client.ID, func(client.Event)) func()](v.Watch)
}

func _(v *client.Consent) {
	is[bool](v.Always)
	is[string](v.Answer)
	is[client.Mode](v.Permission)
	_ = *v == client.Consent{}
}

func _(v *client.Conversation) {
	is[[]client.Message](v.Messages)
	is[[]string](v.Unread)
	is[bool](v.InTurn)
	is[int](v.Context)
}

func _(v *client.Cron) {
	is[client.CronID](v.ID)
	is[string](v.Prompt)
	v.ScheduleType = ""
	is[*time.Time](v.ScheduledAt)
	is[string](v.RRule)
	is[*time.Time](v.ValidFrom)
	is[*time.Time](v.ValidUntil)
	is[string](v.Timezone)
	v.Notify[0] = ""
	v.Status = ""
	is[[]time.Time](v.Next)
	v.Missed = ""
	is[int64](v.TimeoutMS)
	is[string](v.Cwd)
	is[string](v.Model)
	is[client.Mode](v.Permission)
	is[time.Time](v.CreatedAt)
	is[client.ID](v.CreatedBy)
	is[[]string](v.Warnings)
}

func _(v *client.CronHistory) {
	is[client.Cron](v.Cron)
	_ = v.ID
	_ = v.Prompt
	_ = v.ScheduleType
	_ = v.ScheduledAt
	_ = v.RRule
	_ = v.ValidFrom
	_ = v.ValidUntil
	_ = v.Timezone
	_ = v.Notify
	_ = v.Status
	_ = v.Next
	_ = v.Missed
	_ = v.TimeoutMS
	_ = v.Cwd
	_ = v.Model
	_ = v.Permission
	_ = v.CreatedAt
	_ = v.CreatedBy
	_ = v.Warnings
	is[int64](v.Skipped)
	is[client.ID](v.Runs[0].SessionID)
	is[time.Time](v.Runs[0].ScheduledAt)
	is[time.Time](v.Runs[0].StartedAt)
	is[client.Status](v.Runs[0].Status)
	is[string](v.Runs[0].Output)
	is[string](v.Runs[0].Error)
	is[[]client.Notification](v.Runs[0].Notifications)
}

func _(v *client.CronID) {
	*v = ""
}

func _(v *client.CronRequest) {
	is[client.Settings](v.Settings)
	_ = v.Dir
	_ = v.Model
	_ = v.Permission
	_ = v.SwarmMode
	_ = v.Allow
	_ = v.Unattended
	_ = v.BudgetTokens
	_ = v.AgentBudgetTokens
	_ = v.MaxWait
	_ = v.Notify
	_ = v.Env
	is[client.CronID](v.ID)
	is[string](v.Prompt)
	is[string](v.RRule)
	is[string](v.At)
	is[string](v.From)
	is[string](v.Until)
	is[string](v.Timezone)
	is[bool](v.Paused)
	is[string](v.Missed)
	is[time.Duration](v.Timeout)
}

func _(v *client.Event) {
	v.Type = ""
	is[time.Time](v.Time)
	is[client.ID](v.ID)
	is[string](v.Text)
	is[string](v.Tool)
	is[int](v.Call)
	is[client.Status](v.Status)
	is[int](v.Progress.Total)
	is[int](v.Progress.Running)
	is[int](v.Progress.Summary.Completed)
	is[int](v.Progress.Summary.Failed)
	is[int](v.Progress.Summary.Aborted)
	_ = *v == client.Event{}
}

func _(v *client.ID) {
	*v = ""
}

func _(v *client.Merge) {
	is[client.ID](v.Merged[0].AgentID)
	is[string](v.Merged[0].Item)
	is[string](v.Merged[0].Branch)
	is[string](v.Merged[0].Reason)
	is[client.ID](v.Left[0].AgentID)
	is[string](v.Left[0].Item)
	is[string](v.Left[0].Branch)
	is[string](v.Left[0].Reason)
}

func _(v *client.Message) {
	is[client.ID](v.ID)
	v.Role = ""
	is[string](v.Content)
	is[string](v.Reasoning)
	is[string](v.ToolCalls[0].ID)
	is[string](v.ToolCalls[0].Name)
	is[string](v.ToolCalls[0].Summary)
	is[string](v.ToolCalls[0].Arguments)
	is[string](v.Tool)
	is[string](v.CallID)
	is[time.Time](v.Time)
}

func _(v *client.MessageID) {
	*v = ""
}

func _(v *client.Mode) {
	*v = ""
}

func _(v *client.Notification) {
	v.Channel = ""
	is[time.Time](v.Time)
	is[client.Status](v.Status)
	is[string](v.Error)
	_ = *v == client.Notification{}
}

func _(v *client.OnError) {
	*v = ""
}

func _(v *client.Options) {
	is[string](v.Home)
	is[string](v.Binary)
	_ = *v == client.Options{}
}

func _(v *client.Prompt) {
	is[client.Settings](v.Settings)
	_ = v.Dir
	_ = v.Model
	_ = v.Permission
	_ = v.SwarmMode
	_ = v.Allow
	_ = v.Unattended
	_ = v.BudgetTokens
	_ = v.AgentBudgetTokens
	_ = v.MaxWait
	_ = v.Notify
	_ = v.Env
	is[client.ID](v.Session)
	is[string](v.Text)
	is[bool](v.Swarm)
	is[client.MessageID](v.MessageID)
}

func _(v *client.PruneOptions) {
	is[time.Duration](v.OlderThan)
	is[bool](v.Resumable)
	_ = *v == client.PruneOptions{}
}

func _(v *client.Receipt) {
	is[client.ID](v.ID)
	is[client.MessageID](v.Message)
	_ = *v == client.Receipt{}
}

func _(v *client.Report) {
	is[*client.Turn](v.Turn)
	is[*client.Session](v.Session)
	is[*client.Swarm](v.Swarm)
	is[*client.Agent](v.Agent)
	is[*client.Task](v.Task)
	_ = *v == client.Report{}
}

func _(v *client.ResumeRequest) {
	is[client.Settings](v.Settings)
	_ = v.Dir
	_ = v.Model
	_ = v.Permission
	_ = v.SwarmMode
	_ = v.Allow
	_ = v.Unattended
	_ = v.BudgetTokens
	_ = v.AgentBudgetTokens
	_ = v.MaxWait
	_ = v.Notify
	_ = v.Env
	is[client.ID](v.ID)
	is[string](v.Instruction)
	is[time.Duration](v.Timeout)
}

func _(v *client.Session) {
	is[client.ID](v.SessionID)
	is[client.Status](v.Status)
	is[string](v.WaitingFor)
	is[string](v.Title)
	is[string](v.Host)
	is[string](v.Cwd)
	is[string](v.Model)
	is[int](v.ContextWindow)
	is[client.Mode](v.Permission)
	is[client.Mode](v.BeforePlan)
	v.Allow[0] = ""
	is[func() bool](v.Allow[0].Confined)
	is[client.SwarmMode](v.SwarmMode)
	is[int](v.Usage.InputTokens)
	is[int](v.Usage.CachedTokens)
	is[int](v.Usage.OutputTokens)
	is[float64](v.Usage.Cost)
	_ = v.Usage.Plus
	is[int](v.BudgetTokens)
	is[time.Time](v.CreatedAt)
	is[time.Time](v.UpdatedAt)
	is[[]client.ID](v.Swarms)
	is[[]client.ID](v.Agents)
	is[client.CronID](v.CronID)
	is[[]client.Notification](v.Notifications)
	is[*client.Turn](v.LastTurn)
}

func _(v *client.Settings) {
	is[string](v.Dir)
	is[string](v.Model)
	is[client.Mode](v.Permission)
	is[client.SwarmMode](v.SwarmMode)
	is[[]string](v.Allow)
	is[bool](v.Unattended)
	is[int](v.BudgetTokens)
	is[int](v.AgentBudgetTokens)
	is[time.Duration](v.MaxWait)
	is[[]string](v.Notify)
	is[[]string](v.Env)
}

func _(v *client.Status) {
	*v = ""
}

func _(v *client.Swarm) {
	is[client.ID](v.SwarmID)
	is[client.ID](v.SessionID)
	is[string](v.Description)
	is[client.Status](v.Status)
	is[string](v.Error)
	is[string](v.WaitingFor)
	is[[]string](v.Warnings)
	is[int](v.Remaining)
	is[int](v.Usage.InputTokens)
	is[int](v.Usage.CachedTokens)
	is[int](v.Usage.OutputTokens)
	is[float64](v.Usage.Cost)
	_ = v.Usage.Plus
	is[int](v.Summary.Completed)
	is[int](v.Summary.Failed)
	is[int](v.Summary.Aborted)
	is[string](v.ResumeHint)
	is[int](v.TokensUsed)
	is[int64](v.DurationMS)
	is[[]client.SwarmAgent](v.Agents)
}

func _(v *client.SwarmAgent) {
	is[int](v.Index)
	is[string](v.Item)
	is[map[string]string](v.Fields)
	is[client.Agent](v.Agent)
	_ = v.AgentID
	_ = v.Type
	_ = v.Description
	_ = v.Status
	_ = v.Action
	_ = v.ActiveAt
	_ = v.WaitCause
	_ = v.WaitingFor
	_ = v.Output
	_ = v.Error
	_ = v.ToolCalls
	_ = v.FilesChanged
	_ = v.TokensUsed
	_ = v.Usage
	_ = v.Data
	_ = v.Branch
	_ = v.Diffstat
	_ = v.DurationMS
	_ = v.RefusedCalls
	_ = v.ParentToolCallID
	_ = v.ResumeHint
	is[bool](v.Started)
	is[bool](v.Resumed)
}

func _(v *client.SwarmJob) {
	is[string](v.Item)
	is[string](v.Prompt)
	is[string](v.Type)
	_ = *v == client.SwarmJob{}
}

func _(v *client.SwarmMode) {
	*v = ""
}

func _(v *client.SwarmRequest) {
	is[client.Settings](v.Settings)
	_ = v.Dir
	_ = v.Model
	_ = v.Permission
	_ = v.SwarmMode
	_ = v.Allow
	_ = v.Unattended
	_ = v.BudgetTokens
	_ = v.AgentBudgetTokens
	_ = v.MaxWait
	_ = v.Notify
	_ = v.Env
	is[client.ID](v.ID)
	is[string](v.Template)
	is[[]string](v.Items)
	is[[]string](v.Columns)
	is[[][]string](v.Rows)
	is[[]client.SwarmJob](v.Tasks)
	is[[]client.SwarmResume](v.Resume)
	is[string](v.Description)
	is[int](v.Limit)
	is[string](v.Type)
	is[int](v.Concurrency)
	is[client.OnError](v.OnError)
	is[time.Duration](v.Timeout)
	is[json.RawMessage](v.Schema)
	is[string](v.Verify)
	is[string](v.Out)
	is[bool](v.Worktree)
	is[string](v.Pool)
	is[func() ([]string, error)](v.Prompts)
}

func _(v *client.SwarmResume) {
	is[client.ID](v.ID)
	is[string](v.Instruction)
	_ = *v == client.SwarmResume{}
}

func _(v *client.Task) {
	is[client.ID](v.TaskID)
	is[client.ID](v.AgentID)
	is[client.ID](v.Owner)
	is[string](v.Name)
	is[string](v.Command)
	is[string](v.Cwd)
	is[client.Status](v.Status)
	is[time.Time](v.CreatedAt)
	is[*time.Time](v.StartedAt)
	is[*time.Time](v.CompletedAt)
	is[*int](v.ExitCode)
	is[string](v.Error)
	is[string](v.Note)
	is[int64](v.StdoutBytes)
	is[int64](v.StderrBytes)
	_ = *v == client.Task{}
}

func _(v *client.TaskOutput) {
	is[client.Task](v.Task)
	_ = v.TaskID
	_ = v.AgentID
	_ = v.Owner
	_ = v.Name
	_ = v.Command
	_ = v.Cwd
	_ = v.Status
	_ = v.CreatedAt
	_ = v.StartedAt
	_ = v.CompletedAt
	_ = v.ExitCode
	_ = v.Error
	_ = v.Note
	_ = v.StdoutBytes
	_ = v.StderrBytes
	is[string](v.Stdout)
	is[string](v.Stderr)
	is[bool](v.Truncated)
	is[int64](v.DroppedBytes)
	_ = *v == client.TaskOutput{}
}

func _(v *client.Turn) {
	is[client.ID](v.SessionID)
	is[client.Status](v.Status)
	is[string](v.Output)
	is[string](v.Error)
	is[int](v.TokensUsed)
	is[int](v.Usage.InputTokens)
	is[int](v.Usage.CachedTokens)
	is[int](v.Usage.OutputTokens)
	is[float64](v.Usage.Cost)
	_ = v.Usage.Plus
	is[int64](v.DurationMS)
	is[int](v.RefusedCalls)
	_ = *v == client.Turn{}
}

func _() {
	is[func(context.Context, worker.PoolOptions) error](worker.Join)
	is[func(context.Context, worker.Options) error](worker.Run)
}

func _(v *worker.Options) {
	is[string](v.Home)
	is[string](v.Binary)
	is[time.Duration](v.IdleExit)
	is[io.Writer](v.Log)
	_ = *v == worker.Options{}
}

func _(v *worker.PoolOptions) {
	is[string](v.Pool)
	is[string](v.Home)
	is[string](v.Binary)
	is[io.Writer](v.Log)
	is[client.Mode](v.Ceiling)
	is[int](v.MaxCalls)
	is[time.Duration](v.Drain)
	is[string](v.Metrics)
	_ = *v == worker.PoolOptions{}
}
