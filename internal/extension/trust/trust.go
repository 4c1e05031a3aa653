// Package trust records which of a repository's hooks and MCP servers a person has agreed to run.
// The record is in skep's home, which the sandbox hides from agents.
package trust

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/skep/skep/internal/extension/hook"
	"github.com/skep/skep/internal/extension/mcphub"
	"github.com/skep/skep/internal/extension/source"
	"github.com/skep/skep/internal/keeper"
	"github.com/skep/skep/internal/permission/sandbox"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Item is a hook or a server of a repository.
type Item struct {
	Kind skeptype.TrustKind
	// Title says what it is, and Name is how a sentence calls it.
	Title, Name string
	// Definition is all of it that a person must see.
	Definition   string
	File, Folder string
	// script is the shell text in which it may name files.
	script string
}

// OfHook is the item of a repository's hook.
func OfHook(h hook.Hook) Item {
	return Item{
		Kind: skeptype.TrustHook, Title: h.Title(), Name: h.Name(), Definition: h.Definition(), File: h.File, Folder: h.Folder,
		script: h.Command,
	}
}

// OfServer is the item of a repository's MCP server.
func OfServer(s mcphub.ProjectServer) Item {
	script := s.CommandLine()
	for _, value := range s.Env { // NODE_OPTIONS, for one, can name a script.
		script += " " + text.ShellWord(value)
	}
	return Item{
		Kind: skeptype.TrustServer, Title: "MCP server " + s.Name, Name: "the MCP server " + s.Name,
		Definition: s.Definition(), File: s.File, Folder: s.Dir, script: script,
	}
}

// Items lists all that a directory's repository wants to run, and what was passed over in its files.
func Items(places source.Places) (items []Item, _ source.Findings) {
	hooks := hook.Load(places)
	for _, each := range hooks.Hooks {
		if each.Folder != "" {
			items = append(items, OfHook(each))
		}
	}
	servers, findings := mcphub.LoadProject(places)
	for _, each := range servers {
		items = append(items, OfServer(each))
	}
	return items, append(hooks.Findings, findings...)
}

func (i Item) hash() wire.Hash { return wire.HashOf(i.Title, i.Definition) }

// record is what has been trusted in one folder.
type record struct {
	Folder string                    `json:"folder"`
	Items  map[wire.Hash]trustedItem `json:"items"` // by the hash of each definition
}

type trustedItem struct {
	Kind  skeptype.TrustKind `json:"kind"`
	Name  string             `json:"name"`
	Files fileHashes         `json:"files"`
}

func recordFile(places source.Places, folder string) string {
	return filepath.Join(places.Home.Trust(), string(wire.HashOf(sandbox.Resolve(folder)))+".json")
}

// Standing is whether an item may run.
type Standing struct {
	Status skeptype.TrustStatus
	// Reason says why it is skipped, if it is.
	Reason string
	// Stamp is equal for as long as the item and its files are the same. Only a trusted item has one.
	Stamp wire.Hash
	// Script is what a trusted hook is to run, which in a worktree may not be as it was written.
	Script string

	inWorktree bool // Only its copy there has changed.
}

// Check holds an item to its record. cwd is where it would run, which for an agent in a worktree is not its folder.
func Check(places source.Places, item Item, cwd string) Standing {
	trusted, found, err := disk.ReadJSON[record](recordFile(places, item.Folder))
	was, isKnown := trusted.Items[item.hash()]
	switch {
	case err != nil:
		return Standing{Status: skeptype.TrustChanged, Reason: "the record of trust cannot be read"}
	case !found:
		return Standing{Status: skeptype.Untrusted, Reason: "it is not trusted"}
	case !isKnown:
		return Standing{Status: skeptype.TrustChanged, Reason: "it is new or has changed"}
	}
	now := item.namedFiles(places.Root())
	if changed := was.Files.differences(now); len(changed) > 0 {
		return Standing{Status: skeptype.TrustChanged, Reason: text.Some(changed, 3) + " has changed"}
	}
	standing := Standing{Status: skeptype.Trusted, Stamp: stampOf(item, now), Script: item.script}
	if cwd == item.Folder {
		return standing
	}
	var differing []string
	if standing.Script, differing = item.inWorktree(cwd, places.Root(), now); len(differing) > 0 {
		return Standing{Status: skeptype.TrustChanged, Reason: "a worktree has another " + text.Some(differing, 3), inWorktree: true}
	}
	return standing
}

func stampOf(item Item, files fileHashes) wire.Hash {
	return wire.HashOf(item.Folder, string(item.hash()), text.JSON(files, ""))
}

// Warning says that an item is skipped.
func (i Item) Warning(standing Standing) string {
	if standing.inWorktree {
		return fmt.Sprintf("%s is skipped where %s: an agent has changed that, or you have not committed it", i.Name, standing.Reason)
	}
	return fmt.Sprintf(`%s is skipped, since %s: "skep trust" shows it, and lets it run`, i.Name, standing.Reason)
}

// Warnings says which items are skipped. Those that have never been trusted share one.
func Warnings(places source.Places, items []Item) (warnings []string) {
	var files []string
	for _, item := range items {
		switch standing := Check(places, item, item.Folder); standing.Status {
		case skeptype.TrustChanged:
			warnings = append(warnings, item.Warning(standing))
		case skeptype.Untrusted:
			files = append(files, places.Show(item.File))
		}
	}
	if len(files) > 0 {
		warnings = append(warnings, fmt.Sprintf(`the hooks or MCP servers in %s are skipped, since they are not trusted: `+
			`"skep trust" shows them, and lets them run`, text.Some(slices.Compact(files), 5)))
	}
	return warnings
}

// Removed names the trusted hooks that no longer run, since they have been deleted, broken or turned off. It is empty
// for a folder that has as many new ones, which are most likely the same hooks changed, and have their own warnings.
func Removed(places source.Places) (names []string) {
	present := sync.OnceValue(func() []hook.Hook { return hook.Load(places).Hooks })
	for _, folder := range places.ProjectFolders() {
		trusted, found, _ := disk.ReadJSON[record](recordFile(places, folder))
		if !found {
			continue
		}
		maps.DeleteFunc(trusted.Items, func(_ wire.Hash, item trustedItem) bool { return item.Kind != skeptype.TrustHook })
		gone, added := maps.Clone(trusted.Items), 0
		for _, each := range present() {
			if each.Folder != folder {
				continue
			}
			hash := OfHook(each).hash()
			delete(gone, hash)
			if _, isKnown := trusted.Items[hash]; !isKnown {
				added++
			}
		}
		if len(gone) <= added {
			continue
		}
		for _, item := range gone {
			names = append(names, item.Name)
		}
	}
	slices.Sort(names)
	return names
}

// RemovalWarnings says that a guard which the person relies on has gone.
func RemovalWarnings(places source.Places) (warnings []string) {
	for _, name := range Removed(places) {
		warnings = append(warnings, name+` no longer runs, since it has been removed or turned off: "skep trust" accepts that`)
	}
	return warnings
}

// Review describes all that a directory's repository wants to run.
func Review(places source.Places) skeptype.Trust {
	review, _ := review(places)
	return review
}

// review also returns the records that would trust exactly what it describes.
func review(places source.Places) (_ skeptype.Trust, byFolder map[string]record) {
	items, findings := Items(places)
	shown := skeptype.Trust{Cwd: places.Dir, Items: []skeptype.TrustItem{}, Warnings: places.Warnings(findings)}
	shown.Removed = Removed(places)
	byFolder = map[string]record{}
	for _, item := range items {
		files, standing := item.namedFiles(places.Root()), Check(places, item, item.Folder)
		shown.Items = append(shown.Items, skeptype.TrustItem{
			Kind: item.Kind, Title: item.Title, File: places.Show(item.File), Definition: item.Definition,
			Files: slices.Sorted(maps.Keys(files)), Status: standing.Status, Reason: standing.Reason,
			Hash: string(stampOf(item, files)),
		})
		if byFolder[item.Folder].Items == nil {
			byFolder[item.Folder] = record{Folder: item.Folder, Items: map[wire.Hash]trustedItem{}}
		}
		byFolder[item.Folder].Items[item.hash()] = trustedItem{Kind: item.Kind, Name: item.Name, Files: files}
	}
	return shown, byFolder
}

// Grant trusts what a review has shown, and nothing else. It refuses if that is no longer what the repository has.
func Grant(places source.Places, shown skeptype.Trust) (err error) {
	if keeper.IsInside(places.Home) || os.Getenv(home.ServerVariable) != "" {
		return wire.Invalidf(`only a person can trust a repository, and an agent has started this command: ` +
			`ask them to run "skep trust" in their own terminal`)
	}
	now, byFolder := review(places)
	if !slices.EqualFunc(now.Items, shown.Items, func(a, b skeptype.TrustItem) bool { return a.Hash == b.Hash }) {
		return wire.Invalidf(`something has changed since it was shown, so nothing is trusted: run "skep trust" again`)
	}
	for _, folder := range places.ProjectFolders() {
		if trusted, hasItems := byFolder[folder]; hasItems {
			err = errors.Join(err, disk.WriteJSON(recordFile(places, folder), trusted))
		} else {
			err = errors.Join(err, disk.Remove(recordFile(places, folder)))
		}
	}
	return err
}

// Revoke forgets all that was trusted for a directory.
func Revoke(places source.Places) (err error) {
	for _, folder := range places.ProjectFolders() {
		err = errors.Join(err, disk.Remove(recordFile(places, folder)))
	}
	return err
}
