// Package crons puts a cron into words, in the same way for every front end.
package crons

import (
	"cmp"
	"path/filepath"

	"github.com/skep/skep/skeptype"
)

// Work is what each fire of a cron does.
func Work(cron skeptype.Cron) string {
	return cmp.Or(cron.Prompt, "pipeline "+filepath.Base(cron.Pipeline))
}

// Outcome is a fire's status, and what has become of it.
func Outcome(run skeptype.CronRun) string {
	said := string(run.Status)
	if run.Quiet {
		said += ", not sent"
	}
	if run.Removed {
		said += ", removed"
	}
	return said
}
