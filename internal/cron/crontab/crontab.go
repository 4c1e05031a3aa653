// Package crontab turns the five fields of a crontab line into the RRULE that fires at the same times.
package crontab

import (
	"slices"
	"strconv"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

var shorthands = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
	"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}

// field is one of the five.
type field struct {
	name        string
	first, last int
	words       []string // for its values, from the first on
}

var (
	minuteField  = field{name: "minute", last: 59}
	hourField    = field{name: "hour", last: 23}
	dayField     = field{name: "day of the month", first: 1, last: 31}
	monthField   = field{"month", 1, 12, strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")}
	weekdayField = field{"day of the week", 0, 7, strings.Fields("sun mon tue wed thu fri sat")} // 7 is Sunday too.
	weekdayCodes = strings.Fields("SU MO TU WE TH FR SA")
)

// Rule is the RRULE of a line. A line that is malformed, or that no rule equals, is wire.ErrInvalid.
func Rule(line string) (string, error) {
	line = strings.ToLower(strings.TrimSpace(line))
	if spelled, isShort := shorthands[line]; isShort {
		line = spelled
	}
	written := strings.Fields(line)
	if len(written) != 5 {
		return "", wire.Invalidf(`%q is not the five fields of a crontab line: give the minute, hour, day of the month, `+
			`month and day of the week in quotes, such as "0 2 * * 1-5", with no seconds, zone or command`, text.OneLine(line, 60))
	}
	var values [5][]int // nil for all
	for i, f := range []field{minuteField, hourField, dayField, monthField, weekdayField} {
		var err error
		if values[i], err = f.parse(written[i]); err != nil {
			return "", err
		}
	}
	minutes, hours, days, months, weekdays := values[0], values[1], values[2], values[3], values[4]
	// Where neither field of days begins with a star, cron fires on the days that match either.
	isEither := written[2][0] != '*' && written[4][0] != '*'
	switch {
	case days != nil && weekdays != nil && isEither:
		return "", wire.Invalidf("no RRULE equals a line with both a day of the month and a day of the week, " +
			"since cron fires on either: make two crons, or for days that match both, write an RRULE with BYMONTHDAY and BYDAY")
	case days != nil && weekdays != nil:
		return "", wire.Invalidf("crons disagree on whether this line means the days that match both its fields of days, " +
			"or either: make two crons, or write an RRULE with BYMONTHDAY and BYDAY")
	case isEither:
		days, weekdays = nil, nil
	}
	frequency := "DAILY"
	if hours == nil && minutes == nil {
		frequency = "MINUTELY"
	} else if hours == nil {
		frequency = "HOURLY"
	} else if minutes == nil {
		minutes, _ = minuteField.parseRange("*")
	}
	weekday := func(day int) string { return weekdayCodes[day] }
	return "FREQ=" + frequency + part("BYMONTH", months, strconv.Itoa) + part("BYMONTHDAY", days, strconv.Itoa) +
		part("BYDAY", weekdays, weekday) + part("BYHOUR", hours, strconv.Itoa) + part("BYMINUTE", minutes, strconv.Itoa) +
		";BYSECOND=0", nil
}

func part(name string, values []int, spell func(int) string) string {
	if values == nil {
		return ""
	}
	spelled := make([]string, len(values))
	for i, value := range values {
		spelled[i] = spell(value)
	}
	return ";" + name + "=" + strings.Join(spelled, ",")
}

// parse lists a field's values in order, or returns nil if it has them all.
func (f field) parse(written string) (values []int, _ error) {
	for piece := range strings.SplitSeq(written, ",") {
		more, isValid := f.parseRange(piece)
		if !isValid {
			return nil, wire.Invalidf("%q is no %s in a crontab line: use *, a value from %d to %d, a rising range such as 1-5, "+
				"* or a range with a step such as */2 or 1-5/2, or a list of those", text.OneLine(piece, 40), f.name, f.first, f.last)
		}
		values = append(values, more...)
	}
	all := f.last - f.first + 1
	if f.name == weekdayField.name {
		all = len(weekdayCodes)
		for i := range values {
			values[i] %= all
		}
	}
	slices.Sort(values)
	if values = slices.Compact(values); len(values) == all {
		return nil, nil
	}
	return values, nil
}

func (f field) parseRange(written string) (values []int, isValid bool) {
	span, stride, hasStep := strings.Cut(written, "/")
	start, end, isRange := strings.Cut(span, "-")
	from, to, step := f.value(start), f.value(end), 1
	switch {
	case span == "*":
		from, to = f.first, f.last
	case !isRange && hasStep: // Crons disagree on what 5/10 means.
		return nil, false
	case !isRange:
		to = from
	case end == "sun" && from > 0:
		to = f.last
	}
	if hasStep {
		step, _ = strconv.Atoi(stride)
	}
	if from < f.first || from > to || to > f.last || step < 1 || step > f.last+1 {
		return nil, false
	}
	for value := from; value <= to; value += step {
		values = append(values, value)
	}
	return values, true
}

// value is negative for what is none.
func (f field) value(written string) int {
	if i := slices.Index(f.words, written); i >= 0 {
		return f.first + i
	}
	number, err := strconv.Atoi(written)
	if err != nil {
		return -1
	}
	return number
}
