package search

import (
	"regexp/syntax"
	"unicode/utf8"
)

// shape is a row of sets of characters that every match must have, such as three capitals and then three digits.
// It does for a pattern that has no word in it what a word does for any other.
type shape struct {
	// places has, for each byte, a bit for each place of the row that takes it.
	places [256]uint64
	length int
}

const maxShapeLength = 64

// shapeOf finds the longest row of single ASCII characters in a pattern.
func shapeOf(re *syntax.Regexp) (longest shape) {
	var row shape
	add := func(ranges []rune) {
		if ranges == nil {
			row = shape{}
		} else if row.length < maxShapeLength {
			row.add(ranges)
		}
		if row.length > longest.length {
			longest = row
		}
	}
	var visit func(*syntax.Regexp)
	visit = func(re *syntax.Regexp) {
		switch {
		case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture:
			for _, part := range re.Sub {
				visit(part)
			}
		case re.Op == syntax.OpCharClass:
			add(plainRanges(re.Rune))
		case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0:
			for _, r := range re.Rune {
				add(plainRanges([]rune{r, r}))
			}
		case re.Op == syntax.OpPlus && re.Sub[0].Op == syntax.OpCharClass: // It ends one row, and starts the next.
			visit(re.Sub[0])
			add(nil)
			visit(re.Sub[0])
		default:
			add(nil)
		}
	}
	visit(re.Simplify())
	return longest
}

// plainRanges is nil unless each character of the ranges is one byte of a file. A line's end may be two.
func plainRanges(ranges []rune) []rune {
	for i := 0; i < len(ranges); i += 2 {
		if ranges[i+1] >= utf8.RuneSelf || ranges[i] <= '\n' && '\n' <= ranges[i+1] {
			return nil
		}
	}
	return ranges
}

func (s *shape) add(ranges []rune) {
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			s.places[r] |= 1 << s.length
		}
	}
	s.length++
}

// isIn is the shift-and search: a bit of reached is set while the text just read fits the row up to that place.
func (s *shape) isIn(text []byte) bool {
	reached, end := uint64(0), uint64(1)<<(s.length-1)
	for _, b := range text {
		if reached = (reached<<1 | 1) & s.places[b]; reached&end != 0 {
			return true
		}
	}
	return false
}
