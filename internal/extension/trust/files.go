package trust

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
		if filepath.IsAbs(name.path) && !name.followsVariable {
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

// differencesIn lists the files that a relative path would find in a worktree, and that are not as they were trusted.
func (i Item) differencesIn(cwd string, trusted fileHashes) (changed []string) {
	for _, name := range namesIn(i.script) {
		if name.followsVariable || filepath.IsAbs(name.path) {
			continue
		}
		relative := filepath.Clean(name.path)
		if hash := hashOfCode(filepath.Join(cwd, relative)); hash != "" && hash != trusted[relative] {
			changed = append(changed, "a worktree's "+relative)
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
	return wire.HashOfStream(file, info.Size())
}

// name is a word of a script that may be a path.
type name struct {
	path            string
	followsVariable bool
}

const variable = "\x00"

var (
	bracedVariable = regexp.MustCompile(`\$\{[^}]*\}|\$\w+`)
	separators     = regexp.MustCompile(`[\s=;&|()<>'",]+`)
)

// namesIn lists the words of a script that may be paths, and the parts of each, since a word may be a script too.
// It leaves out the files that the script only writes to.
func namesIn(script string) (names []name) {
	words, folders := wordsOf(script)
	for _, word := range words {
		word = bracedVariable.ReplaceAllString(word, variable)
		for _, part := range append(separators.Split(word, -1), word) {
			end := strings.LastIndex(part, variable)
			found := name{path: part[end+1:], followsVariable: end >= 0}
			names = append(names, found)
			for _, folder := range folders {
				after := strings.LastIndex(folder, variable)
				names = append(names, name{path: filepath.Join(folder[after+1:], found.path), followsVariable: after >= 0})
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
		default:
			word.WriteString(variable)
		}
	}
	return word.String()
}
