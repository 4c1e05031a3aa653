package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
	"golang.org/x/text/transform"

	"github.com/skep/skep/internal/sys/text"
)

// console is the three standard streams. It makes all text printable before that reaches a terminal.
type console struct {
	in               io.Reader
	out, err         io.Writer
	outTerm, errTerm bool
}

func newConsole() console {
	return console{
		in: os.Stdin, out: os.Stdout, err: os.Stderr, outTerm: isTerminal(os.Stdout), errTerm: isTerminal(os.Stderr),
	}
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// width is that of the terminal on which progress shows.
func (console) width() int {
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		return width
	}
	return 120
}

// height is that of the terminal on which results show.
func (console) height() int {
	if _, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && height > 0 {
		return height
	}
	return 24
}

// answer prints a model's answer. A pipe gets it byte for byte, since it may be a file's content.
func (c console) answer(answer string) {
	if c.outTerm {
		answer = text.Printable(answer)
	}
	if answer != "" {
		fmt.Fprintln(c.out, strings.TrimSuffix(answer, "\n"))
	}
}

// raw is the two streams for a command's output, which a pipe gets byte for byte.
func (c console) raw() (out, err io.WriteCloser) {
	guard := func(w io.Writer, terminal bool) io.WriteCloser {
		if terminal {
			return text.PrintableWriter(w)
		}
		return transform.NewWriter(w, transform.Nop)
	}
	return guard(c.out, c.outTerm), guard(c.err, c.errTerm)
}

func (c console) printf(format string, args ...any) {
	fmt.Fprintln(c.out, text.Printable(fmt.Sprintf(format, args...)))
}

func (c console) notef(format string, args ...any) {
	fmt.Fprintln(c.err, text.Printable(fmt.Sprintf(format, args...)))
}

// table aligns rows, each cell on one line.
func (c console) table(rows [][]string) {
	var lines strings.Builder
	aligned := tabwriter.NewWriter(&lines, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		longest := 200
		if len(row) == 2 { // A label's value may be an error, whose end says the way out.
			longest = 2000
		}
		for i, cell := range row {
			row[i] = text.OneLine(cell, longest)
		}
		fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	_ = aligned.Flush()
	for line := range strings.Lines(lines.String()) {
		// A row that wrapped would break the columns. A label and its value may.
		line = strings.TrimRight(line, " \n")
		if c.outTerm && len(rows[0]) > 2 {
			line = ansi.Truncate(line, c.width(), "…")
		}
		fmt.Fprintln(c.out, line)
	}
}

// printJSON prints a value on one line, or for a person on several.
func printJSON[T any](c console, value T) error {
	encoded, err := encodeJSON(value, "", c.outTerm)
	c.answer(encoded)
	return err
}

func printJSONLine[T any](c console, value T) error {
	line, err := encodeJSON(value, "", false)
	c.answer(line)
	return err
}

func (c console) warn(warnings []string) {
	for _, warning := range warnings {
		c.notef("Warning: %s", warning)
	}
}
