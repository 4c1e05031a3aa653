package cron

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/skep/skep/internal/engine/service"
	"github.com/skep/skep/skeptype"
)

// ReportCreated describes a cron that has just been made, with what its maker should know.
func (cs Crons) ReportCreated(ctx context.Context, id skeptype.CronID) (skeptype.Cron, error) {
	described, err := cs.Report(ctx, id)
	if err != nil {
		return described, err
	}
	if !service.Installed(cs.Home) {
		described.Warnings = append(described.Warnings,
			`After a reboot it will not fire until skep next runs. "skep engine install" starts the engine at login.`)
	}
	if described.Permission == skeptype.ModeManual {
		described.Warnings = append(described.Warnings,
			`In permission mode manual, a fire that would change a file or run a command waits for "skep approvals", `+
				"and is denied shortly before the next fire. --permission auto or --allow lets it work alone.")
	}
	described.Warnings = append(described.Warnings, doubts(described, true, time.Now())...)
	return described, nil
}

// doubts names what may be a slip in a cron that has just been made or changed.
func doubts(c skeptype.Cron, hasNewRule bool, now time.Time) (found []string) {
	// A rule names no year, so a date that has just passed means next year's.
	const nearlyAYear = 330 * 24 * time.Hour
	if start := cmp.Or(c.ValidFrom, &now); hasNewRule && c.RRule != "" && len(c.Next) > 0 &&
		min(c.Next[0].Sub(now), c.Next[0].Sub(*start)) > nearlyAYear {
		which := "first"
		if len(c.Next) == 1 {
			which = "only"
		}
		found = append(found, fmt.Sprintf("Its %s fire is not until %s, %d days from now. If a time that has just passed "+
			"was meant, change the rule, or give one time in its place.", which, c.Next[0].Format("2006-01-02 15:04 MST"),
			int(c.Next[0].Sub(now).Round(24*time.Hour).Hours())/24))
	}
	if c.NotifyOn != skeptype.NotifyAlways && len(c.Notify) == 0 {
		found = append(found, "It has no channel, so no fire is sent anywhere: --notify names one.")
	}
	return found
}
