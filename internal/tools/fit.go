package tools

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
)

const (
	maxResultChars = 50_000
	keptChars      = 12_000 // of a result that is longer
)

func fits(result string) bool { return utf8.RuneCountInString(result) <= maxResultChars }

func (in *Invocation) fit(result string) (string, error) {
	if fits(result) {
		return result, nil
	}
	path, err := in.saveWhole(result, ".txt")
	return fmt.Sprintf(
		"%s\n\n[This result was too long. All of it is in the file below; read parts with grep or read_file.]\n%s",
		text.ClipMiddle(result, keptChars), path), err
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

// localCopy is this worker's copy of a result that another worker saved. Any other path stays as it is.
func (in *Invocation) localCopy(path string) string {
	own := filepath.Join(in.Home.Results(in.Agent), filepath.Base(path))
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
