// Package source finds and reads the files by which a project or a person extends skep.
package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/sys/walk"
)

// Places says where to look.
type Places struct {
	Home home.Home
	// Dir is the session's directory.
	Dir string
	// User is the person's home folder. It is empty if that is not known.
	User string
	// IsDenied reports whether the rules keep a file from agents. It may be nil.
	IsDenied func(path string) bool
}

// Root is that of the repository, or outside one the directory itself.
func (p Places) Root() string { return walk.FoldersFromRoot(p.Dir)[0] }

// ProjectFolders lists the folders from the root down to the directory. The person's home folder is not among them,
// since what is there is their own, even where it is a repository too.
func (p Places) ProjectFolders() []string {
	return slices.DeleteFunc(walk.FoldersFromRoot(p.Dir), func(folder string) bool {
		return p.User != "" && sandbox.Resolve(folder) == sandbox.Resolve(p.User)
	})
}

// Show is a path as briefly as a person in the directory would know it.
func (p Places) Show(path string) string {
	if relative, err := filepath.Rel(p.Dir, path); err == nil && sandbox.Within(path, p.Root()) {
		return relative
	}
	if rest, isOwn := strings.CutPrefix(path, p.User+"/"); isOwn && p.User != "" {
		return "~/" + rest
	}
	return path
}

// Fate says what became of a file, or of a part of one.
type Fate int

// These are the fates.
const (
	// Loaded is in use.
	Loaded Fate = iota
	// Unused is passed over by design, so only the doctor mentions it.
	Unused
	// Skipped was meant to be used, so the person is warned when work starts.
	Skipped
)

// Finding is what became of a file, and why.
type Finding struct {
	Path   string
	Fate   Fate
	Detail string
}

// Findings lists what a loader has met, in order.
type Findings []Finding

// Addf notes a finding.
func (f *Findings) Addf(fate Fate, path, format string, args ...any) {
	*f = append(*f, Finding{Path: path, Fate: fate, Detail: fmt.Sprintf(format, args...)})
}

// Describe puts a finding in one line.
func (p Places) Describe(finding Finding) string {
	return text.OneLine(p.Show(finding.Path)+": "+finding.Detail, 1000)
}

// Warnings describes the findings that a person must hear of.
func (p Places) Warnings(findings Findings) (warnings []string) {
	for _, finding := range findings {
		if finding.Fate == Skipped {
			warnings = append(warnings, p.Describe(finding))
		}
	}
	return warnings
}

// MaxBytes bounds any one file.
const MaxBytes = 1 << 20

// Anywhere is the bound of a person's own files.
const Anywhere = "/"

var (
	errOutside = errors.New("it is outside the repository")
	errDenied  = errors.New("agents may not read it")
	// ErrNotPlain is the error for a folder, a device and the like.
	ErrNotPlain = errors.New("it is not a plain file")
	// ErrTooLarge comes with as much of a file as may be read.
	ErrTooLarge = fmt.Errorf("it is over %d MB", MaxBytes>>20)
)

// Read returns a file's text, with line feeds. It follows no link out of bound: a repository must not be able to send
// the model a private file.
func Read(bound, path string) (string, error) {
	bound, path = sandbox.Resolve(bound), sandbox.Resolve(path)
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", withoutPath(err)
	case !sandbox.Within(path, bound):
		return "", errOutside
	case !info.Mode().IsRegular():
		return "", ErrNotPlain
	}
	relative, _ := filepath.Rel(bound, path)
	file, err := os.OpenInRoot(bound, relative)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(text.Reader(file), MaxBytes+1))
	if len(content) > MaxBytes {
		err = ErrTooLarge
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n"), err
}

// ReadForModel is Read for a text that a model will be sent. A repository's file under its own well-known name is meant
// for that. One that it only points to, by an import or through any link, is held to the agents' own rules.
func (p Places) ReadForModel(bound, path string, isImport bool) (string, error) {
	content, err := Read(bound, path)
	if bound == Anywhere || err != nil && !errors.Is(err, ErrTooLarge) {
		return content, err
	}
	real := sandbox.Resolve(path)
	relative, _ := filepath.Rel(bound, path)
	isPointedTo := isImport || real != filepath.Join(sandbox.Resolve(bound), relative)
	within, _ := filepath.Rel(sandbox.Resolve(bound), real)
	if isPointedTo && (strings.Contains("/"+strings.ToLower(within), "/.git/") || p.IsDenied != nil && p.IsDenied(path)) {
		return "", errDenied
	}
	return content, err
}

// withoutPath leaves the cause alone, since a finding names its file.
func withoutPath(err error) error {
	if failure, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		return failure.Err
	}
	return err
}
