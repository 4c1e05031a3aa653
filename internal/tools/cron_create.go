package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/skep/skep/internal/caller"
	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

type cronArgs struct {
	Prompt string                `json:"prompt"`
	Type   skeptype.ScheduleType `json:"schedule_type"`
	At     string                `json:"scheduled_at"`
	Rule   string                `json:"rrule"`
	From   string                `json:"valid_from"`
	Until  string                `json:"valid_until"`
	Zone   string                `json:"timezone"`
	Status string                `json:"status"`
	Notify nameList              `json:"notify"`
}

var cronCreate = tool[cronArgs]{
	definition: definition{name: "cron_create", audience: leadOnly, parameters: object(fields{
		"prompt":        str("The whole task for each fire."),
		"schedule_type": str("", string(skeptype.Once), string(skeptype.Recurring)),
		"scheduled_at":  str("For once: a time such as 2026-08-01T09:00, or one from now such as +20m."),
		"rrule":         str("For recurring: an RFC 5545 rule, such as FREQ=WEEKLY;BYDAY=MO,FR;BYHOUR=9;BYMINUTE=30."),
		"valid_from":    str("The rule's start (DTSTART); now by default."),
		"valid_until":   str("Its last time. A bare date includes that day."),
		"timezone":      str("An IANA name. Leave it out for the person's own."),
		"status":        str("ACTIVE by default.", string(skeptype.CronActive), string(skeptype.CronPaused)),
		"notify":        list("", str("")),
	}, "prompt", "schedule_type"), customize: customizeCron},
	traits: func(a cronArgs) callTraits { return callTraits{summary: a.Rule + a.At + ": " + a.Prompt} },
	run:    runCronCreate,
	conclude: func(_ context.Context, in *Invocation, _ cronArgs) (Result, error) {
		if _, err := in.crons().Read(in.cronID()); err != nil {
			return Result{}, errInterrupted
		}
		return in.cronResult()
	},
}

func customizeCron(parameters fields, setting Setting) (offered bool) {
	names := setting.Caller.ChannelNames()
	parameters["notify"] = list("The channels that get each fire's result.", str("", names...))
	if len(names) == 0 {
		delete(parameters, "notify")
	}
	return setting.Session.Cron == ""
}

func (in *Invocation) crons() cron.Crons   { return cron.Crons{Ledger: in.Ledger} }
func (in *Invocation) cronID() wire.CronID { return wire.CronID("c" + in.Key[:9]) }

func runCronCreate(ctx context.Context, in *Invocation, a cronArgs) (Result, error) {
	// One that an earlier attempt stored is finished, whatever has changed since.
	draft, err := in.crons().Read(in.cronID())
	if err != nil {
		draft, err = in.cronFrom(a)
		if err == nil {
			draft.ID, draft.Dir, draft.Creator = in.cronID(), in.Session.Dir, in.Session.ID
			draft, err = cron.Draft(draft, in.Caller)
		}
		if err != nil {
			return Result{}, err
		}
		if err := in.permit(in.guard().CreateCron(), showing(a.Rule+a.At+"\n"+a.Prompt)); err != nil {
			return Result{}, err
		}
	}
	if err := in.crons().Create(ctx, draft, caller.Caller{Env: in.Caller.Env}); err != nil {
		return Result{}, err
	}
	return in.cronResult()
}

func (in *Invocation) cronResult() (Result, error) {
	created, err := in.crons().ReportCreated(in.cronID())
	created.Prompt = text.Clip(created.Prompt, shownPromptChars)
	return Result{Text: toJSON(created, "")}, err
}

func (in *Invocation) cronFrom(a cronArgs) (cron.Cron, error) {
	status := skeptype.CronStatus(strings.ToUpper(cmp.Or(a.Status, string(skeptype.CronActive))))
	switch {
	case in.Session.Cron != "":
		return cron.Cron{}, wire.Invalidf("a session that a cron started cannot create crons")
	case a.Type == skeptype.Once && a.At == "", a.Type == skeptype.Recurring && a.Rule == "", a.Type != skeptype.Once && a.Type != skeptype.Recurring:
		return cron.Cron{}, wire.Invalidf("give schedule_type once with scheduled_at, or recurring with rrule")
	case status != skeptype.CronActive && status != skeptype.CronPaused:
		return cron.Cron{}, wire.Invalidf("the status must be ACTIVE or PAUSED")
	}
	draft := cron.Cron{
		Prompt: a.Prompt, Paused: status == skeptype.CronPaused,
		When:     recur.Definition{Rule: a.Rule, At: a.At, From: a.From, Until: a.Until, Zone: a.Zone},
		Settings: in.Policy.ForCron(),
	}
	names := in.Caller.ChannelNames()
	for _, name := range a.Notify {
		if !slices.Contains(names, name) {
			return draft, wire.Invalidf("you can notify only the channels that the person has configured: %s", cmp.Or(strings.Join(names, ", "), "none"))
		}
		draft.Settings.Notify = append(draft.Settings.Notify, wire.Channel(name))
	}
	return draft, nil
}

// nameList is a list of names, or one name.
type nameList []string

func (l *nameList) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) != nil {
		return json.Unmarshal(data, (*[]string)(l))
	}
	if one != "" {
		*l = nameList{one}
	}
	return nil
}
