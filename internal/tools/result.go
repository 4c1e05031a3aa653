package tools

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const (
	maxResultChars = 50_000
	keptChars      = 12_000 // of a result that is longer
)

// Run makes a call.
func Run(ctx context.Context, in *Invocation) (Result, error) { return invoke(ctx, in, false) }

// Conclude gives the result of a call whose child has ended, or that was cut off.
func Conclude(ctx context.Context, in *Invocation) (Result, error) { return invoke(ctx, in, true) }

func invoke(ctx context.Context, in *Invocation, concluding bool) (result Result, err error) {
	t, err := find(in.Setting, in.Name)
	if in.Answer != nil && !in.Answer.Allow {
		result = denial(*in.Answer)
	} else if err == nil {
		result, err = t.invoke(ctx, in, concluding)
	}
	if asked, asks := errors.AsType[*question](err); asks {
		result = in.ask(asked)
	} else if _, refused := errors.AsType[*permission.Refusal](err); refused || errors.Is(err, wire.ErrInvalid) {
		result = Result{Text: errorText(err)}
	} else if err != nil {
		return Result{}, err
	}
	result.Text = in.Caller.Redact(result.Text)
	if result.fitted {
		return result, nil
	}
	result.Text, err = in.fit(result.Text)
	return result, err
}

func errorText(err error) string { return "Error: " + err.Error() }

func fits(result string) bool { return utf8.RuneCountInString(result) <= maxResultChars }

func (in *Invocation) fit(result string) (string, error) {
	if fits(result) {
		return result, nil
	}
	path, err := in.saveWhole(result, ".txt")
	return fmt.Sprintf("%s\n\n[This result was too long. All of it is in the file below; read parts with grep or read_file.]\n%s",
		text.ClipMiddle(result, keptChars), path), err
}

// saveWhole saves a whole result where the model can read it.
func (in *Invocation) saveWhole(whole, extension string) (string, error) {
	name, whole := string(in.Key)+extension, in.Caller.Redact(whole)
	if in.Ledger.Home.External() {
		if err := in.store().Spill(in.Agent, name).Write(whole); err != nil {
			return "", err
		}
	}
	path := filepath.Join(in.Ledger.Home.Results(in.Agent), name)
	return path, disk.Write(path, []byte(whole))
}

// localCopy is this worker's copy of a result that another worker spilled. Any other path stays as it is.
func (in *Invocation) localCopy(path string) string {
	own := filepath.Join(in.Ledger.Home.Results(in.Agent), filepath.Base(path))
	if !in.Ledger.Home.External() || !strings.HasSuffix(filepath.Dir(path), "/results/"+string(in.Agent)) {
		return path
	}
	if whole, found, _ := in.store().Spill(in.Agent, filepath.Base(path)).Read(); !found || disk.Write(own, []byte(whole)) != nil {
		return path
	}
	return own
}
