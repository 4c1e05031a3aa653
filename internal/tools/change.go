package tools

import (
	"fmt"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/workspace/edit"
	"github.com/skep/skep/internal/workspace/snapshot"
)

func (in *Invocation) edit() edit.Effect { return edit.EffectOf(in.Home, in.Agent, in.Key) }

// changeNeeds is permission to write a file, unless an earlier attempt has made the change.
func (in *Invocation) changeNeeds(path string, change edit.Transform) (need, error) {
	if _, done, err := in.edit().FindEarlier(); done || err != nil {
		return need{}, err
	}
	path = in.abs(path)
	diff := func() (string, error) { return edit.Preview(path, in.realName(path), change) }
	return need{action: permission.WritePath(path), detail: diff, footprint: snapshot.Footprint{Paths: []string{path}}}, nil
}

// change makes an edit, unless an earlier attempt did, and notes what the agent then knows of the file.
func (in *Invocation) change(path string, note func(edit.Intent), change edit.Transform) (Result, error) {
	intent, done, err := in.edit().FindEarlier()
	if err == nil && !done {
		intent, err = in.edit().Apply(in.abs(path), change)
	}
	if err == nil {
		note(intent)
	}
	return Result{Text: intent.Result, Changed: in.changedBy(intent)}, err
}

func (in *Invocation) concludeChange(path string, note func(edit.Intent)) (Result, error) {
	intent, done, err := in.edit().Conclude(in.abs(path))
	if done {
		note(intent)
	} else if err == nil {
		err = fmt.Errorf("%w, and the file was not changed", errInterrupted)
	}
	return Result{Text: intent.Result, Changed: in.changedBy(intent)}, err
}

func (in *Invocation) changedBy(intent edit.Intent) []string {
	return []string{in.displayPath(intent.Path)}
}
