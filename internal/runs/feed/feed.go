// Package feed carries token deltas and other news to attached clients, outside Temporal's history.
// It is best effort: nothing depends on an event arriving.
package feed

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/skeptype"
)

// maxBytes is where a session's feed starts again. Readers finish the old file first.
const maxBytes = 8 << 20

// Feed is one session's events, as a file of JSON lines.
type Feed struct{ path string }

// Of is the feed of the session that id belongs to.
func Of(h home.Home, id skeptype.ID) Feed { return Feed{filepath.Join(h.Host(id), "events.jsonl")} }

// Publish adds an event.
func (f Feed) Publish(event skeptype.Event) {
	file, err := os.OpenFile(f.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	event.Time = time.Now()
	_ = json.NewEncoder(file).Encode(event)
	if size, _ := file.Seek(0, io.SeekCurrent); size > maxBytes && f.is(file) {
		_ = os.Remove(f.path)
	}
}

func (f Feed) is(file *os.File) bool {
	opened, _ := file.Stat()
	current, err := os.Stat(f.path)
	return err == nil && os.SameFile(opened, current)
}

// Tail reads the events that are published after it was opened.
type Tail struct {
	feed    Feed
	file    *os.File
	lines   *bufio.Reader
	partial []byte
}

// Tail starts to follow the feed, which need not exist yet.
func (f Feed) Tail() *Tail {
	tail := &Tail{feed: f}
	if tail.open() {
		_, _ = tail.file.Seek(0, io.SeekEnd)
	}
	return tail
}

// Unfinished reads back to the start of a reply that is still being streamed, if there is one.
func (t *Tail) Unfinished() (reply []skeptype.Event) {
	const lookBack = 2 << 20
	if t.file != nil {
		end, _ := t.file.Seek(0, io.SeekCurrent)
		_, _ = t.file.Seek(max(end-lookBack, 0), io.SeekStart)
	}
	for _, event := range t.Read() {
		switch event.Type {
		case skeptype.EventStep:
			reply = []skeptype.Event{event}
		case skeptype.EventText, skeptype.EventReasoning:
			reply = append(reply, event)
		case skeptype.EventReply, skeptype.EventTurnEnded:
			reply = nil
		}
	}
	return reply
}

func (t *Tail) open() bool {
	t.file, _ = os.Open(t.feed.path)
	t.lines, t.partial = bufio.NewReader(t.file), nil
	return t.file != nil
}

// Read returns the events so far, without waiting for more.
func (t *Tail) Read() (events []skeptype.Event) {
	for t.file != nil || t.open() {
		replaced := !t.feed.is(t.file)
		events = append(events, t.drain()...)
		if !replaced {
			break
		}
		t.Close()
	}
	return events
}

func (t *Tail) drain() (events []skeptype.Event) {
	for {
		line, err := t.lines.ReadBytes('\n')
		t.partial = append(t.partial, line...)
		if err != nil {
			return events
		}
		var event skeptype.Event
		if json.Unmarshal(t.partial, &event) == nil {
			events = append(events, event)
		}
		t.partial = nil
	}
}

// Close releases the file.
func (t *Tail) Close() {
	if t.file != nil {
		_ = t.file.Close()
		t.file = nil
	}
}
