package tools

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/skep/skep/internal/task"
	"github.com/skep/skep/skeptype"
)

type taskOutputArgs struct {
	paging
	ID      skeptype.ID `json:"task_id" jsonschema:"From the call that started the task."`
	Block   bool        `json:"block,omitempty" jsonschema:"Wait for the task to end."`
	Timeout millis      `json:"timeout,omitempty"`
	Filter  string      `json:"filter,omitempty" jsonschema:"Keep only the lines that match this regular expression."`
}

var taskOutput = tool[taskOutputArgs]{
	definition: definition{
		name: "task_output", audience: writers,
		parameters: schemaOf[taskOutputArgs](described{
			"timeout": "With block, the longest wait in milliseconds. By default, as long as the task takes.",
			"offset":  "Lines of each stream to skip, after the filter; 0 by default.",
			"limit":   "Lines of each stream to show; all by default.",
		}),
	},
	traits: func(a taskOutputArgs) callTraits { return callTraits{summary: string(a.ID), readOnly: !a.Block} },
	run:    runTaskOutput,
}

func runTaskOutput(ctx context.Context, in *Invocation, a taskOutputArgs) (Result, error) {
	filter, err := compile(a.Filter)
	if err := cmp.Or(in.checkTask(a.ID), err, notNegative("offset", a.Offset), notNegative("limit", a.Limit),
		notNegative("timeout", a.Timeout)); err != nil {
		return Result{}, err
	}
	if a.Block {
		if err := in.awaitTask(ctx, a.ID, cmp.Or(a.Timeout.duration(), longestDuration),
			skeptype.Status.Ended); err != nil {
			return Result{}, err
		}
	}
	state, err := task.Output(ctx, in.Runs, a.ID)
	if err != nil {
		return Result{}, err
	}
	for _, stream := range []*string{&state.Stdout, &state.Stderr} {
		var more bool
		*stream, more = a.lines(in.Caller.Redact(*stream), filter)
		state.Truncated = state.Truncated || more
	}
	result, err := in.taskResult(state)
	result.ReportedTask = reportedIfEnded(a.ID, state.Status)
	return result, err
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
