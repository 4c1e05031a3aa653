package trust

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/syntax"

	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/wire"
)

// fileHashes has the hash of each file, by its path from the item's folder.
type fileHashes map[string]wire.Hash

// differences lists the files that have changed, come or gone.
func (was fileHashes) differences(now fileHashes) []string {
	all := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(now)))
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(name string) bool { return was[name] == now[name] })
}

// namedFiles hashes the files of the repository that the item names.
func (i Item) namedFiles(root string) fileHashes {
	files, realRoot := fileHashes{}, sandbox.Resolve(root)
	for _, name := range namesIn(i.script) {
		// A variable before a path most likely holds one of these two folders.
		paths := []string{filepath.Join(i.Folder, name.path), filepath.Join(root, name.path)}
		if filepath.IsAbs(name.path) && name.after == "" {
			paths = []string{filepath.Clean(name.path)}
		}
		for _, path := range paths {
			if !sandbox.Within(path, root) && !sandbox.Within(sandbox.Resolve(path), realRoot) {
				continue
			}
			if hash := hashOfCode(path); hash != "" {
				relative, _ := filepath.Rel(i.Folder, path)
				files[relative] = hash
			}
		}
	}
	return files
}

// differencesIn lists the files that the item may find in a worktree, and that are not as they were trusted. Any
// variable but the project's may hold a folder of the worktree, as $PWD does.
func (i Item) differencesIn(cwd, root string, trusted fileHashes) (changed []string) {
	up, _ := filepath.Rel(i.Folder, root)
	for _, name := range namesIn(i.script) {
		paths := []string{filepath.Join(".", name.path)}
		if name.after == projectVariable || name.after == "" && filepath.IsAbs(name.path) {
			continue
		} else if name.after != "" {
			paths = append(paths, filepath.Join(up, name.path))
		}
		for _, relative := range paths {
			if hash := hashOfCode(filepath.Join(cwd, relative)); hash != "" && hash != trusted[relative] {
				changed = append(changed, "a worktree's "+relative)
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

// A hook's log and a server's database change because it runs.
var dataExtensions = []string{".log", ".jsonl", ".db", ".sqlite", ".sqlite3"}

// hashOfCode is empty for what is no plain file, or only data.
func hashOfCode(path string) wire.Hash {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 && slices.Contains(dataExtensions, filepath.Ext(path)) {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return "unreadable"
	}
	defer file.Close()
	// No program can set the time of a file's last change. A recent one may not have been its last in that tick.
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || time.Since(time.Unix(stat.Ctim.Unix())) < 2*time.Second {
		return wire.HashOfStream(file, info.Size())
	}
	version := fileVersion{path, stat.Ino, stat.Size, stat.Ctim.Nano()}
	hash, isKnown := knownHashes.Get(version)
	if !isKnown {
		hash = wire.HashOfStream(file, info.Size())
		knownHashes.Add(version, hash)
	}
	return hash
}

type fileVersion struct {
	path          string
	inode         uint64
	size, changed int64
}

// knownHashes spares every step the reading of a server's whole binary.
var knownHashes, _ = lru.New[fileVersion, wire.Hash](1000)

// name is a word of a script that may be a path.
type name struct {
	path string
	// after is the mark of the variable that comes before it, if one does.
	after string
}

// These marks stand in a word for what is known only as it runs.
const (
	projectVariable = "\x01"
	otherVariable   = "\x00"
)

func markOf(variable string) string {
	if variable == "CLAUDE_PROJECT_DIR" {
		return projectVariable
	}
	return otherVariable
}

func nameOf(word string) name {
	end := strings.LastIndexAny(word, projectVariable+otherVariable)
	return name{path: word[end+1:], after: word[max(end, 0) : end+1]}
}

var (
	// A script within quotes, and a server's arguments, still have their variables as they were written.
	writtenVariable = regexp.MustCompile(`\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)`)
	separators      = regexp.MustCompile(`[\s=;&|()<>'",]+`)
)

// namesIn lists the words of a script that may be paths, and the parts of each, since a word may be a script too.
// It leaves out the files that the script only writes to.
func namesIn(script string) (names []name) {
	words, folders := wordsOf(script)
	for _, word := range words {
		marked := writtenVariable.ReplaceAllStringFunc(word, func(written string) string {
			parts := writtenVariable.FindStringSubmatch(written)
			return markOf(parts[1] + parts[3])
		})
		parts := append(separators.Split(marked, -1), marked)
		if strings.Contains(word, ":-") {
			parts = append(parts, writtenVariable.ReplaceAllString(word, "$2"))
		}
		for _, part := range parts {
			names = append(names, nameOf(part))
			for _, folder := range folders {
				names = append(names, nameOf(folder+"/"+part))
			}
		}
	}
	return names
}

const maxFolders = 8

// wordsOf also lists the folders that a script changes to.
func wordsOf(script string) (words, folders []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return []string{script}, nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			return node.Op != syntax.RdrOut && node.Op != syntax.AppOut && node.Op != syntax.RdrAll && node.Op != syntax.AppAll
		case *syntax.CallExpr:
			if len(node.Args) > 1 && node.Args[0].Lit() == "cd" && len(folders) < maxFolders {
				folders = append(folders, spell(node.Args[1].Parts))
			}
			return len(node.Args) == 0 || node.Args[0].Lit() != "tee" && node.Args[0].Lit() != "touch"
		case *syntax.Word:
			words = append(words, spell(node.Parts))
		}
		return true
	})
	return words, folders
}

// spell writes a word with no quotes, and with a mark for whatever is known only as it runs.
func spell(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(spell(part.Parts))
		case *syntax.ParamExp:
			word.WriteString(markOf(cmp.Or(part.Param, &syntax.Lit{}).Value))
		default:
			word.WriteString(otherVariable)
		}
	}
	return word.String()
}
