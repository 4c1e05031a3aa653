package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

func (a *app) cronCommand() *cobra.Command {
	pause := func(paused bool) cronAction {
		return func(ctx context.Context, c *client.Client, id client.CronID) error {
			return a.showCron(c.PauseCron(ctx, id, paused))
		}
	}
	return commandGroup("cron", "Run prompts and pipelines on a schedule, with no session open",
		a.cronCreateCommand(), a.cronEditCommand(),
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the crons", Args: cobra.NoArgs,
			RunE: withClient(a.listCrons),
		},
		onCron("show", "Show a cron's next times and past runs", a.showCronHistory),
		onCron("pause", "Keep a cron from firing", pause(true)),
		onCron("resume", "Let a paused cron fire again, from its next time on", pause(false)),
		onCron("restore", "Make a cron's Schedule anew, after it was edited or deleted in Temporal", a.restoreCron),
		onCron("trigger", "Fire a cron now", a.triggerCron),
		onCron("delete", "Delete a cron; the sessions of its past runs stay", a.deleteCron),
		a.cronNextCommand(),
	)
}

type cronAction func(context.Context, *client.Client, client.CronID) error

func onCron(name, short string, action cronAction) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return action(ctx, c, client.CronID(args[0]))
		}),
	}
}

func (a *app) cronCreateCommand() *cobra.Command {
	var o cronOptions
	command := &cobra.Command{
		Use: "create [PROMPT]", Short: "Schedule a prompt or a pipeline; each fire is a new session",
		Example: `  skep cron create "Run the build, and say what broke" --rrule "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=9" --notify team
  skep cron create "Say which tests fail" --crontab "0 2 * * *" --verify "make test" --notify team --notify-on change
  skep cron create --pipeline audit.yaml --crontab @weekly --permission auto --keep-runs 10
  skep cron create "Check that the release went out" --at "2027-08-01 09:00"`,
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if len(args) == 0 && o.Pipeline == "" {
				return wire.Invalidf("give the PROMPT that each fire is to run, or --pipeline FILE")
			}
			o.Prompt, err = a.promptFrom(args)
			if err := cmp.Or(err, a.readCronSchema(&o)); err != nil {
				return err
			}
			if o.schemaFile != "-" {
				a.noteUnreadInput(args, inputWait)
			}
			o.KeepRuns = max(o.KeepRuns, 0)
			return a.showCron(c.CreateCron(ctx, o.CronRequest))
		}),
	}
	addCronFlags(command, &o)
	command.Flags().StringVar((*string)(&o.ID), "id", "", "the cron's `ID`")
	command.Flags().BoolVar(&o.Paused, "paused", false, "create the cron paused")
	command.MarkFlagsOneRequired("rrule", "crontab", "at")
	return command
}

func (a *app) cronEditCommand() *cobra.Command {
	var o cronOptions
	command := &cobra.Command{
		Use: "edit ID [PROMPT]", Short: "Change the settings of a cron that you give, and keep the rest", Args: cobra.MinimumNArgs(1),
		Long: "Change the settings of a cron that you give, and keep the rest. \"none\" clears --from, --until, --notify, --verify or --schema, " +
			"and \"--keep-runs all\" ends the pruning. A prompt takes the place of a pipeline, and the other way round.\n\n" +
			"The cron takes this shell's variables, so an edit also gives it a new key.",
		RunE: withClient(func(ctx context.Context, c *client.Client, args []string) (err error) {
			o.ID = client.CronID(args[0])
			if len(args) > 1 {
				if o.Prompt != "" {
					a.notef("Warning: --prompt has no effect beside a PROMPT.")
				}
				o.Prompt, err = a.promptFrom(args[1:])
			}
			if o.schemaFile == "none" {
				o.Schema, o.schemaFile = []byte("none"), ""
			}
			if err := cmp.Or(err, a.readCronSchema(&o)); err != nil {
				return err
			}
			return a.showCron(c.EditCron(ctx, o.CronRequest))
		}),
	}
	addCronFlags(command, &o)
	command.Flags().StringVar(&o.Prompt, "prompt", "", "the cron's new `PROMPT`")
	return command
}

func (a *app) cronNextCommand() *cobra.Command {
	var (
		request client.CronRequest
		count   int
	)
	command := &cobra.Command{
		Use: "next --rrule RULE", Short: "Print the times at which a rule would fire", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			times, err := client.NextTimes(request, count)
			if err == nil && a.json {
				return printJSON(a.console, times)
			}
			for _, next := range times {
				a.printf("%s", next.Format(time.RFC3339))
			}
			return err
		},
	}
	addTimingFlags(command, &request)
	command.Flags().IntVarP(&count, "count", "n", 10, "how many times to print")
	command.MarkFlagsOneRequired("rrule", "crontab")
	return command
}

func (a *app) triggerCron(ctx context.Context, c *client.Client, id client.CronID) error {
	before, err := c.CronHistory(ctx, id)
	if err == nil {
		err = c.TriggerCron(ctx, id)
	}
	switch {
	case err != nil:
		return err
	case len(before.Runs) > 0 && before.Runs[0].Status == client.Running && before.Missed != skeptype.MissedAll:
		a.notef("Its last fire, %s, is still running, so this one is skipped.", before.Runs[0].SessionID)
	default:
		a.notef("Fired. To see the result: skep cron show %s", id)
	}
	if a.json {
		return printJSON(a.console, before.Cron)
	}
	return nil
}

func (a *app) restoreCron(ctx context.Context, c *client.Client, id client.CronID) error {
	return a.showCron(c.RestoreCron(ctx, id))
}

func (a *app) deleteCron(ctx context.Context, c *client.Client, id client.CronID) error {
	if err := c.DeleteCron(ctx, id); err != nil {
		return err
	}
	if a.json {
		return printJSON(a.console, skeptype.CronDeletion{ID: id, Deleted: true})
	}
	a.notef("Deleted %s. A fire that is running goes on: \"skep ls\" shows it.", id)
	return nil
}

func ruleOf(c client.Cron) string {
	return strings.TrimSpace(c.RRule + " " + timeOrNothing(c.ScheduledAt))
}
