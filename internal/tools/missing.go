package tools

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/wire"
)

const (
	// maxHintFiles bounds each look for what the model may have meant, so that a miss in a large tree stays quick.
	maxHintFiles = 10_000
	maxHints     = 5
)

// explainPathError says why a path leads nowhere, and offers those that are near.
func (in *Invocation) explainPathError(ctx context.Context, path string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return wire.Invalidf("%w", err)
	}
	if target, err := os.Readlink(path); err == nil {
		return wire.Invalidf("%s is a link to %s, which does not exist", in.displayPath(path), target)
	}
	missing := path // It becomes the first name on the way that is not there.
	for !disk.Exists(filepath.Dir(missing)) {
		missing = filepath.Dir(missing)
	}
	reason := in.displayPath(path) + " does not exist"
	if missing != path {
		reason += ", as there is no folder " + in.displayPath(missing)
	}
	if near := in.nearPaths(ctx, path, missing); len(near) > 0 {
		return wire.Invalidf("%s. Did you mean %s?", reason, strings.Join(near, ", or "))
	}
	if strings.ContainsAny(filepath.Base(path), "*?") {
		return wire.Invalidf("%s, and a path is no pattern: glob finds files by one", reason)
	}
	return wire.Invalidf("%s: read_file lists %s, and glob finds files by name", reason,
		filepath.Clean(in.displayPath(filepath.Dir(missing)))+"/")
}

// nearPaths lists the path with its missing name corrected, and then what has the same name elsewhere in the workspace.
func (in *Invocation) nearPaths(ctx context.Context, path, missing string) (near []string) {
	siblings, _ := disk.List(filepath.Dir(missing))
	name := filepath.Base(missing)
	alike := slices.DeleteFunc(slices.Clone(siblings), func(other string) bool { return stem(other) != stem(name) })
	corrected := func(name string) string { return filepath.Join(filepath.Dir(missing), name, path[len(missing):]) }
	var found []string
	for _, other := range alike {
		found = append(found, corrected(other))
	}
	var namesakes []string
	for entry := range firstOf(maxHintFiles, walk.Tree(ctx, in.Dir, 0)) {
		if strings.EqualFold(entry.Name(), filepath.Base(path)) {
			namesakes = append(namesakes, filepath.Join(in.Dir, entry.Path))
		}
	}
	slices.SortStableFunc(namesakes, func(a, b string) int { return sharedEnd(b, path) - sharedEnd(a, path) })
	found = append(found, namesakes...)
	if misspelled := text.Nearest(name, siblings); len(found) == 0 && misspelled != "" {
		found = append(found, corrected(misspelled))
	}
	guard := in.Guard()
	for _, other := range found {
		shown := in.displayPath(other)
		if len(near) < maxHints && !slices.Contains(near, shown) && disk.Exists(other) && guard.MayRead(other) {
			near = append(near, shown)
		}
	}
	return near
}

// stem is a name without its case and its extension.
func stem(name string) string {
	return strings.ToLower(cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name))
}

func sharedEnd(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[len(a)-1-length] == b[len(b)-1-length] {
		length++
	}
	return length
}

// someOf names a few paths, for a hint.
func (in *Invocation) someOf(paths []string) string {
	var names []string
	for _, path := range paths[:min(len(paths), maxHints)] {
		names = append(names, in.displayPath(path))
	}
	if len(paths) > maxHints {
		return strings.Join(names, ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
