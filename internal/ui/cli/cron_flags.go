package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skep/skep/client"
)

func addTimingFlags(command *cobra.Command, request *client.CronRequest) {
	flags := command.Flags()
	flags.StringVar(&request.RRule, "rrule", "", "when to fire, as an RFC 5545 `RULE` such as FREQ=DAILY;BYHOUR=9")
	flags.StringVar(&request.Crontab, "crontab", "", "the five fields of a crontab `LINE`, such as \"0 2 * * *\", in place of a rule")
	flags.StringVar(&request.From, "from", "",
		"the `TIME` at which the rule starts; a rule with no hour or day takes that from here (default now)")
	flags.StringVar(&request.Until, "until", "", "the last `TIME` at which the cron may fire; a date includes that day")
	flags.StringVar(&request.Timezone, "tz", "", "the time `ZONE` of the schedule, such as Europe/Paris (default yours)")
}

// cronOptions is the flags that create and edit share.
type cronOptions struct {
	client.CronRequest
	schemaFile string
}

// keptRunsFlag is a count, or "all".
type keptRunsFlag struct{ *countFlag }

func (k keptRunsFlag) Set(written string) error {
	if written == "all" {
		*k.countFlag = -1
		return nil
	}
	if err := k.countFlag.Set(written); err != nil {
		return fmt.Errorf("%w, or all", err)
	}
	return nil
}

func (a *app) readCronSchema(o *cronOptions) (err error) {
	if o.schemaFile != "" {
		o.Schema, err = a.readSchema(o.schemaFile)
	}
	return err
}

func addCronFlags(command *cobra.Command, o *cronOptions) {
	request := &o.CronRequest
	addTimingFlags(command, request)
	flags := command.Flags()
	flags.StringVar(&request.At, "at", "", "fire once, at a `TIME` such as \"2030-08-01 09:00\" or +20m")
	flags.StringVar(&request.Missed, "missed", "",
		"the `POLICY` for fires missed in downtime: once (the default), skip or all")
	flags.Var((*durationFlag)(&request.Timeout), "timeout", "the working time that each fire may take (default 1h)")
	flags.StringVar(&request.Pipeline, "pipeline", "", "run the pipeline of a `FILE`, in place of a prompt")
	flags.StringVar(&request.Verify, "verify", "", "a `COMMAND` that must pass for a fire to complete")
	flags.StringVar(&o.schemaFile, "schema", "", "a JSON Schema `FILE` that a fire's answer must fit")
	flags.StringVar((*string)(&request.NotifyOn), "notify-on", "", "`WHEN` a fire's result is sent to the --notify channels: always (the default), failure or change")
	flags.Var(keptRunsFlag{(*countFlag)(&request.KeepRuns)}, "keep-runs",
		"keep the sessions of only the newest `N` fires, and of any that can be resumed (default all)")
	addSettingsFlags(command, &request.Settings)
	command.MarkFlagsMutuallyExclusive("rrule", "crontab", "at")
}
