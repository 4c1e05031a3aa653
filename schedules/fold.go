package schedules

import (
	"slices"
	"time"

	"go.temporal.io/api/schedule/v1"
)

// field is a part of a UTC time.
type field int

const (
	year field = iota
	month
	day
	hour
	minute
	second
	fields
)

const firstYear = 2000

// span is the field's value at an instant, and the instant at which that changes.
func (f field) span(instant int64) (value int, end int64) {
	within := func(length, count int64) (int, int64) {
		return int(instant / length % count), (instant/length + 1) * length
	}
	switch f {
	case minute:
		return within(60, 60)
	case hour:
		return within(3600, 24)
	}
	y, m, d := time.Unix(instant, 0).UTC().Date()
	switch f {
	case day:
		value, d = d, d+1
	case month:
		value, m, d = int(m), m+1, 1
	default:
		value, y, m, d = y-firstYear, y+1, 1, 1
	}
	return value, time.Date(y, m, d, 0, 0, 0, 0, time.UTC).Unix()
}

// set holds values up to 127.
type set [2]uint64

func (s *set) add(value int)     { s[value/64] |= 1 << (value % 64) }
func (s set) has(value int) bool { return s[value/64]&(1<<(value%64)) != 0 }

// calendar matches every time whose fields are all in their sets.
type calendar [fields]set

// fold describes sorted instants, which agree in the fields before f, as few calendars: where two
// values of a field have the same calendar below them, they share it.
func fold(instants []int64, f field) (calendars []calendar) {
	if f == second {
		var only calendar
		for _, instant := range instants {
			only[second].add(int(instant % 60))
		}
		return []calendar{only}
	}
	places := map[calendar]int{}
	for len(instants) > 0 {
		value, end := f.span(instants[0])
		size, _ := slices.BinarySearch(instants, end)
		for _, below := range fold(instants[:size], f+1) {
			place, known := places[below]
			if !known {
				place, calendars = len(calendars), append(calendars, below)
				places[below] = place
			}
			calendars[place][f].add(value)
		}
		instants = instants[size:]
	}
	return calendars
}

func (c calendar) spec() *schedule.StructuredCalendarSpec {
	return &schedule.StructuredCalendarSpec{
		Year: c[year].ranges(firstYear), Month: c[month].ranges(0), DayOfMonth: c[day].ranges(0),
		DayOfWeek: []*schedule.Range{{End: 6}},
		Hour:      c[hour].ranges(0), Minute: c[minute].ranges(0), Second: c[second].ranges(0),
	}
}

func (s set) ranges(base int32) (ranges []*schedule.Range) {
	for value := range 128 {
		if !s.has(value) {
			continue
		}
		if value == 0 || !s.has(value-1) {
			ranges = append(ranges, &schedule.Range{Start: base + int32(value)})
		}
		ranges[len(ranges)-1].End = base + int32(value)
	}
	return ranges
}
