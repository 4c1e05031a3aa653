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

// Status is how a fire ended, and whether that has been mended.
func Status(run skeptype.CronRun) string {
	if run.CompletedSince {
		return string(run.Status) + ", since completed"
	}
	return string(run.Status)
}

// Outcome is a fire's status, and what has become of it.
func Outcome(run skeptype.CronRun) string {
	said := Status(run)
	if run.Quiet {
		said += ", not sent"
	}
	if run.Removed {
		said += ", removed"
	}
	return said
}
