package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/crons"
	"github.com/skep/skep/skeptype"
)

func timeOrNothing(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Format(time.RFC3339)
}

func (a *app) listCrons(ctx context.Context, c *client.Client, _ []string) error {
	all, err := c.Crons(ctx)
	switch {
	case err != nil && len(all) == 0:
		return err
	case a.json:
		return cmp.Or(printJSON(a.console, all), err)
	case len(all) == 0:
		a.notef(`There are no crons. "skep cron create" makes one.`)
		return nil
	}
	rows := [][]string{{"ID", "STATUS", "NEXT", "LAST", "PROMPT", "WHEN"}}
	var warnings []string
	for _, cron := range all {
		var next, last string
		if cron.Status == skeptype.CronActive {
			next = timeOrNothing(&cron.Next[0])
		}
		if run := cron.LastRun; run != nil {
			last = strings.TrimSuffix(crons.Status(*run)+": "+text.OneLine(cmp.Or(run.Error, run.Output), 30), ": ")
		}
		when := ruleOf(cron)
		if cron.Host != "" {
			when += ", on " + cron.Host
		}
		rows = append(rows, []string{
			string(cron.ID), string(cron.Status), next, last, text.OneLine(crons.Work(cron), 40), when,
		})
		warnings = append(warnings, cron.Warnings...)
	}
	a.table(rows)
	a.warn(warnings)
	return err
}

func (a *app) showCron(cron client.Cron, err error) error {
	if err != nil {
		return err
	}
	if a.json {
		err = printJSON(a.console, cron)
	} else {
		a.printFields(cronFields(cron)...)
	}
	a.warn(cron.Warnings)
	return err
}

func cronFields(c client.Cron) []string {
	facts := []string{
		"cron", string(c.ID), "status", string(c.Status), "note", c.Note, "host", c.Host, "prompt", c.Prompt,
		"pipeline", c.Pipeline, "verify", c.Verify, "schema", text.OneLine(string(c.Schema), 100),
		"when", ruleOf(c), "zone", c.Timezone,
		"from", timeOrNothing(c.ValidFrom), "until", timeOrNothing(c.ValidUntil), "directory", c.Cwd, "model", c.Model,
		"effort", string(c.Effort), "tier", string(c.Tier), "budget", formatBudget(c.Budget),
		"permission", string(c.Permission), "missed", string(c.Missed), "timeout", formatDuration(c.TimeoutMS),
	}
	for _, channel := range c.Notify {
		facts = append(facts, "notify", string(channel))
	}
	if len(c.Notify) > 0 {
		facts = append(facts, "notify on", string(c.NotifyOn))
	}
	if c.KeepRuns > 0 {
		facts = append(facts, "keeps", "the sessions of "+text.Plural(c.KeepRuns, "fire"))
	}
	label := "next"
	for _, next := range c.Next {
		facts = append(facts, label, next.Format(time.RFC3339+" (Mon)"))
		label = ""
	}
	return facts
}

func (a *app) showCronHistory(ctx context.Context, c *client.Client, id client.CronID) error {
	history, err := c.CronHistory(ctx, id)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.console, history)
	}
	facts := cronFields(history.Cron)
	if history.Skipped > 0 {
		facts = append(facts, "skipped", text.Plural(int(history.Skipped), "fire")+
			", missed or due while the last was still running")
	}
	a.printFields(facts...)
	rows := [][]string{{"SESSION", "SCHEDULED", "STATUS", "ANSWER"}}
	var undelivered []client.Notification
	for _, run := range history.Runs {
		for warning := range strings.SplitSeq(run.Warning, "\n") {
			if warning != "" && !slices.Contains(history.Warnings, warning) {
				history.Warnings = append(history.Warnings, warning)
			}
		}
		rows = append(rows, []string{
			string(run.SessionID), timeOrNothing(&run.ScheduledAt), crons.Outcome(run),
			text.OneLine(cmp.Or(run.Error, run.Output), 120),
		})
		undelivered = append(undelivered, run.Notifications...)
	}
	if len(history.Runs) > 0 {
		a.printf("")
		a.table(rows)
	}
	a.warn(history.Warnings)
	a.warnOfUndelivered(undelivered)
	return nil
}

func (a *app) warnOfUndelivered(notifications []client.Notification) {
	for _, sent := range notifications {
		if sent.Status != client.Completed {
			a.notef("%s", text.OneLine(fmt.Sprintf("The notification of %s to %s: %s. %s",
				sent.Time.Local().Format(time.RFC3339), sent.Channel, sent.Status, sent.Error), 400))
		}
	}
}
