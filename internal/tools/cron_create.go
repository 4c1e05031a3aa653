package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/skep/skep/internal/cron"
	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/session"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
	"github.com/skep/skep/schedules/recur"
	"github.com/skep/skep/skeptype"
)

type cronArgs struct {
	Prompt string `json:"prompt" jsonschema:"The whole task for each fire."`
	From   string `json:"valid_from,omitempty" jsonschema:"The rule's start (DTSTART); now by default."`
	Until  string `json:"valid_until,omitempty" jsonschema:"Its last time. A bare date includes that day."`
	Zone   string `json:"timezone,omitempty" jsonschema:"An IANA name. Leave it out for the person's own."`

	Type   skeptype.ScheduleType `json:"schedule_type"`
	At     string                `json:"scheduled_at,omitempty"`
	Rule   string                `json:"rrule,omitempty"`
	Status skeptype.CronStatus   `json:"status,omitempty" jsonschema:"ACTIVE by default."`
	Notify nameList              `json:"notify,omitempty"`

	NotifyOn skeptype.NotifyOn `json:"notify_on,omitempty" jsonschema:"Which fires are sent; always by default."`
}

var cronCreate = tool[cronArgs]{
	definition: definition{
		name: "cron_create", audience: leadOnly, customize: customizeCron,
		parameters: schemaOf[cronArgs](described{
			"scheduled_at": "For once: a time such as 2026-08-01T09:00, or one from now such as +20m.",
			"rrule":        "For recurring: an RFC 5545 rule, such as FREQ=WEEKLY;BYDAY=MO,FR;BYHOUR=9;BYMINUTE=30.",
		}),
	},
	traits: func(a cronArgs) callTraits { return callTraits{summary: a.Rule + a.At + ": " + a.Prompt} },
	needs: func(_ context.Context, in *Invocation, a cronArgs) (need, error) {
		_, stored, err := a.draft(in)
		if stored {
			return need{}, nil // What an earlier attempt stored is finished, whatever has changed since.
		}
		made := snapshot.Footprint{Lasting: []string{fmt.Sprintf(`the cron %s, which "skep cron delete" removes`, in.cronID())}}
		return permissionTo(permission.CreateCron{}, a.Rule+a.At+"\n"+a.Prompt).changing(made), err
	},
	run: runCronCreate,
	conclude: func(ctx context.Context, in *Invocation, _ cronArgs) (Result, error) {
		if created, err := in.crons().ConcludeCall(ctx, in.cronID(), in.cutOff()); !created || err != nil {
			return Result{}, cmp.Or(err, errInterrupted)
		}
		return in.cronResult(ctx)
	},
}

func customizeCron(parameters fields, scope session.Scope) (offered bool) {
	names := scope.Caller.ChannelNames()
	parameters["notify"] = schema{
		Type: "array", Description: "The channels that get each fire's result.",
		Items: &schema{Type: "string", Enum: names},
	}
	if len(names) == 0 {
		delete(parameters, "notify")
		delete(parameters, "notify_on")
	}
	return scope.Session.Cron == ""
}

func (in *Invocation) crons() cron.Crons       { return cron.Crons{Client: in.Runs} }
func (in *Invocation) cronID() skeptype.CronID { return skeptype.CronID("c" + in.Key[:9]) }

func (in *Invocation) cutOff() store.CutOff { return store.CutOffOf(in.Home, in.Agent, in.Key) }

// draft is the cron that an earlier attempt has stored, or else a new one.
func (a cronArgs) draft(in *Invocation) (draft cron.Cron, stored bool, err error) {
	if earlier, err := in.crons().Read(in.cronID()); err == nil {
		return earlier, true, nil
	}
	draft, err = a.cron(in.Scope)
	if err != nil {
		return draft, false, err
	}
	draft.ID = in.cronID()
	draft.Dir = in.Dir
	draft.Creator = in.Session.ID
	draft, err = cron.Draft(draft, in.Caller)
	return draft, false, err
}

func runCronCreate(ctx context.Context, in *Invocation, a cronArgs) (Result, error) {
	draft, _, err := a.draft(in)
	if err != nil {
		return Result{}, err
	}
	if err := in.crons().CreateForCall(ctx, draft, session.Caller{Env: in.Caller.Env}, in.cutOff()); err != nil {
		return Result{}, err
	}
	return in.cronResult(ctx)
}

func (in *Invocation) cronResult(ctx context.Context) (Result, error) {
	created, err := in.crons().ReportCreated(ctx, in.cronID())
	created.Prompt = text.Clip(created.Prompt, shownPromptChars)
	return Result{Text: text.JSON(created, "")}, err
}

// cron checks the arguments against each other and against the session.
func (a cronArgs) cron(scope session.Scope) (cron.Cron, error) {
	status := skeptype.CronStatus(strings.ToUpper(string(cmp.Or(a.Status, skeptype.CronActive))))
	switch {
	case scope.Session.Cron != "":
		return cron.Cron{}, wire.Invalidf("a session that a cron started cannot create crons")
	case a.Type == skeptype.Once && a.At == "", a.Type == skeptype.Recurring && a.Rule == "",
		a.Type != skeptype.Once && a.Type != skeptype.Recurring:
		return cron.Cron{}, wire.Invalidf("give schedule_type once with scheduled_at, or recurring with rrule")
	case status != skeptype.CronActive && status != skeptype.CronPaused:
		return cron.Cron{}, wire.Invalidf("the status must be ACTIVE or PAUSED")
	}
	draft := cron.Cron{
		Prompt: a.Prompt, Paused: status == skeptype.CronPaused, NotifyOn: a.NotifyOn,
		When:   recur.Definition{Rule: a.Rule, At: a.At, From: a.From, Until: a.Until, Zone: a.Zone},
		Policy: scope.Policy.ForCron(),
	}
	names := scope.Caller.ChannelNames()
	for _, name := range a.Notify {
		if !slices.Contains(names, name) {
			return draft, wire.Invalidf("you can notify only the channels that the person has configured: %s",
				cmp.Or(strings.Join(names, ", "), "none"))
		}
		draft.Policy.Notify = append(draft.Policy.Notify, skeptype.Channel(name))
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
