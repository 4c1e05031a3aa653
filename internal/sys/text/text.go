// Package text decodes, shortens and defuses text that comes from users, models and commands.
package text

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Reader decodes UTF-8, or the UTF-16 that a byte order mark announces.
func Reader(r io.Reader) io.Reader {
	return transform.NewReader(r, utf.BOMOverride(utf.UTF8.NewDecoder()))
}

// RawReader is Reader, but lets bytes that are not UTF-8 through, for its caller to find.
func RawReader(r io.Reader) io.Reader { return transform.NewReader(r, utf.BOMOverride(transform.Nop)) }

// Head is the first n characters of s.
func Head(s string, n int) string {
	for offset := range s {
		if n <= 0 {
			return s[:offset]
		}
		n--
	}
	return s
}

// Tail is the last n characters of s.
func Tail(s string, n int) string {
	start := len(s)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	return s[start:]
}

// Clip keeps up to n characters of s, and marks a cut.
func Clip(s string, n int) string {
	if Head(s, n) == s {
		return s
	}
	return Head(s, n-1) + "…"
}

// ClipMiddle keeps n characters of s, from its start and its end, and says how many it left out.
func ClipMiddle(s string, n int) string {
	cut := utf8.RuneCountInString(s) - n
	if cut <= 0 {
		return s
	}
	return fmt.Sprintf("%s\n[… %d characters cut …]\n%s", Head(s, n-n/3), cut, Tail(s, n/3))
}

// OneLine squeezes s into one printable line of up to n characters.
func OneLine(s string, n int) string {
	return Clip(Printable(strings.Join(strings.Fields(Head(s, 8*n)), " ")), n)
}

// Printable replaces the control characters of s, other than line ends and tabs, so that no terminal obeys them.
func Printable(s string) string {
	return strings.Map(printable, strings.ReplaceAll(s, "\r\n", "\n"))
}

// PrintableWriter is Inert for a stream, whose writes may end within a character.
func PrintableWriter(w io.Writer) io.WriteCloser { return transform.NewWriter(w, runes.Map(printable)) }

func printable(r rune) rune {
	switch {
	case r == '\n' || r == '\t':
		return r
	case r < ' ':
		return '␀' + r
	case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
		return utf8.RuneError
	}
	return r
}

// Plural writes "1 agent" or "2 agents".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Money writes an amount to the cent, or to two figures if it is less than ten cents.
func Money(amount float64, currency string) string {
	decimals := 2
	if amount > 0 && amount < 0.1 {
		decimals = min(1-int(math.Floor(math.Log10(amount))), 8)
	}
	written := strconv.FormatFloat(amount, 'f', decimals, 64)
	if currency == "USD" {
		return "$" + written
	}
	return written
}

// ParseMoney reads an amount that has no sign of currency. It must be finite, and above zero.
func ParseMoney(written string) (amount float64, isValid bool) {
	amount, err := strconv.ParseFloat(written, 64)
	return amount, err == nil && amount > 0 && !math.IsInf(amount, 0)
}

// isSecret is false for a placeholder key, such as the "not-needed" that local servers accept, which is not redacted.
func isSecret(key string) bool {
	return len(key) > 12 || len(key) >= 8 && strings.ContainsAny(key, "0123456789")
}

// Redact takes secrets out of s.
func Redact(s string, secrets ...string) string {
	for _, secret := range secrets {
		if isSecret(secret) {
			s = strings.ReplaceAll(s, secret, "[redacted]")
		}
	}
	return s
}

// WholeLines is as many of the first lines of s as fit in n bytes, or if none does, the first n characters.
func WholeLines(s string, n int) string {
	if len(s) <= n {
		return s
	}
	if end := strings.LastIndexByte(s[:n], '\n'); end > 0 {
		return s[:end+1]
	}
	return Head(s, n) + "\n"
}

// LastLines is up to n lines from the end of s.
func LastLines(s string, n int) string {
	lines := slices.Collect(strings.Lines(s))
	return strings.Join(lines[max(len(lines)-n, 0):], "")
}

// Some lists the first few names on one line, and counts the rest.
func Some[T ~string](names []T, most int) string {
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, OneLine(string(name), 80))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}

// ShellWord quotes s, so that a shell takes it for one word.
func ShellWord(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
