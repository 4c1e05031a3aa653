package task

import (
	"context"
	"regexp"
	"strings"

	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/skeptype"
)

// AwaitLine returns once a task has printed a line that matches, or has ended. The line may be an old one, and need
// not have its end yet, since a prompt has none.
func AwaitLine(ctx context.Context, r runs.Client, id skeptype.ID, pattern *regexp.Regexp) error {
	searched := int64(0)
	return proc.Poll(ctx, func() (bool, error) {
		task, err := Status(ctx, r, id)
		printed := task.StdoutBytes + task.StderrBytes
		if err != nil || task.Status.Ended() || printed == searched {
			return task.Status.Ended(), err
		}
		searched = printed
		output, err := Output(ctx, r, id)
		_, found := FindLine(output, pattern)
		return found, err
	})
}

// FindLine finds the first line of a task's output that matches, as a model would be shown it.
func FindLine(output skeptype.TaskOutput, pattern *regexp.Regexp) (_ string, found bool) {
	for _, stream := range []string{output.Stdout, output.Stderr} {
		for line := range strings.Lines(keeper.ForModel(stream)) {
			if line = strings.TrimSuffix(line, "\n"); pattern.MatchString(line) {
				return line, true
			}
		}
	}
	return "", false
}
