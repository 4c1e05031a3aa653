package keeper

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"regexp"
	"strings"
	"syscall"

	"github.com/skep/skep/internal/sys/text"
)

// Stream is one of a command's outputs.
type Stream string

// These are the streams. Stdout has both, unless they were kept apart.
const (
	Stdout Stream = ".out"
	Stderr Stream = ".err"
)

// An output file is a header, the first half of the cap, and a ring that holds the newest half.
type header struct{ Total, Half int64 }

const headerSize = 16

func (h header) offset(position int64) int64 {
	if position < h.Half {
		return headerSize + position
	}
	return headerSize + h.Half + position%h.Half
}

// cappedFile never fails a write: a command should not die because its log cannot be kept.
type cappedFile struct {
	files  folder
	stream Stream
	file   *os.File // opened at the first write
	header
}

func (c *cappedFile) Write(data []byte) (int, error) {
	if c.file == nil {
		c.file, _ = c.files.create(string(c.stream))
	}
	if c.file != nil && syscall.Flock(int(c.file.Fd()), syscall.LOCK_EX) == nil {
		c.append(data)
		_ = syscall.Flock(int(c.file.Fd()), syscall.LOCK_UN)
	}
	return len(data), nil
}

func (c *cappedFile) append(data []byte) {
	for len(data) > 0 {
		n, err := c.file.WriteAt(data[:min(int64(len(data)), c.Half-c.Total%c.Half)], c.offset(c.Total))
		c.Total, data = c.Total+int64(n), data[n:]
		if err != nil {
			break
		}
	}
	_ = binary.Write(io.NewOffsetWriter(c.file, 0), binary.BigEndian, c.header)
}

func (c *cappedFile) close() {
	if c.file != nil {
		_ = c.file.Sync()
		_ = c.file.Close()
	}
}

// Output is what was kept of a stream.
type Output struct {
	Head, Tail []byte // with nothing between them unless bytes were dropped
	Total      int64  // written by the command
}

// Dropped is how many bytes the cap cost.
func (o Output) Dropped() int64 { return o.Total - int64(len(o.Head)+len(o.Tail)) }

// String is the output as valid UTF-8, with a line that says what was dropped.
func (o Output) String() string {
	return strings.ToValidUTF8(string(o.Head)+DroppedNote(o.Dropped())+string(o.Tail), "\uFFFD")
}

// javaNotice is what Java prints because the sandbox tells it where to put temporary files.
var javaNotice = regexp.MustCompile(`(?m)^Picked up JAVA_TOOL_OPTIONS: -Djava\.io\.tmpdir=.*\n`)

// ForModel is an output as a terminal would leave it, and without what only skep has made a command print.
func ForModel(output string) string {
	output = text.AsSeen(output)
	if strings.Contains(output, "Picked up JAVA_TOOL_OPTIONS") {
		return javaNotice.ReplaceAllString(output, "")
	}
	return output
}

// DroppedNote is the line that stands for dropped bytes, if there are any.
func DroppedNote(dropped int64) string {
	if dropped == 0 {
		return ""
	}
	return fmt.Sprintf("\n[… %d bytes dropped …]\n", dropped)
}

// From is what was kept from a position of the stream on, and how many bytes before that were dropped.
func (o Output) From(position int64) (kept []byte, dropped int64) {
	if position < int64(len(o.Head)) {
		return o.Head[position:], 0
	}
	tailStart := o.Total - int64(len(o.Tail))
	return o.Tail[min(max(position-tailStart, 0), int64(len(o.Tail))):], max(tailStart-position, 0)
}

// Tail reads a stream's size, and up to n of its last bytes.
func (c Command) Tail(stream Stream, n int64) (Output, error) { return c.read(stream, 0, n) }

// Output reads a stream, while the command runs or after.
func (c Command) Output(stream Stream) (Output, error) {
	return c.read(stream, math.MaxInt64, math.MaxInt64)
}

func (c Command) read(stream Stream, mostHead, mostTail int64) (Output, error) {
	file, err := os.Open(c.file(string(stream)))
	if errors.Is(err, fs.ErrNotExist) {
		return Output{}, nil
	}
	if err != nil {
		return Output{}, err
	}
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH); err != nil {
		return Output{}, err
	}
	var h header
	if err := binary.Read(file, binary.BigEndian, &h); err != nil && !errors.Is(err, io.EOF) {
		return Output{}, err
	}
	if h.Half == 0 {
		return Output{}, nil
	}
	head := min(h.Total, h.Half, mostHead)
	return Output{
		Head: h.read(file, 0, head), Tail: h.read(file, max(head, h.Total-min(h.Half, mostTail)), h.Total),
		Total: h.Total,
	}, nil
}

// read returns what the file holds of a range; after a power cut that may be less than the header says.
func (h header) read(file io.ReaderAt, from, to int64) []byte {
	data := make([]byte, to-from)
	for done := int64(0); done < to-from; {
		n, err := file.ReadAt(data[done:min(to-from, done+h.Half-(from+done)%h.Half)], h.offset(from+done))
		done += int64(n)
		if err != nil {
			return data[:done]
		}
	}
	return data
}
