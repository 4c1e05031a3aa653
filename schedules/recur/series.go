// Package recur says when a cron fires. [Series.From] is the one definition of that, for previews and schedules alike.
//
// Times are worked out on the wall clock, labelled as UTC, and only then turned into instants: both rrule-go
// and Temporal get daylight saving wrong.
package recur

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/skep/skep/internal/wire"
)

// Definition is a cron's timing as a person wrote it. One of Rule and At is set.
type Definition struct {
	Rule    string    `json:"rrule,omitempty"`
	At      string    `json:"at,omitempty"`
	From    string    `json:"from,omitempty"`
	Until   string    `json:"until,omitempty"`
	Zone    string    `json:"zone"`
	Created time.Time `json:"created"` // the anchor, where there is no From
}

// Series is a checked definition.
type Series struct {
	Zone                      *time.Location
	At, ValidFrom, ValidUntil time.Time // zero where not given

	rule     *rule
	clock    *time.Location // whose wall the rule counts
	earliest int64          // on that wall; nothing before it is an occurrence, or counts as one
	last     int64          // instant
}

// Temporal's calendars end with this year.
const lastYear = 2100

var endOfTime = time.Date(lastYear+1, 1, 1, 0, 0, -1, 0, time.UTC)

// New checks a definition. What is wrong with it is wire.ErrInvalid.
func New(d Definition) (s *Series, err error) {
	if (d.Rule == "") == (d.At == "") {
		return nil, wire.Invalidf("give either a rule, for a cron that recurs, or a time, for one that fires once")
	}
	s = &Series{}
	s.Zone, err = loadZone(d.Zone)
	if err != nil {
		return nil, err
	}
	start, rest := splitStart(d.Rule)
	s.ValidFrom, err = anchorOf(d.From, start, s.Zone)
	if err != nil {
		return nil, err
	}
	s.ValidUntil, err = parseTime(d.Until, s.Zone, endOfDay)
	if err != nil {
		return nil, err
	}
	s.At, err = parseTime(d.At, s.Zone, startOfDay)
	if err != nil {
		return nil, err
	}
	s.last = min(cmp.Or(s.ValidUntil, endOfTime).Unix(), endOfTime.Unix())
	if d.Rule != "" {
		err = s.recur(rest, d.Created)
	}
	return s, err
}

func (s *Series) recur(written string, created time.Time) (err error) {
	s.rule, err = parseRule(written, s.Zone)
	if err != nil {
		return err
	}
	anchor := s.ValidFrom
	s.earliest = wall(anchor)
	if anchor.IsZero() {
		anchor = created.In(s.Zone).Truncate(time.Second)
		s.earliest = wall(anchor) + 1 // This makes COUNT=3 fire three times.
		if len(s.rule.Byhour)+len(s.rule.Byminute) > 0 {
			anchor = anchor.Add(-time.Duration(anchor.Minute()*60+anchor.Second()) * time.Second)
		}
	}
	s.rule.anchorAt(wall(anchor))
	s.clock = s.Zone
	s.last = min(s.last, cmp.Or(s.rule.Until, endOfTime).Unix())
	if _, offset := anchor.Zone(); s.rule.countsElapsed() {
		s.clock = time.FixedZone("", offset)
	}
	return nil
}

// From yields the occurrences at or after a time, in order, as Unix seconds.
func (s *Series) From(from time.Time) iter.Seq[int64] {
	first := max(from.Add(time.Second-1).Unix(), s.ValidFrom.Unix())
	return func(yield func(int64) bool) {
		all := slices.Values([]int64{s.At.Unix()})
		if s.rule != nil {
			all = s.instants(first)
		}
		for instant := range all {
			if instant > s.last || instant >= first && !yield(instant) {
				return
			}
		}
	}
}

// Next lists up to n occurrences at or after a time.
func (s *Series) Next(from time.Time, n int) []time.Time {
	times := []time.Time{}
	for instant := range s.From(from) {
		if len(times) < n {
			times = append(times, time.Unix(instant, 0).In(s.Zone))
		}
		if len(times) >= n {
			break
		}
	}
	return times
}

// instants may begin somewhat before first.
func (s *Series) instants(first int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		// A missing time moves forward, perhaps past the next day's first, so each day waits for the next.
		var held []int64
		for midnight, seconds := range s.counted() {
			if midnight+2*day < first {
				continue
			}
			shift := shiftAround(midnight, s.clock)
			sure, _ := slices.BinarySearch(held, midnight-max(shift.before, shift.after))
			for _, instant := range held[:sure] {
				if !yield(instant) {
					return
				}
			}
			held = slices.Delete(held, 0, sure)
			for _, second := range seconds {
				held = append(held, shift.instant(midnight+int64(second)))
			}
			slices.Sort(held)
			held = slices.Compact(held)
		}
		slices.Values(held)(yield)
	}
}

// counted is the rule's days and their times, from the anchor until COUNT is used up.
func (s *Series) counted() iter.Seq2[int64, []int] {
	return func(yield func(int64, []int) bool) {
		left := s.rule.Count
		for midnight, seconds := range s.rule.expand() {
			early, _ := slices.BinarySearch(seconds, int(s.earliest-midnight))
			seconds = seconds[early:]
			if s.rule.Count > 0 {
				seconds = seconds[:min(len(seconds), left)]
			}
			left -= len(seconds)
			if !yield(midnight, seconds) || s.rule.Count > 0 && left == 0 {
				return
			}
		}
	}
}

// Period describes a series that is no more than a fixed length of time, repeated: its occurrences
// are the phases, counted from the Unix epoch, up to last. If it is anything else, every is zero.
func (s *Series) Period() (every int64, phases []int64, last int64) {
	r := s.rule
	if r == nil || !r.countsElapsed() || r.Count > 0 || r.filtersPeriods() || r.step() > 366*day {
		return 0, nil, 0
	}
	_, offset := time.Unix(0, 0).In(s.clock).Zone()
	for _, second := range r.withinPeriod() {
		phases = append(phases, mod(r.firstPeriod()+int64(second-offset), r.step()))
	}
	return r.step(), phases, s.last
}

// gapsChecked covers a rule's pattern many times over, and takes milliseconds.
const gapsChecked = 50_000

// CheckFires refuses a series with nothing left after now.
func (s *Series) CheckFires(now time.Time) error {
	switch {
	case len(s.Next(now, 1)) > 0:
		return nil
	case s.rule == nil && s.At.Before(now):
		return wire.Invalidf("%s is in the past: it is now %s", s.At.Format(time.RFC3339),
			now.In(s.Zone).Format(time.RFC3339))
	case s.rule == nil:
		return wire.Invalidf("it would never fire: %s is outside its valid times, or after the year %d",
			s.At.Format(time.RFC3339), lastYear)
	case s.last < now.Unix() || len(s.Next(time.Time{}, 1)) > 0:
		return wire.Invalidf(
			"the rule would never fire: its end is in the past. Check COUNT, UNTIL and the valid times")
	}
	return wire.Invalidf(
		"the rule would never fire: no time from its start to its end, or the year %d, matches all its parts", lastYear)
}

// CheckRate refuses a series that fires more than once a minute.
func (s *Series) CheckRate(now time.Time) error {
	var previous int64
	checked := 0
	for instant := range s.From(now) {
		if instant-previous < 60 {
			return wire.Invalidf("the rule fires twice within %d s, and the limit is once a minute: "+
				"use FREQ=MINUTELY or slower", instant-previous)
		}
		previous, checked = instant, checked+1
		if checked == gapsChecked {
			break
		}
	}
	return nil
}
