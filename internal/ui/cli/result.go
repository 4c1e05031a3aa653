package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/bill"
	"github.com/skep/skep/skeptype"
)

// subjectOf is the one thing that a report is about, for encoding.
func subjectOf(r client.Report) any {
	switch {
	case r.Turn != nil:
		return r.Turn
	case r.Session != nil:
		return r.Session
	case r.Swarm != nil:
		return r.Swarm
	case r.Pipeline != nil:
		return r.Pipeline
	case r.Task != nil:
		return r.Task
	}
	return r.Agent
}

// result is what the results of turns, agents, swarms, pipelines and tasks have in common.
type result struct {
	id              client.ID
	status          client.Status
	output          string
	problem         string
	detail          string
	usage           skeptype.Usage
	millis          int64
	refused         int
	partlyCompleted bool // some of a swarm's agents completed
	notResumable    bool // it cannot be resumed
}

func resultOf(r client.Report) result {
	if t := r.Turn; t != nil {
		return result{
			id: t.SessionID, status: t.Status, output: t.Output, problem: t.Error, usage: t.Usage,
			millis: t.DurationMS, refused: t.RefusedCalls, notResumable: t.PromptDropped,
		}
	}
	if g := r.Agent; g != nil {
		return result{
			id: g.AgentID, status: g.Status, output: g.Output, problem: g.Error, usage: g.Usage,
			millis: g.DurationMS, refused: g.RefusedCalls,
		}
	}
	if t := r.Task; t != nil {
		return result{
			id: t.TaskID, status: t.Status, problem: t.Error, millis: ranFor(*t).Milliseconds(), notResumable: true,
		}
	}
	if p := r.Pipeline; p != nil {
		return result{
			id: p.PipelineID, status: p.Status, problem: p.Error, usage: p.Usage, millis: p.DurationMS,
			refused: p.RefusedCalls, partlyCompleted: p.Summary().Completed > 0,
		}
	}
	s := r.Swarm
	return result{
		id: s.SwarmID, status: s.Status, problem: s.Error, detail: " (" + formatCounts(s.Summary) + ")",
		usage: s.Usage, millis: s.DurationMS, refused: s.RefusedCalls, partlyCompleted: s.Summary.Completed > 0,
	}
}

func (e result) exitCode() error {
	switch {
	case e.status == client.PartialFailure && e.partlyCompleted:
		return exitPartial
	case e.status != client.Completed:
		return exitFailed
	case e.refused > 0:
		return exitRefused
	}
	return nil
}

type resultEvent struct {
	Type   string    `json:"type"`
	Time   time.Time `json:"time"`
	ID     client.ID `json:"id"`
	Result any       `json:"result"`
}

// printEnd prints a result and returns the exit code. It leaves out an answer that has just been streamed.
func (a *app) printEnd(
	ctx context.Context, c *client.Client, r client.Report, options workOptions, streamed string,
) (err error) {
	end := resultOf(r)
	closing := a.closingLines(ctx, c, r, end, options)
	event := resultEvent{Type: "result", Time: time.Now(), ID: end.id, Result: subjectOf(r)}
	switch {
	case options.events && r.Swarm != nil:
		event.Result = withoutAgents(*r.Swarm)
		err = printWithAgents(a.console, event, allAgents(ctx, c, r.Swarm, client.AgentsOptions{}), false)
	case options.events:
		err = printJSONLine(a.console, event)
	case a.json:
		err = a.printReport(ctx, c, r)
	case r.Swarm != nil && a.outTerm && !options.ephemeral: // A scratch home keeps nothing to look up later.
		a.answer(a.answersThatFit(r.Swarm, a.height()-a.linesOf(closing)-2))
	case r.Swarm != nil:
		err = a.printSections(allAgents(ctx, c, r.Swarm, client.AgentsOptions{}))
	case r.Pipeline != nil && a.outTerm && !options.ephemeral:
		err = a.printPipelineAnswers(ctx, c, r.Pipeline, max(a.height()-a.linesOf(closing)-2, 1))
	case r.Pipeline != nil:
		err = a.printPipelineAnswers(ctx, c, r.Pipeline, 0)
	case end.output != streamed:
		a.answer(end.output)
	}
	if err != nil {
		return err
	}
	a.notef("%s", closing)
	return end.exitCode()
}

// closingLines says how work ended, and what to do next.
func (a *app) closingLines(ctx context.Context, c *client.Client, r client.Report, end result, options workOptions) string {
	var lines []string
	cause := end.problem
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	var next []string
	if r.Swarm != nil {
		lines, next = append(a.newWarnings(r.Swarm.Warnings), a.failureLines(r.Swarm)...), nextSteps(r.Swarm, options.ephemeral)
	} else if p := r.Pipeline; p != nil {
		stages, toLand := a.stageLines(ctx, c, p)
		lines, next = append(a.newWarnings(p.Warnings), stages...), nextPipelineSteps(p, toLand, options.ephemeral)
	}
	hasAgents := r.Swarm != nil || r.Pipeline != nil
	if agent, _, found := strings.Cut(end.problem, " failed: "); found && hasAgents && strings.HasPrefix(agent, "agent ") {
		end.problem = "no more agents were started after " + agent + " failed" // Its cause stands above.
	}
	if end.problem != "" {
		add("skep: %s", end.problem)
	}
	if end.refused > 0 {
		add("skep: %s refused, with nobody to ask: --detach has them wait for an answer, and a freer "+
			"--permission or an --allow rule lets more run unasked", text.Plural(end.refused, "call"))
	}
	add("%s %s%s in %s, %s", end.id, end.status, end.detail, formatDuration(end.millis),
		withBill(text.Plural(end.usage.InputTokens+end.usage.OutputTokens, "token"), end.usage))
	switch {
	case options.ephemeral || end.notResumable:
	case end.status != client.Completed && r.Pipeline != nil:
		add("To go on: %s", wayOnFor(r.Pipeline))
	case end.status != client.Completed:
		add("To go on: %s", resumeCommandFor(end.id, cause))
	case hasAgents && end.refused > 0:
		add("To rerun the agents that were refused: skep resume %s --permission MODE", end.id)
	}
	return strings.Join(append(lines, next...), "\n")
}

// newWarnings has a line for each that the start has not printed.
func (a *app) newWarnings(warnings []string) (lines []string) {
	for _, warning := range warnings {
		if !slices.Contains(a.warned, warning) {
			lines = append(lines, "Warning: "+warning)
		}
	}
	return lines
}

var largerBudget = regexp.MustCompile(`resume it with a larger (--[a-z-]+)$`)

// resumeCommandFor has the flag without which work that has spent its budget would only fail again.
func resumeCommandFor(id client.ID, failure string) string {
	if flag := largerBudget.FindStringSubmatch(failure); flag != nil {
		return fmt.Sprintf("skep resume %s %s MORE", id, flag[1])
	}
	return "skep resume " + string(id)
}

func formatCounts(summary skeptype.Summary) string {
	said := fmt.Sprintf("%d completed", summary.Completed)
	if summary.Failed > 0 {
		said += fmt.Sprintf(", %d failed", summary.Failed)
	}
	if summary.Aborted > 0 {
		said += fmt.Sprintf(", %d aborted", summary.Aborted)
	}
	return said
}

func formatDuration(millis int64) string {
	length := time.Duration(millis) * time.Millisecond
	if length < time.Minute {
		return fmt.Sprintf("%.1fs", length.Seconds())
	}
	return length.Round(time.Second).String()
}

func formatUsage(usage skeptype.Usage) string {
	cache := fmt.Sprintf("%d cached", usage.CachedTokens)
	if usage.CacheWriteTokens > 0 {
		cache += fmt.Sprintf(", %d written to the cache", usage.CacheWriteTokens)
	}
	return withBill(fmt.Sprintf("%d input (%s), %d output", usage.InputTokens, cache, usage.OutputTokens), usage)
}

// withBill follows a count of tokens with their hit rate and their cost.
func withBill(tokens string, usage skeptype.Usage) string {
	if usage.InputTokens == 0 {
		return tokens
	}
	return tokens + "; " + bill.HitRate(usage) + "; " + bill.Cost(usage)
}

func formatBudget(money float64) string {
	if money == 0 {
		return ""
	}
	return text.Money(money, "")
}
