package tui

import (
	"cmp"
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/ui/crons"
	"github.com/skep/skep/skeptype"
)

// alwaysStale is for crons, whose next times and fires move on by themselves.
func alwaysStale(*model) bool { return true }

func cronList(backend Backend) screen {
	all := &list[client.Cron]{
		title: "Crons", keys: "enter history · p pause or resume",
		empty:  "There are no crons. Ask for one, such as: run the tests every weekday at 9.",
		source: source{isStale: alwaysStale},
		row: func(_ *model, cron client.Cron, width int) string {
			next, last := "", ""
			if cron.Status == skeptype.CronActive {
				next = cron.Next[0].Format("Mon 2 Jan 15:04 MST ")
			}
			if cron.LastRun != nil {
				last = crons.Status(*cron.LastRun)
			}
			return spread(cell(string(cron.Status), 12)+cell(string(cron.ID), 12)+" "+cell(last, max(len(last), 10))+" "+
				text.OneLine(crons.Work(cron), 200), faint.Render(next), width)
		},
		act: func(m *model, key string, cron client.Cron) tea.Cmd {
			switch key {
			case "enter":
				return m.push(cronHistory(backend, cron))
			case "p":
				return m.act(func(ctx context.Context) error {
					_, err := m.backend.PauseCron(ctx, cron.ID, cron.Status == skeptype.CronActive)
					return err
				}, func(error) {})
			}
			return nil
		},
	}
	return all.readWith(backend.Crons)
}

func cronHistory(backend Backend, cron client.Cron) screen {
	fires := &list[skeptype.CronRun]{
		title: string(cron.ID) + ": " + crons.Work(cron), keys: "enter read", empty: "It has not fired yet.",
		source: source{isStale: alwaysStale},
		header: func(m *model) []string { return wrapAll(cron.Warnings, m.width) },
		row: func(_ *model, run skeptype.CronRun, width int) string {
			return cell(run.ScheduledAt.Format("Mon 2 Jan 15:04"), 17) + cell(crons.Outcome(run), 29) +
				text.OneLine(cmp.Or(run.Error, run.Output), max(width-46, 1))
		},
		act: func(m *model, key string, run skeptype.CronRun) tea.Cmd {
			if key != "enter" {
				return nil
			}
			return m.push(firePage(run))
		},
	}
	return fires.readWith(func(ctx context.Context) ([]skeptype.CronRun, error) {
		history, err := backend.CronHistory(ctx, cron.ID)
		return history.Runs, err
	})
}

func firePage(run skeptype.CronRun) screen {
	shown := &page{
		title: string(run.SessionID) + ": " + crons.Outcome(run),
		content: func(m *model) blocks {
			said := strings.TrimSpace(run.Warning + "\n\n" + run.Error + "\n\n" + run.Output)
			return blocks{1, func(int) []string { return wrap(said, m.width) }}
		},
	}
	if !run.Removed {
		shown.keys = "o open its session"
		shown.act = func(m *model, key string) tea.Cmd {
			if key != "o" {
				return nil
			}
			return m.switchSession(run.SessionID)
		}
	}
	return shown
}

func wrapAll(lines []string, width int) (wrapped []string) {
	for _, line := range lines {
		wrapped = append(wrapped, wrap(line, width)...)
	}
	return wrapped
}
