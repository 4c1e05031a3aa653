package cron

import (
	"cmp"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/schedules/recur"
)

// NextTimes lists up to n times at which a rule would fire, from its From on, or else from now.
// env gives the default zone.
func NextTimes(when recur.Definition, env config.Env, n int) ([]time.Time, error) {
	const most = 100_000
	if n < 1 || n > most {
		return nil, wire.Invalidf("ask for 1 to %d times", most)
	}
	asked := when.From
	startOfRule, zoneOfRule := recur.StartOf(when.Rule)
	when.Zone = cmp.Or(when.Zone, zoneOfRule, env.ZoneName())
	when.Created = time.Now()
	if startOfRule != "" {
		when.From = "" // The rule has its own anchor.
	}
	series, err := recur.New(when)
	if err != nil {
		return nil, err
	}
	from, err := recur.ParseTime(cmp.Or(asked, startOfRule), series.Zone)
	if err != nil {
		return nil, err
	}
	from = cmp.Or(from, when.Created)
	return series.Next(from, n), series.CheckFires(from)
}
