package cli

import (
	"fmt"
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
	case r.Task != nil:
		return r.Task
	}
	return r.Agent
}

// result is what the results of turns, agents, swarms and tasks have in common.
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
			millis: t.DurationMS, refused: t.RefusedCalls,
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
	s := r.Swarm
	end := result{
		id: s.SwarmID, status: s.Status, problem: s.Error, detail: " (" + formatCounts(s.Summary) + ")",
		usage: s.Usage, millis: s.DurationMS, partlyCompleted: s.Summary.Completed > 0,
	}
	var sections []string
	for _, agent := range s.Agents {
		end.refused += agent.RefusedCalls
		heading := "## " + text.OneLine(agent.Item, 200)
		body := strings.TrimSpace(agent.Output)
		if agent.Status != client.Completed {
			heading = fmt.Sprintf("%s (%s: %s)", heading, agent.Status, agent.AgentID)
			body = agent.Error
		}
		if agent.Branch != "" {
			body += fmt.Sprintf("\n\n(%s: %s)", agent.Branch, agent.Diffstat)
		}
		sections = append(sections, heading+"\n\n"+body+"\n")
	}
	end.output = strings.Join(sections, "\n")
	return end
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
func (a *app) printEnd(r client.Report, options workOptions, streamed string) (err error) {
	end := resultOf(r)
	switch {
	case options.events:
		err = printJSONLine(a.console, resultEvent{Type: "result", Time: time.Now(), ID: end.id, Result: subjectOf(r)})
	case a.json:
		err = printJSON(a.console, subjectOf(r))
	case end.output != streamed:
		a.answer(end.output)
	}
	if err != nil {
		return err
	}
	if r.Swarm != nil {
		a.warn(r.Swarm.Warnings)
		if r.Swarm.Remaining > 0 {
			a.notef("That was a pilot. For the other %s, run the same command with --id %s and no --limit.",
				text.Plural(r.Swarm.Remaining, "item"), end.id)
		}
	}
	if end.problem != "" {
		a.notef("skep: %s", end.problem)
	}
	if end.refused > 0 {
		a.notef("skep: %s refused, with nobody to ask: --detach has them wait for an answer, and a freer "+
			"--permission or an --allow rule lets more run unasked", text.Plural(end.refused, "call"))
	}
	a.notef("%s %s%s in %s, %s", end.id, end.status, end.detail, formatDuration(end.millis),
		withBill(text.Plural(end.usage.InputTokens+end.usage.OutputTokens, "token"), end.usage))
	if r.Swarm != nil && end.status == client.Completed && end.refused > 0 && !options.ephemeral {
		a.notef("To rerun the agents that were refused: skep resume %s --permission MODE", end.id)
	}
	if end.status != client.Completed && !options.ephemeral && !end.notResumable {
		a.notef("To go on: skep resume %s", end.id)
	}
	return end.exitCode()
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
