package recur

import (
	"iter"
	"slices"

	"github.com/teambition/rrule-go"
)

// unit is the seconds in one period of the rule's frequency, at least.
func (r *rule) unit() int64 {
	return [...]int64{365 * day, 28 * day, 7 * day, day, 3600, 60, 1}[r.Freq]
}

func (r *rule) step() int64 { return r.unit() * int64(r.Interval) }

func (r *rule) firstPeriod() int64 { return r.anchor.Unix() - mod(r.anchor.Unix(), r.unit()) }

// countsElapsed reports whether the rule takes no notice of clock changes.
func (r *rule) countsElapsed() bool {
	return r.Freq > rrule.DAILY && len(r.Byhour)+len(r.Byweekday)+len(r.Bymonth)+len(r.Bymonthday)+len(r.Byyearday) == 0
}

// filtersPeriods reports whether BYMINUTE or BYSECOND leaves whole periods out.
func (r *rule) filtersPeriods() bool {
	return r.Freq >= rrule.MINUTELY && len(r.Byminute) > 0 || r.Freq == rrule.SECONDLY && len(r.Bysecond) > 0
}

// withinPeriod is the seconds, in order, at which the rule fires within one day, hour, minute or second.
func (r *rule) withinPeriod() (all []int) {
	hours := []int{0}
	minutes := []int{0}
	seconds := []int{0}
	if r.Freq < rrule.HOURLY {
		hours = orElse(r.Byhour, r.anchor.Hour())
	}
	if r.Freq < rrule.MINUTELY {
		minutes = orElse(r.Byminute, r.anchor.Minute())
	}
	if r.Freq < rrule.SECONDLY {
		seconds = slices.DeleteFunc(orElse(r.Bysecond, r.anchor.Second()), isLeapSecond)
	}
	for _, hour := range hours {
		for _, minute := range minutes {
			for _, second := range seconds {
				all = append(all, hour*3600+minute*60+second)
			}
		}
	}
	if r.Freq <= rrule.DAILY || len(r.Bysetpos) == 0 {
		return all
	}
	var picked []int
	for _, index := range r.positions(len(all)) {
		picked = append(picked, all[index])
	}
	return picked
}

func (r *rule) expandSubDaily() iter.Seq2[int64, []int] {
	return func(yield func(int64, []int) bool) {
		// Days whose first period starts at the same second are alike, which bounds the work however seldom the rule
		// fires.
		within, byPhase := r.withinPeriod(), map[int64][]int{}
		for _, midnight := range r.days() {
			phase := mod(r.firstPeriod()-midnight, r.step())
			seconds, known := byPhase[phase]
			if !known {
				seconds = r.secondsFrom(phase, within)
				byPhase[phase] = seconds
			}
			if len(seconds) > 0 && !yield(midnight, seconds) {
				return
			}
		}
	}
}

func (r *rule) secondsFrom(phase int64, within []int) (seconds []int) {
	allows := func(filter []int, value int) bool { return len(filter) == 0 || slices.Contains(filter, value) }
	for start := int(phase); start < day; start += int(r.step()) {
		if allows(r.Byhour, start/3600) && (r.Freq < rrule.MINUTELY || allows(r.Byminute, start/60%60)) &&
			(r.Freq < rrule.SECONDLY || allows(r.Bysecond, start%60)) {
			for _, second := range within {
				seconds = append(seconds, start+second)
			}
		}
	}
	return seconds
}
