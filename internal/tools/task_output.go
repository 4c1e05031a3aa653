package tools

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/skeptype"
)

type taskOutputArgs struct {
	paging
	ID      skeptype.ID `json:"task_id"`
	Block   bool        `json:"block,omitempty" jsonschema:"Wait for the task to end."`
	Until   string      `json:"until,omitempty" jsonschema:"Wait only for a line that matches this regular expression."`
	Timeout millis      `json:"timeout,omitempty" jsonschema:"The longest wait, in milliseconds."`
	Filter  string      `json:"filter,omitempty" jsonschema:"Keep only the lines that match this regular expression."`
}

// serviceWait is the default wait on a service, which never ends, and may never print the line that is wanted.
const serviceWait = 2 * time.Minute

var taskOutput = tool[taskOutputArgs]{
	definition: definition{
		name: "task_output", audience: writers,
		parameters: schemaOf[taskOutputArgs](described{"offset": "Lines of each stream to skip."}),
	},
	traits: func(a taskOutputArgs) callTraits {
		return callTraits{summary: string(a.ID), readOnly: !a.Block && a.Until == ""}
	},
	run: runTaskOutput,
}

func runTaskOutput(ctx context.Context, in *Invocation, a taskOutputArgs) (Result, error) {
	filter, filterErr := compile(a.Filter)
	until, untilErr := compile(a.Until)
	if err := cmp.Or(in.checkTask(a.ID), filterErr, untilErr, a.check(), notNegative("timeout", a.Timeout)); err != nil {
		return Result{}, err
	}
	if err := a.await(ctx, in, until); err != nil {
		return Result{}, err
	}
	state, err := task.Output(ctx, in.Runs, a.ID)
	if err != nil {
		return Result{}, err
	}
	state.Note = strings.Join(a.notes(in, state, until), "; ")
	for _, stream := range []*string{&state.Stdout, &state.Stderr} {
		var more bool
		*stream, more = a.lines(in.Caller.Redact(keeper.ForModel(*stream)), filter)
		state.Truncated = state.Truncated || more
	}
	result, err := in.taskResult(state)
	result.ReportedTask = reportedIfEnded(a.ID, state.Status)
	return result, err
}

func (a taskOutputArgs) await(ctx context.Context, in *Invocation, until *regexp.Regexp) error {
	if !a.Block && a.Until == "" {
		return nil
	}
	spec, err := task.Find(in.Home, a.ID)
	if err != nil {
		return err
	}
	limit := longestDuration
	if spec.Service {
		limit = serviceWait
	}
	return awaitFor(ctx, cmp.Or(a.Timeout.duration(), limit), func(ctx context.Context) error {
		if a.Until != "" {
			return task.AwaitLine(ctx, in.Runs, a.ID, until)
		}
		return task.Await(ctx, in.Runs, a.ID, skeptype.Status.Ended)
	})
}

func (a taskOutputArgs) notes(in *Invocation, state skeptype.TaskOutput, until *regexp.Regexp) []string {
	notes := []string{state.Note}
	if a.Until != "" {
		note := "no line has matched until"
		if line, found := task.FindLine(state, until); found {
			note = "until matched: " + text.OneLine(in.Caller.Redact(line), 300)
		}
		notes = append(notes, note)
	} else if a.Block && state.Service && !state.Status.Ended() {
		notes = append(notes, "a service does not end by itself, so give until to wait for a line")
	}
	if state.Status == skeptype.Failed {
		spec, _ := task.Find(in.Home, a.ID)
		notes = append(notes, cmp.Or(spec.Sandbox.Blame(state.Stderr), spec.Sandbox.Blame(state.Stdout)))
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// lines is a page of the lines that match, and whether more follow.
func (p paging) lines(output string, filter *regexp.Regexp) (_ string, more bool) {
	var page strings.Builder
	matched := 0
	for line := range strings.Lines(output) {
		if !filter.MatchString(strings.TrimRight(line, "\r\n")) {
			continue
		}
		matched++
		if p.Limit > 0 && matched-p.Offset > p.Limit {
			return page.String(), true
		}
		if matched > p.Offset {
			page.WriteString(line)
		}
	}
	return page.String(), false
}
