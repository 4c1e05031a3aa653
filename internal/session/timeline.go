package session

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// timeline lists sessions by a time, so that the newest can be found without reading the rest.
// All that an entry says is in its name, under a folder for its day.
type timeline struct{ store.Blob }

func (t timeline) entry(at time.Time, id skeptype.ID) store.Blob {
	return t.At(at.UTC().Format(time.DateOnly), at.UTC().Format("150405.000000000@")+string(wire.Root(id)))
}

// newestFirst yields each root id once. Some may name sessions that are gone, or that were never made.
func (t timeline) newestFirst() iter.Seq2[skeptype.ID, error] {
	return func(yield func(skeptype.ID, error) bool) {
		days, err := t.List()
		seen := map[string]bool{}
		for day := len(days) - 1; day >= 0 && err == nil; day-- {
			var names []string
			names, err = t.At(days[day]).List()
			for _, name := range slices.Backward(names) {
				_, root, _ := strings.Cut(name, "@")
				if !seen[root] && !yield(skeptype.ID(root), nil) {
					return
				}
				seen[root] = true
			}
		}
		if err != nil {
			yield("", err)
		}
	}
}
