package tools

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/skep/skep/internal/wire"
)

type taskOutputArgs struct {
	paging
	ID      wire.ID `json:"task_id"`
	Block   bool    `json:"block"`
	Timeout millis  `json:"timeout"`
	Filter  string  `json:"filter"`
}

var taskOutput = tool[taskOutputArgs]{
	definition: definition{name: "task_output", audience: writers, parameters: object(fields{
		"task_id": taskIDField,
		"block":   boolean("Wait for the task to end."),
		"timeout": integer("With block, the longest wait in milliseconds. By default, as long as the task takes."),
		"filter":  str("Keep only the lines that match this regular expression."),
		"offset":  integer("Lines of each stream to skip, after the filter; 0 by default."),
		"limit":   integer("Lines of each stream to show; all by default."),
	}, "task_id")},
	traits: func(a taskOutputArgs) callTraits { return callTraits{summary: string(a.ID), readOnly: !a.Block} },
	run:    runTaskOutput,
}

func runTaskOutput(ctx context.Context, in *Invocation, a taskOutputArgs) (Result, error) {
	filter, err := compile(a.Filter)
	if err := cmp.Or(in.checkTask(a.ID), err, notNegative("offset", a.Offset), notNegative("limit", a.Limit), notNegative("timeout", a.Timeout)); err != nil {
		return Result{}, err
	}
	if a.Block {
		if err := in.awaitTask(ctx, a.ID, cmp.Or(a.Timeout.duration(), longestDuration), wire.Ended); err != nil {
			return Result{}, err
		}
	}
	task, err := in.Ledger.TaskOutput(ctx, a.ID)
	if err != nil {
		return Result{}, err
	}
	for _, stream := range []*string{&task.Stdout, &task.Stderr} {
		var more bool
		*stream, more = a.lines(in.Caller.Redact(*stream), filter)
		task.Truncated = task.Truncated || more
	}
	result, err := in.taskResult(task)
	result.Read = readIfEnded(a.ID, task.Status)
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
