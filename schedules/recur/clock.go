package recur

import (
	"strings"
	"time"
	_ "time/tzdata" // for machines that have none

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const day = 24 * 60 * 60

func mod(a, b int64) int64 { return (a%b + b) % b }

// wall is what a time's own clock shows, as if that were UTC.
func wall(t time.Time) int64 {
	_, offset := t.Zone()
	return t.Unix() + int64(offset)
}

func utc(wall int64) time.Time { return time.Unix(wall, 0).UTC() }

func offsetAt(instant int64, zone *time.Location) int64 {
	_, offset := time.Unix(instant, 0).In(zone).Zone()
	return int64(offset)
}

// shift is a zone's offsets before and after a day.
type shift struct {
	zone          *time.Location
	before, after int64
}

func shiftAround(midnight int64, zone *time.Location) shift {
	return shift{zone: zone, before: offsetAt(midnight-day, zone), after: offsetAt(midnight+2*day, zone)}
}

// instant reads a missing or repeated wall time under the offset before the change, as RFC 5545 section 3.3.5 says.
func (s shift) instant(wall int64) int64 {
	if s.before != s.after && offsetAt(wall-s.before, s.zone) != s.before && offsetAt(wall-s.after, s.zone) == s.after {
		return wall - s.after
	}
	return wall - s.before
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, wire.Invalidf("unknown time zone %q: give its IANA name, such as Europe/Paris or UTC",
			text.OneLine(name, 60))
	}
	return zone, nil
}

// A bare date stands for one of these seconds of its day.
const (
	startOfDay = 0
	endOfDay   = day - 1
)

var (
	instantLayouts = []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "20060102T150405Z0700",
	}
	wallLayouts = []string{"2006-01-02T15:04:05", "2006-01-02T15:04", "20060102T150405"}
	dateLayouts = []string{time.DateOnly, "20060102"}
)

func parseAny(layouts []string, written string) (time.Time, bool) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, written); err == nil && parsed.Year() >= 1900 {
			return parsed, true
		}
	}
	return time.Time{}, false
}

// parseTime gives a time whose clock shows what was written, even if the zone skips it. Nothing gives zero.
func parseTime(written string, zone *time.Location, ofBareDate int64) (time.Time, error) {
	tidy := strings.ToUpper(strings.Join(strings.Fields(written), "T"))
	if parsed, ok := parseAny(instantLayouts, tidy); ok {
		return parsed.Truncate(time.Second).In(zone), nil
	}
	parsed, ok := parseAny(wallLayouts, tidy)
	shown := parsed.Unix()
	if date, isDate := parseAny(dateLayouts, tidy); isDate {
		shown, ok = date.Unix()+ofBareDate, true
	}
	switch {
	case tidy == "":
		return time.Time{}, nil
	case !ok:
		return time.Time{}, wire.Invalidf(
			"%q is not a time from 1900 on: write it as 2026-08-01T09:00, with an offset if you like, or as a date",
			text.OneLine(written, 60))
	}
	instant := shiftAround(shown-mod(shown, day), zone).instant(shown)
	return time.Unix(instant, 0).In(time.FixedZone("", int(shown-instant))), nil
}

// ParseTime reads a time as a cron's definition would.
func ParseTime(written string, zone *time.Location) (time.Time, error) {
	return parseTime(written, zone, startOfDay)
}
