package cli

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/input"
)

// read reads a text file, or for "-" standard input.
func (c console) read(path string, limit int) (string, error) {
	return c.source(path).Text(limit)
}

func (c console) source(path string) input.Source {
	if path == "-" {
		return input.Stream("standard input", c.in)
	}
	return input.File(path)
}

// readSchema is nil for no file. An empty file gives a schema that is refused, and not none.
func (c console) readSchema(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	schema, err := c.read(path, 1<<20)
	return []byte(cmp.Or(schema, " ")), err
}

// promptFrom joins the words of a prompt. A last word of "-" stands for standard input.
func (a *app) promptFrom(words []string) (string, error) {
	if !endsWithDash(words) {
		return strings.Join(words, " "), nil
	}
	piped, err := a.read("-", config.MaxPromptBytes)
	piped = strings.TrimRight(piped, "\n")
	if len(words) == 1 || err != nil {
		return piped, err
	}
	if strings.TrimSpace(piped) == "" {
		a.notef("Warning: standard input is empty.")
		piped = "[Standard input was to follow here, and was empty.]"
	}
	return strings.Join(words[:len(words)-1], " ") + "\n\n" + piped, nil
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

func inputIsWaiting(file *os.File, wait time.Duration) bool {
	info, err := file.Stat()
	switch {
	case err != nil || info.Mode()&fs.ModeDevice != 0:
		return false
	case info.Mode().IsRegular():
		offset, err := file.Seek(0, io.SeekCurrent)
		return err == nil && offset < info.Size()
	}
	ready := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLIN}}
	for deadline := time.Now().Add(wait); ; {
		if _, err := unix.Poll(ready, int(max(time.Until(deadline).Milliseconds(), 0))); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	waiting, _ := unix.IoctlGetInt(int(file.Fd()), bytesWaiting)
	return waiting > 0
}
