package text

import (
	"regexp"
	"strconv"
	"strings"
)

// control matches a carriage return, a backspace, or an escape sequence. A sequence never spans lines, so a stray
// escape cannot swallow the rest of an output.
var control = regexp.MustCompile(
	`[\r\x08]|\x1b(?:\[([0-?]*)[ -/]*([@-~])|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])`)

// AsSeen is a command's output as a terminal would leave it: with no colour codes, and only the last state of what was
// redrawn.
func AsSeen(output string) string {
	if !strings.ContainsAny(output, "\r\b\x1b") {
		return output
	}
	var s screen
	for line := range strings.Lines(output) {
		line, ended := strings.CutSuffix(line, "\n")
		for line != "" {
			at := control.FindStringSubmatchIndex(line)
			if at == nil {
				s.write(line)
				break
			}
			s.write(line[:at[0]])
			if at[4] >= 0 {
				s.obey(line[at[4]], line[at[2]:at[3]])
			} else {
				s.obey(line[at[0]], "")
			}
			line = line[at[1]:]
		}
		if ended {
			s.lines, s.current, s.returned = append(s.lines, string(s.current)), nil, false
		}
	}
	return strings.Join(append(s.lines, string(s.current)), "\n")
}

type screen struct {
	lines    []string
	current  []byte
	returned bool // The cursor is back at the line's start, so what comes next replaces the line.
}

func (s *screen) write(printed string) {
	if printed != "" && s.returned {
		s.current, s.returned = s.current[:0], false
	}
	s.current = append(s.current, printed...)
}

// obey takes a control character, or the last letter of a sequence with its number.
func (s *screen) obey(command byte, argument string) {
	number, _ := strconv.Atoi(argument)
	switch {
	case command == '\r', command == 'G' && number <= 1, command == 'D' && number >= len(s.current):
		s.returned = true
	case command == '\b':
		s.current = s.current[:len(s.current)-len(Tail(string(s.current[max(len(s.current)-4, 0):]), 1))]
	case command == 'K' && (s.returned || number > 0):
		s.current = s.current[:0]
	case command == 'A', command == 'F': // The cursor goes up, to draw those lines again.
		s.lines, s.current = s.lines[:max(len(s.lines)-max(number, 1), 0)], s.current[:0]
	}
}
