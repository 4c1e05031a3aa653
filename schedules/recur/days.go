package recur

import (
	"iter"
	"slices"
	"time"

	"github.com/teambition/rrule-go"
)

// rule is a checked RRULE. rrule-go finds its days. Their times, and BYSETPOS, are arithmetic: for
// those it can loop for ever, and it miscounts a first week.
type rule struct {
	rrule.ROption
	anchor time.Time // on the wall
}

var weekdays = []rrule.Weekday{rrule.MO, rrule.TU, rrule.WE, rrule.TH, rrule.FR, rrule.SA, rrule.SU}

func weekdayOf(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

// anchorAt fills in the parts that the rule leaves to its start.
func (r *rule) anchorAt(wall int64) {
	r.anchor = utc(wall)
	if len(r.Byweekno)+len(r.Byyearday)+len(r.Bymonthday)+len(r.Byweekday) == 0 {
		if r.Freq == rrule.YEARLY {
			r.Bymonth = orElse(r.Bymonth, int(r.anchor.Month()))
		}
		if r.Freq <= rrule.MONTHLY {
			r.Bymonthday = []int{r.anchor.Day()}
		}
		if r.Freq == rrule.WEEKLY {
			r.Byweekday = []rrule.Weekday{weekdays[weekdayOf(r.anchor)]}
		}
	}
	// An interval that reaches past the end of time may as well not overflow.
	r.Interval = min(max(r.Interval, 1), int(300*366*day/r.unit()))
}

func orElse(given []int, fallback int) []int {
	if len(given) == 0 {
		return []int{fallback}
	}
	return slices.Compact(slices.Sorted(slices.Values(given)))
}

// expand yields each day's midnight, and the seconds of that day, in order. It starts with the anchor's whole period.
func (r *rule) expand() iter.Seq2[int64, []int] {
	if r.Freq > rrule.DAILY {
		return r.expandSubDaily()
	}
	return func(yield func(int64, []int) bool) {
		seconds, days := r.withinPeriod(), r.days()
		for len(days) > 0 && len(seconds) > 0 {
			size := 1
			for len(r.Bysetpos) > 0 && size < len(days) && r.periodOf(utc(days[size])).Equal(r.periodOf(utc(days[0]))) {
				size++
			}
			if !r.yieldPeriod(days[:size], seconds, yield) {
				return
			}
			days = days[size:]
		}
	}
}

func (r *rule) yieldPeriod(days []int64, seconds []int, yield func(int64, []int) bool) bool {
	if len(r.Bysetpos) == 0 {
		return yield(days[0], seconds)
	}
	picked := make([][]int, len(days))
	for _, index := range r.positions(len(days) * len(seconds)) {
		picked[index/len(seconds)] = append(picked[index/len(seconds)], seconds[index%len(seconds)])
	}
	for i, midnight := range days {
		if len(picked[i]) > 0 && !yield(midnight, picked[i]) {
			return false
		}
	}
	return true
}

// positions is the indexes, in order, that BYSETPOS picks from a set.
func (r *rule) positions(size int) (indexes []int) {
	for _, position := range r.Bysetpos {
		if position > 0 && position <= size {
			indexes = append(indexes, position-1)
		} else if position < 0 && -position <= size {
			indexes = append(indexes, size+position)
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// periodOf is the first day of the year, month, week or day that a time is in.
func (r *rule) periodOf(t time.Time) time.Time {
	year, month, date := t.Date()
	switch r.Freq {
	case rrule.YEARLY:
		month, date = 1, 1
	case rrule.MONTHLY:
		date = 1
	case rrule.WEEKLY:
		date -= r.daysIntoWeek(t)
	}
	return time.Date(year, month, date, 0, 0, 0, 0, time.UTC)
}

func (r *rule) daysIntoWeek(t time.Time) int { return (weekdayOf(t) - r.Wkst.Day() + 7) % 7 }

// days lists the midnights that the rule's day parts match.
func (r *rule) days() (days []int64) {
	var plain, ordinal []rrule.Weekday
	for _, weekday := range r.Byweekday {
		if inMonth := r.Freq == rrule.MONTHLY || len(r.Bymonth) > 0; weekday.N() == 0 {
			plain = append(plain, weekday)
		} else if !inMonth || max(weekday.N(), -weekday.N()) <= 5 {
			ordinal = append(ordinal, weekday)
		}
	}
	if len(r.Byweekday) == 0 {
		plain = weekdays
	}
	// Given both kinds at once, rrule-go takes the days that match both.
	days = append(r.daysOn(plain), r.daysOn(ordinal)...)
	slices.Sort(days)
	return slices.DeleteFunc(slices.Compact(days), func(midnight int64) bool { return !r.inWeeks(utc(midnight)) })
}

// rrule-go searches on to the year 9999 for a day that never comes. The calendar repeats every 400 years,
// so it is asked about the last such stretch, where it has little left to search.
const yearsAhead = 19 * 400

func (r *rule) daysOn(weekdays []rrule.Weekday) (days []int64) {
	options := rrule.ROption{
		Freq: r.Freq, Interval: r.Interval, Wkst: r.Wkst, Bymonth: r.Bymonth, Bymonthday: r.Bymonthday,
		Byyearday: r.Byyearday, Byweekday: weekdays,
		// To the end of the period that the end of time is in, for BYSETPOS to count back from.
		Dtstart: r.periodOf(r.anchor).AddDate(yearsAhead, 0, 0), Until: endOfTime.AddDate(yearsAhead+1, 0, 0),
	}
	if r.Freq > rrule.DAILY {
		options.Freq, options.Interval = rrule.DAILY, 1
	}
	expansion, err := rrule.NewRRule(options)
	if len(weekdays) == 0 || err != nil {
		return nil
	}
	const secondsAhead = yearsAhead / 400 * 146_097 * day
	for _, date := range expansion.All() {
		days = append(days, date.Unix()-secondsAhead)
	}
	return days
}

// inWeeks applies BYWEEKNO, for which rrule-go finds a week 53 in years that have none.
func (r *rule) inWeeks(date time.Time) bool {
	if len(r.Byweekno) == 0 {
		return true
	}
	// A week belongs to the year that has its fourth day.
	fourth := date.AddDate(0, 0, 3-r.daysIntoWeek(date))
	daysLeft := time.Date(fourth.Year(), 12, 31, 0, 0, 0, 0, time.UTC).YearDay() - fourth.YearDay()
	return slices.Contains(r.Byweekno, (fourth.YearDay()+6)/7) || slices.Contains(r.Byweekno, -daysLeft/7-1)
}
