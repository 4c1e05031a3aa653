package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// read reads a text file, or for "-" standard input.
func (c console) read(path string, limit int) (string, error) { return c.readText(path, limit, false) }

const maxItemsBytes = 64 << 20

// readItems is read for a source of items, which may also be a workbook, or a list that is separated by NULs.
func (c console) readItems(path string) (string, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".xls", ".xlsb", ".ods", ".numbers":
		return "", wire.Invalidf("%s is a kind of spreadsheet that skep does not read: save it as .xlsx or .csv", path)
	case ".xlsx", ".xlsm":
		content, err := disk.ReadAtMost(path, maxItemsBytes+1)
		if err != nil {
			return "", wire.Invalidf("%w", err)
		} else if len(content) > maxItemsBytes {
			return "", errTooLarge(path, maxItemsBytes)
		}
		return string(content), nil
	}
	return c.readText(path, maxItemsBytes, true)
}

func errTooLarge(path string, limit int) error {
	return wire.Invalidf("%s is over %d MB: split it", path, limit>>20)
}

// readText holds the text only once, since that may be large.
func (c console) readText(path string, limit int, allowsNUL bool) (string, error) {
	source := c.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", wire.Invalidf("%w", err)
		}
		defer file.Close()
		source = file
	} else {
		path = "standard input"
	}
	var content lineFeeds
	content.Grow(limit + 1) // The part that is never written to takes no memory.
	size, err := io.Copy(&content, io.LimitReader(text.RawReader(source), int64(limit)+1))
	switch {
	case err != nil:
		return "", wire.Invalidf("%w", err)
	case size > int64(limit):
		return "", errTooLarge(path, limit)
	}
	number := 0
	for line := range strings.Lines(content.String()) {
		number++
		if !utf8.ValidString(line) || !allowsNUL && strings.Contains(line, "\x00") {
			return "", wire.Invalidf("%s, line %d, is not UTF-8 text: save it as UTF-8", path, number)
		}
	}
	return content.String(), nil
}

// lineFeeds collects text, with a line feed for each CRLF or CR.
type lineFeeds struct {
	strings.Builder
	afterCR bool
}

func (l *lineFeeds) Write(data []byte) (int, error) {
	for _, b := range data {
		if b == '\r' {
			l.WriteByte('\n')
		} else if b != '\n' || !l.afterCR {
			l.WriteByte(b)
		}
		l.afterCR = b == '\r'
	}
	return len(data), nil
}

// promptFrom joins the words of a prompt. A last word of "-" stands for standard input.
func (a *app) promptFrom(words []string) (string, error) {
	if !endsWithDash(words) {
		return strings.Join(words, " "), nil
	}
	input, err := a.read("-", config.MaxPromptBytes)
	input = strings.TrimRight(input, "\n")
	if len(words) == 1 || err != nil {
		return input, err
	}
	if strings.TrimSpace(input) == "" {
		a.notef("Warning: standard input is empty.")
		input = "[Standard input was to follow here, and was empty.]"
	}
	return strings.Join(words[:len(words)-1], " ") + "\n\n" + input, nil
}

func endsWithDash(words []string) bool { return len(words) > 0 && words[len(words)-1] == "-" }

const (
	unreadNote = "Something was piped to skep, and it was not read. " +
		"If the prompt refers to it, say that you have not seen it: a - after the prompt passes it on."
	// inputWait is how long a program that pipes into skep may take to print its first byte, for the model to be told.
	inputWait = 250 * time.Millisecond
)

// noteUnreadInput warns of input that a prompt's words do not ask for, and returns what to tell the model of it.
// The input stays unread, since a script may be looping over it.
func (a *app) noteUnreadInput(words []string, wait time.Duration) (note string) {
	if len(words) == 0 || endsWithDash(words) || !inputIsWaiting(os.Stdin, wait) {
		return ""
	}
	a.notef("Warning: standard input was not read. To pass it on, put a - after the prompt; " +
		"to silence this, add </dev/null.")
	return unreadNote
}

func inputIsWaiting(input *os.File, wait time.Duration) bool {
	info, err := input.Stat()
	switch {
	case err != nil || info.Mode()&fs.ModeDevice != 0:
		return false
	case info.Mode().IsRegular():
		offset, err := input.Seek(0, io.SeekCurrent)
		return err == nil && offset < info.Size()
	}
	ready := []unix.PollFd{{Fd: int32(input.Fd()), Events: unix.POLLIN}}
	for deadline := time.Now().Add(wait); ; {
		if _, err := unix.Poll(ready, int(max(time.Until(deadline).Milliseconds(), 0))); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	waiting, _ := unix.IoctlGetInt(int(input.Fd()), bytesWaiting)
	return waiting > 0
}
