package cron

import (
	"github.com/skep/skep/internal/engine/service"
	"github.com/skep/skep/skeptype"
)

// ReportCreated describes a cron that has just been made, with what its maker should know.
func (cs Crons) ReportCreated(id skeptype.CronID) (skeptype.Cron, error) {
	c, err := cs.Read(id)
	if err != nil {
		return skeptype.Cron{}, err
	}
	described, err := c.Report()
	if !service.Installed(cs.Home) {
		described.Warnings = append(described.Warnings,
			`After a reboot it will not fire until skep next runs. "skep engine install" starts the engine at login.`)
	}
	if c.Policy.Mode == skeptype.ModeManual {
		described.Warnings = append(described.Warnings,
			`In permission mode manual, a fire that would change a file or run a command waits for "skep approvals", `+
				"and is denied shortly before the next fire. --permission auto or --allow lets it work alone.")
	}
	return described, err
}
