package tools

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

const (
	maxResultChars = 50_000
	keptChars      = 12_000 // of a result that is longer
)

// roomIn is how many characters a result may have: about an eighth of the model's window. It is zero for the most.
func roomIn(window int) int {
	const least = 4000
	if room := max(window/2, least); window > 0 && room < maxResultChars {
		return room
	}
	return 0
}

func (in *Invocation) room() int { return cmp.Or(in.Room, maxResultChars) }

// pageRoom leaves room for the line that says how to go on.
func (in *Invocation) pageRoom() int { return in.room() - 500 }

func (in *Invocation) fits(result string) bool { return utf8.RuneCountInString(result) <= in.room() }

func (in *Invocation) fit(result string) (string, error) {
	if in.fits(result) {
		return result, nil
	}
	path, err := in.saveWhole(result, ".txt")
	return fmt.Sprintf(
		"%s\n\n[This result was too long. All of it is in the file below; read parts with grep or read_file.]\n%s",
		text.ClipMiddle(result, min(keptChars, in.pageRoom())), path), err
}

// saveWhole saves a whole result where the model can read it.
func (in *Invocation) saveWhole(whole, extension string) (string, error) {
	name, whole := string(in.Key)+extension, in.Caller.Redact(whole)
	if in.Home.External() {
		if err := in.sharedResult(name).Write(whole); err != nil {
			return "", err
		}
	}
	path := filepath.Join(in.Home.Results(in.Agent), name)
	return path, disk.Write(path, []byte(whole))
}

// localCopy is the agent's own copy of a result that another worker saved, or the session that this one was forked
// from. Any other path stays as it is.
func (in *Invocation) localCopy(path string) string {
	own := filepath.Join(in.Home.Results(in.Agent), filepath.Base(path))
	if writer := skeptype.ID(filepath.Base(filepath.Dir(path))); in.Session.ForkOf != "" &&
		filepath.Dir(path) == in.Home.Results(writer) && disk.Exists(own) {
		return own
	}
	if !in.Home.External() || !strings.HasSuffix(filepath.Dir(path), "/results/"+string(in.Agent)) {
		return path
	}
	if whole, found, _ := in.sharedResult(filepath.Base(path)).Read(); !found || disk.Write(own, []byte(whole)) != nil {
		return path
	}
	return own
}

// sharedResult has a result that was too long, for the workers of a pool that do not have its file.
func (in *Invocation) sharedResult(name string) store.File[string] {
	return store.FileAt[string](store.Work(in.Home, in.Agent).At("result-" + name))
}
