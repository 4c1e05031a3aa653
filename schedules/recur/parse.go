package recur

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/teambition/rrule-go"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

var (
	startPattern    = regexp.MustCompile(`(?i)DTSTART((?:;[A-Z]+=[^:;\s]+)*)\s*[:=]\s*([0-9TZ]+)`)
	zonePattern     = regexp.MustCompile(`(?i);TZID="?([^;"]+)`)
	crontabPattern  = regexp.MustCompile(`^\s*(@[a-z]+|[0-9*][^\s=]*(\s+[^\s=]+){4,5})\s*$`)
	separatorSpaces = regexp.MustCompile(`\s*([;=,:])\s*`)
)

// start is a DTSTART line.
type start struct{ time, zone string }

func splitStart(written string) (found start, rest string) {
	match := startPattern.FindStringSubmatch(written)
	if match == nil {
		return found, written
	}
	found.time = match[2]
	if strings.HasSuffix(strings.ToUpper(found.time), "Z") {
		found.zone = "UTC"
	}
	if zone := zonePattern.FindStringSubmatch(match[1]); zone != nil {
		found.zone = zone[1]
	}
	return found, strings.Replace(written, match[0], "", 1)
}

// StartOf is the time and the zone of a rule's DTSTART line, as far as it has them.
func StartOf(rule string) (time, zone string) {
	found, _ := splitStart(rule)
	return found.time, found.zone
}

func anchorOf(from string, line start, zone *time.Location) (time.Time, error) {
	if line.zone != "" && line.zone != "UTC" && line.zone != zone.String() {
		return time.Time{}, wire.Invalidf("the rule's DTSTART is in %s, and the cron in %s: name one zone",
			text.OneLine(line.zone, 60), zone)
	}
	given, fromErr := parseTime(from, zone, startOfDay)
	inRule, err := parseTime(line.time, zone, startOfDay)
	err = cmp.Or(fromErr, err)
	if err == nil && !given.IsZero() && !inRule.IsZero() && !given.Equal(inRule) {
		err = wire.Invalidf("the rule's DTSTART and the cron's start differ, and each would be its anchor: give one")
	}
	return cmp.Or(given, inRule), err
}

const (
	maxRuleBytes = 8 << 10
	example      = "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=9"
)

func parseRule(written string, zone *time.Location) (*rule, error) {
	if len(written) > maxRuleBytes {
		return nil, wire.Invalidf("the rule is over %d KB: split it into several crons", maxRuleBytes>>10)
	}
	if crontabPattern.MatchString(written) {
		return nil, wire.Invalidf(`%q is a crontab line: write an RRULE, or give it to --crontab. `+
			`"0 9 * * 1-5" is %s, and "*/15 * * * *" is FREQ=MINUTELY;BYMINUTE=0,15,30,45`,
			text.OneLine(written, 60), example)
	}
	parts, err := partsOf(written)
	if err != nil {
		return nil, err
	}
	var plain []string
	for name, value := range parts {
		if name != "UNTIL" {
			plain = append(plain, name+"="+value)
		}
	}
	slices.Sort(plain)
	options, err := rrule.StrToROption(strings.Join(plain, ";"))
	if err != nil {
		return nil, malformed(text.OneLine(strings.TrimPrefix(err.Error(), "strconv.Atoi: "), 100))
	}
	r := &rule{ROption: *options}
	r.Until, err = parseTime(parts["UNTIL"], zone, endOfDay)
	if err != nil {
		return nil, err
	}
	return r, r.check(parts)
}

func malformed(cause string) error {
	return wire.Invalidf("the rule is not a valid RRULE: %s. One looks like %s", cause, example)
}

// partsOf forgives letter case, spaces, "RRULE:" and stray semicolons.
func partsOf(written string) (map[string]string, error) {
	tidy := strings.Replace(separatorSpaces.ReplaceAllString(strings.ToUpper(written), "$1"), "RRULE:", "", 1)
	parts := map[string]string{}
	for _, part := range strings.Fields(strings.ReplaceAll(tidy, ";", " ")) {
		name, value, _ := strings.Cut(part, "=")
		switch {
		case value == "":
			return nil, malformed(text.OneLine(part, 40) + " is not NAME=VALUE")
		case parts[name] != "":
			return nil, malformed(text.OneLine(name, 40) + " comes twice")
		}
		parts[name] = value
	}
	if parts["FREQ"] == "" {
		return nil, malformed("it has no FREQ")
	}
	return parts, nil
}

// check refuses what RFC 5545 forbids. rrule-go would guess at it, or panic.
func (r *rule) check(parts map[string]string) error {
	bounded := r.ROption
	bounded.Bysecond = slices.DeleteFunc(slices.Clone(r.Bysecond), isLeapSecond)
	if _, err := rrule.NewRRule(bounded); err != nil {
		return malformed(err.Error())
	}
	has := func(name string) bool { return parts[name] != "" }
	ordinals := slices.ContainsFunc(r.Byweekday, isOrdinal)
	for _, check := range []struct {
		wrong bool
		cause string
	}{
		{has("BYEASTER") || has("DTSTART"), "it has a part that RFC 5545 does not"},
		{has("COUNT") && r.Count < 1 || has("INTERVAL") && r.Interval < 1, "COUNT and INTERVAL must be 1 or more"},
		{has("COUNT") && has("UNTIL"), "it may have COUNT or UNTIL, but not both"},
		{
			ordinals && (r.Freq > rrule.MONTHLY || has("BYWEEKNO")),
			"a numbered BYDAY, such as 2MO, needs FREQ=MONTHLY or YEARLY, and no BYWEEKNO",
		},
		{has("BYMONTHDAY") && r.Freq == rrule.WEEKLY, "BYMONTHDAY cannot go with FREQ=WEEKLY"},
		{
			has("BYYEARDAY") && r.Freq > rrule.YEARLY && r.Freq <= rrule.DAILY,
			"BYYEARDAY cannot go with FREQ=DAILY, WEEKLY or MONTHLY",
		},
		{has("BYWEEKNO") && r.Freq != rrule.YEARLY, "BYWEEKNO needs FREQ=YEARLY"},
	} {
		if check.wrong {
			return malformed(check.cause)
		}
	}
	return nil
}

func isOrdinal(weekday rrule.Weekday) bool { return weekday.N() != 0 }
func isLeapSecond(second int) bool         { return second == 60 }
