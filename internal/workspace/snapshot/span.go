package snapshot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Span is one call that may write, or all the commands of one launch of a swarm.
type Span struct {
	Key   wire.EffectKey `json:"key"`
	Owner skeptype.ID    `json:"owner"`
	Label string         `json:"label"`
	Began time.Time      `json:"began"`
	Ended time.Time      `json:"ended,omitzero"` // zero while it is open
	// AnyFile says that it could change any file. Its changes are then all that happened meanwhile, whoever made them.
	AnyFile bool     `json:"any_file,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Gap says why its changes are not known.
	Gap string `json:"gap,omitempty"`
	// Lasting names what it does that no undo can take back.
	Lasting []string `json:"lasting,omitempty"`
	// IsUndo marks the span of an undo or a redo.
	IsUndo bool `json:"undo,omitempty"`
	// Engine tells which process last saw it open.
	Engine int64 `json:"engine,omitempty"`

	in *Repository // where it was read
}

// These are the gaps of every command in some directories.
const (
	gapOutsideGit = "outside a git repository, only the file tools are covered"
	gapIgnored    = "git ignores the session's directory, so only the file tools are covered"
)

// IsAmiss reports whether the span's changes should be known, and are not.
func (s Span) IsAmiss() bool {
	if s.Gap == "" {
		return s.IsOpen() && (s.AnyFile || len(s.Changes) > 0)
	}
	return s.Gap != gapOutsideGit && s.Gap != gapIgnored
}

// Change is what became of one file in a span.
type Change struct {
	Path   Path    `json:"path"`
	Before Version `json:"before,omitzero"`
	After  Version `json:"after,omitzero"`
	// Doubt says why the change may not be what it seems.
	Doubt string `json:"doubt,omitempty"`
}

const (
	openSuffix   = ".open"
	beforeSuffix = ".before"
	endedSuffix  = ".json"
)

func (r Repository) spanFile(owner skeptype.ID, key wire.EffectKey, suffix string) string {
	return filepath.Join(r.spanFolder(owner), string(key)+suffix)
}

// IsOpen reports whether the span has not ended, or was cut off for good.
func (s Span) IsOpen() bool { return s.Ended.IsZero() }

func (s Span) overlaps(other Span) bool {
	return (s.IsOpen() || s.Ended.After(other.Began)) && (other.IsOpen() || other.Ended.After(s.Began))
}

// Spans lists those of a session's calls, oldest first. Of those from before its project was moved, it knows only that.
func (r Repository) Spans(session skeptype.ID) (all []Span, _ error) {
	repositories, err := allRepositories(r.home)
	if err != nil {
		return nil, err
	}
	for _, each := range repositories {
		spans, err := readSpans(each.spanFolder(session), time.Time{})
		if err != nil {
			return nil, err
		}
		for _, span := range spans {
			if each.dir != r.dir && (len(span.Changes) > 0 || span.IsOpen()) {
				span.Changes, span.Gap = nil, "the project has since been moved, or become another git repository"
			}
			if !span.IsUndo {
				all = append(all, span)
			}
		}
	}
	slices.SortFunc(all, func(a, b Span) int { return a.Began.Compare(b.Began) })
	return all, nil
}

// Others lists the spans of other sessions in the project's files that are open, or have ended since a time.
func (r Repository) Others(session skeptype.ID, since time.Time) (all []Span, _ error) {
	repositories, err := allRepositories(r.home)
	for _, each := range repositories {
		if err == nil && r.sharesFilesWith(each) {
			var spans []Span
			spans, err = each.spansBut(session, since)
			all = append(all, spans...)
		}
	}
	return all, err
}

func (r Repository) spansBut(session skeptype.ID, since time.Time) (all []Span, _ error) {
	sessions, err := disk.List(filepath.Join(r.dir, "spans"))
	for _, other := range sessions {
		if err == nil && skeptype.ID(other) != wire.Root(session) {
			var spans []Span
			spans, err = readSpans(r.spanFolder(skeptype.ID(other)), since.Add(-clockSlack))
			all = append(all, spans...)
		}
	}
	for i := range all {
		all[i].in = &r
	}
	return all, err
}

// readSpans reads those that are open, and those whose end was written since a time.
func readSpans(folder string, since time.Time) (spans []Span, _ error) {
	names, err := disk.List(folder)
	for _, name := range names {
		path, suffix := filepath.Join(folder, name), filepath.Ext(name)
		key := strings.TrimSuffix(name, suffix)
		_, hasEnded := slices.BinarySearch(names, key+endedSuffix)
		if suffix == beforeSuffix || suffix == openSuffix && hasEnded {
			continue
		}
		info, statErr := os.Stat(path)
		if statErr != nil || hasEnded && info.ModTime().Before(since) {
			continue
		}
		span, found, readErr := disk.ReadJSON[Span](path)
		if readErr != nil {
			span = Span{
				Key: wire.EffectKey(key), Owner: skeptype.ID(filepath.Base(folder)), Label: "a call",
				Began: info.ModTime(), Ended: info.ModTime(), Gap: "its record is damaged",
			}
		}
		if found || readErr != nil {
			spans = append(spans, span)
		}
	}
	return spans, err
}
