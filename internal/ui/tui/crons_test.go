package tui

import (
	"context"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

var nightlyRuns = []skeptype.CronRun{
	{SessionID: "nightly-2", ScheduledAt: noon, Status: client.Failed, Error: "make test failed", Output: "TestExpiry is red."},
	{SessionID: "nightly-1", ScheduledAt: noon.AddDate(0, 0, -1), Status: client.Completed, Output: "Green.", Quiet: true, Removed: true},
}

func (*recorder) Crons(context.Context) ([]client.Cron, error) {
	return []client.Cron{{
		ID: "nightly", Prompt: "Run the tests", Status: skeptype.CronActive, Next: []time.Time{noon.AddDate(0, 0, 1)},
		LastRun: &nightlyRuns[0],
	}}, nil
}

func (*recorder) CronHistory(context.Context, client.CronID) (client.CronHistory, error) {
	return client.CronHistory{Runs: nightlyRuns}, nil
}

func TestTheListOfCronsOpensTheirHistories(t *testing.T) {
	m, _ := newTestModel(t)
	after := func(keys string) string {
		m.press(keys)
		if read := m.reloadScreen(); read != nil {
			m.Update(read())
		}
		return m.shown()
	}
	m.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	assert.Regexp(t, `ACTIVE +nightly +failed +Run the tests +Wed 2 Jan 12:00 UTC`, after("/crons\r"))
	assert.Regexp(t, `Tue 1 Jan 12:00 +failed +make test failed\n.*completed, not sent, removed +Green.`, after("\r"))
	assert.Regexp(t, `(?s)o open its session.*make test failed.*TestExpiry is red.`, after("\r"))
	assert.NotContains(t, after("\x1bj\r"), "open its session")
}
