// Package instructions reads what a person and a project tell every agent: AGENTS.md, CLAUDE.md and their imports.
package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/sys/walk"
	"github.com/skep/skep/internal/wire"
)

const (
	maxFileChars  = 32_000
	maxTotalChars = 200_000
	maxFiles      = 200
	maxHops       = 4
	maxMentions   = 1000
)

var projectNames = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"}

// Instructions is the sections of a system prompt, and what became of each file.
type Instructions struct {
	Sections []string
	Findings source.Findings
}

type loader struct {
	Instructions
	places source.Places
	met    map[string]string    // the first path to each real one that has been read, or tried
	seen   map[wire.Hash]string // the first file with each content
	chars  int
}

// owner is whose files are being read.
type owner struct {
	heading string
	bound   string
}

// Load reads the person's files, and then the project's from its root down, so that the nearest has the last word.
func Load(places source.Places) Instructions {
	l := loader{places: places, met: map[string]string{}, seen: map[wire.Hash]string{}}
	for _, path := range places.Home.Instructions() {
		l.addIfThere(owner{"The person's own instructions", source.Anywhere}, path)
	}
	project := owner{"The project's instructions", places.Root()}
	for _, folder := range walk.FoldersFromRoot(places.Dir) {
		for _, name := range slices.Concat(projectNames, rulesIn(folder)) {
			l.addIfThere(project, filepath.Join(folder, name))
		}
	}
	l.noteOtherAgents()
	return l.Instructions
}

func rulesIn(folder string) []string {
	names, _ := doublestar.Glob(os.DirFS(folder), ".claude/rules/**/*.md", doublestar.WithNoFollow())
	slices.Sort(names)
	return names
}

func (l *loader) addIfThere(by owner, path string) {
	if disk.Exists(path) {
		l.add(by, path, 0)
	}
}

// add loads a file that is so many imports away from one that was looked for, and then its own imports.
func (l *loader) add(by owner, path string, hops int) {
	real := sandbox.Resolve(path)
	switch first := l.met[real]; {
	case first != "" && first != path && hops == 0:
		l.Findings.Addf(source.Unused, path, "it is the same file as %s", l.places.Show(first))
		return
	case first != "" || len(l.met) > maxMentions:
		return
	case len(l.met) == maxMentions:
		l.Findings.Addf(source.Skipped, path, "not loaded, nor any after it, since %d files have been named", maxMentions)
		l.met[real] = path
		return
	case hops > maxHops && disk.Exists(path):
		l.Findings.Addf(source.Skipped, path, "not loaded, since it is over %d imports deep: import it higher up", maxHops)
		return
	}
	l.met[real] = path
	for _, imported := range importsOf(l.load(by, path, hops > 0)) {
		l.add(by, l.locate(path, imported), hops+1)
	}
}

// load returns as much of the file as the model is sent, even where an equal file has sent that: the same imports mean
// other files in another folder.
func (l *loader) load(by owner, path string, isImport bool) (kept string) {
	content, err := l.places.ReadForModel(by.bound, path, isImport)
	content = strings.TrimSpace(content)
	kept = text.Head(content, maxFileChars)
	chars := utf8.RuneCountInString(kept)
	switch first := l.seen[wire.HashOf(content)]; {
	case isImport && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, source.ErrNotPlain)): // It may be only a mention.
		l.Findings.Addf(source.Unused, path, "not imported, since there is no such file")
	case err != nil && !errors.Is(err, source.ErrTooLarge):
		l.Findings.Addf(source.Skipped, path, "not loaded, since %v", err)
	case strings.ContainsRune(content, 0):
		l.Findings.Addf(source.Skipped, path, "not loaded, since it is not text")
	case content == "":
		l.Findings.Addf(source.Unused, path, "it is empty")
	case first != "":
		l.Findings.Addf(source.Unused, path, "it is the same as %s, which is loaded", l.places.Show(first))
		return kept
	case l.chars+chars > maxTotalChars || len(l.Sections) == maxFiles:
		l.Findings.Addf(source.Skipped, path, "not loaded, since instructions may have %d files and %d characters in all",
			maxFiles, maxTotalChars)
	default:
		l.seen[wire.HashOf(content)] = path
		l.chars += chars
		l.keep(by, path, kept, kept != content)
		return kept
	}
	return ""
}

func (l *loader) keep(by owner, path, content string, isCut bool) {
	if isCut {
		content += "\n[The file goes on. Read the rest with read_file.]"
		l.Findings.Addf(source.Skipped, path, "only its first %d characters are loaded: split it with imports", maxFileChars)
	} else {
		l.Findings.Addf(source.Loaded, path, "%s", text.Plural(strings.Count(content, "\n")+1, "line"))
	}
	heading := fmt.Sprintf("# %s, from %s", by.heading, path)
	if rule, _, _ := source.ParseFrontMatter[map[string]any](content); rule["paths"] != nil {
		heading += "\n\nThey hold only for the files that match their paths."
	}
	l.Sections = append(l.Sections, heading+"\n\n"+content)
}

func (l *loader) locate(importer, imported string) string {
	if rest, inHome := strings.CutPrefix(imported, "~/"); inHome {
		return filepath.Join("/", l.places.User, rest)
	}
	if filepath.IsAbs(imported) {
		return filepath.Clean(imported)
	}
	return filepath.Join(filepath.Dir(sandbox.Resolve(importer)), imported)
}

// noteOtherAgents names what a person has written for one vendor's model, and may not want sent to another's.
func (l *loader) noteOtherAgents() {
	for _, name := range []string{".claude/CLAUDE.md", ".codex/AGENTS.md"} {
		content, err := source.Read(source.Anywhere, filepath.Join(l.places.User, name))
		if err == nil && l.places.User != "" && l.seen[wire.HashOf(strings.TrimSpace(content))] == "" {
			l.Findings.Addf(source.Unused, filepath.Join(l.places.User, name), "it is another agent's. To use it, "+
				"add the line @~/%s to %s", name, l.places.Show(l.places.Home.Instructions()[0]))
		}
	}
}

// Nearer lists the instruction files in the folders below dir that lead to a file. No system prompt has them.
func Nearer(dir, file string) (paths []string) {
	if slices.Contains(projectNames, filepath.Base(file)) {
		return nil
	}
	for folder := filepath.Dir(file); folder != dir && sandbox.Within(folder, dir); folder = filepath.Dir(folder) {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			if path := filepath.Join(folder, name); disk.Exists(path) && folder != filepath.Join(dir, ".claude") {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
