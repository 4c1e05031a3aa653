package search

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// filter rules most text out far faster than a regular expression can: any match must have one of its words.
type filter struct {
	words      [][]byte // They may be none.
	ignoreCase bool     // The words are in lower case.
	shape      *shape   // Any match must have it too, if it is set.
}

// tellingWord is the length from which a word rules out enough by itself.
const tellingWord = 3

func newFilter(pattern *regexp.Regexp) (f filter) {
	parsed, _ := syntax.Parse(pattern.String(), syntax.Perl) // It has been compiled, so it parses.
	words := f.wordsOf(parsed)
	if row := shapeOf(parsed); shortest(words) < min(row.length, tellingWord) {
		f.shape = &row
	}
	for _, word := range words {
		if f.ignoreCase {
			f.words = append(f.words, appendLower(nil, []byte(word)))
		} else {
			f.words = append(f.words, []byte(word))
		}
	}
	if f.ignoreCase && len(words) > 0 {
		f.words = append(f.words, []byte("\u017F"), []byte("\u212A")) // Only these are cases of ASCII letters: s and k.
	}
	return f
}

const maxWords = 32

// wordsOf lists words of which every match has one. It is nil if there is no such list.
func (f *filter) wordsOf(re *syntax.Regexp) (words []string) {
	switch re.Op {
	case syntax.OpLiteral:
		return f.wordOfLiteral(re)
	case syntax.OpCapture, syntax.OpPlus:
		return f.wordsOf(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return f.wordsOf(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if own := f.wordsOf(part); shortest(own) > shortest(words) {
				words = own
			}
		}
	case syntax.OpAlternate:
		for _, branch := range re.Sub {
			own := f.wordsOf(branch)
			words = append(words, own...)
			if own == nil || len(words) > maxWords {
				return nil
			}
		}
	}
	return words
}

// wordOfLiteral is the longest part of a literal that stands in a file's own bytes as it does in the pattern.
func (f *filter) wordOfLiteral(re *syntax.Regexp) []string {
	folds := re.Flags&syntax.FoldCase != 0
	f.ignoreCase = f.ignoreCase || folds
	parts := strings.FieldsFunc(string(re.Rune), func(r rune) bool {
		return r == '\n' || r == utf8.RuneError || folds && r >= utf8.RuneSelf
	})
	if len(parts) == 0 {
		return nil
	}
	return []string{slices.MaxFunc(parts, byLength)}
}

func byLength(a, b string) int { return len(a) - len(b) }

func shortest(words []string) int {
	if len(words) == 0 {
		return 0
	}
	return len(slices.MinFunc(words, byLength))
}

var lowerCase = func() (table [256]byte) {
	for i := range table {
		table[i] = byte(i)
		if 'A' <= i && i <= 'Z' {
			table[i] += 'a' - 'A'
		}
	}
	return table
}()

// appendLower changes only ASCII letters, and so is several times faster than bytes.ToLower.
func appendLower(to, text []byte) []byte {
	to = append(to, text...)
	added := to[len(to)-len(text):]
	for i, b := range added {
		added[i] = lowerCase[b]
	}
	return to
}

// mayMatch uses scratch for a copy in lower case.
func (f filter) mayMatch(text []byte, scratch *[]byte) bool {
	if f.shape != nil && !f.shape.isIn(text) {
		return false
	}
	if len(f.words) == 0 {
		return true
	}
	if f.ignoreCase {
		*scratch = appendLower((*scratch)[:0], text)
		text = *scratch
	}
	return slices.ContainsFunc(f.words, func(word []byte) bool { return bytes.Contains(text, word) })
}
