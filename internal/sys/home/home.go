// Package home lays out SKEP_HOME, the owner-only folder that holds all of skep's state.
package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// Format is the version of everything that a home stores.
const Format = 11

// Home is an opened home.
type Home struct {
	Dir     string
	Cluster Cluster // zero for the engine's own Temporal
	Name    string  // of this host, in a cluster
}

type formatStamp struct {
	Format int `json:"format"`
}

// Locate finds a home without touching it. An empty dir means $SKEP_HOME, or else ~/.skep.
func Locate(dir string) (Home, error) {
	if dir == "" {
		dir = os.Getenv("SKEP_HOME")
	}
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return Home{}, fmt.Errorf("%w: set SKEP_HOME to a folder for skep's state", err)
		}
		dir = filepath.Join(user, ".skep")
	}
	dir, err := filepath.Abs(dir)
	h := Home{Dir: dir}
	if err == nil {
		h.Cluster, err = h.findCluster()
	}
	return h, err
}

// Open locates a home, creates it if need be, and makes it owner-only. A newer home is refused untouched.
func Open(dir string) (Home, error) {
	h, err := Locate(dir)
	if err == nil {
		err = h.prepare()
	}
	if err == nil && h.External() {
		h.Name, err = h.name()
	}
	return h, err
}

func (h Home) prepare() error {
	path := h.stampFile()
	stamped, found, err := disk.ReadJSON[formatStamp](path)
	if err != nil {
		return h.unusable(err)
	}
	if stamped.Format > Format {
		return fmt.Errorf("%s has format %d, and this skep reads up to %d: upgrade skep", h.Dir, stamped.Format, Format)
	}
	if foreign := h.foreignFolder(); !found && foreign != "" {
		return h.unusable(fmt.Errorf("it is no home yet, and skep would take %s for its own", foreign))
	}
	if err := disk.MakeDir(h.Dir); err != nil {
		return h.unusable(err)
	}
	if err := os.Chmod(h.Dir, 0o700); err != nil {
		return h.unusable(err)
	}
	if stamped.Format == Format { // An older home needs no migration, only a stamp that keeps older binaries out.
		return nil
	}
	return disk.WriteJSON(path, formatStamp{Format: Format})
}

// foreignFolder finds a folder that skep did not make, in a place where "skep rm" would delete files.
func (h Home) foreignFolder() string {
	for _, name := range []string{"files", "host", "store", "crons", "snapshots"} {
		folder := filepath.Join(h.Dir, name)
		if inside, _ := disk.List(folder); len(inside) > 0 && !disk.Exists(h.Engine("")) &&
			!disk.Exists(h.stampFile()) {
			return folder
		}
	}
	return ""
}

func (h Home) stampFile() string { return filepath.Join(h.Dir, "format.json") }

func (h Home) unusable(err error) error {
	return fmt.Errorf("cannot use %s as skep's home: %w; set SKEP_HOME to a folder that you own", h.Dir, err)
}

// Config is the user's settings file.
func (h Home) Config() string { return filepath.Join(h.Dir, "config.toml") }

// Engine is one of the engine's own files.
func (h Home) Engine(name string) string { return filepath.Join(h.Dir, "engine", name) }

// Store is where the store is: a folder, or the URL of a bucket.
func (h Home) Store() string { return cmp.Or(h.Cluster.Store, filepath.Join(h.Dir, "store")) }

// Backups holds the copies that are made before an upgrade, or on request.
func (h Home) Backups() string { return filepath.Join(h.Dir, "backups") }

// Files is the folder for files that the model of id's session is pointed to, such as long results.
func (h Home) Files(id skeptype.ID) string {
	return filepath.Join(h.Dir, "files", string(wire.Root(id)))
}

// Host is the folder for what never leaves this machine: the variables, commands and events of id's session.
func (h Home) Host(id skeptype.ID) string { return filepath.Join(h.Dir, "host", string(wire.Root(id))) }

// Commands holds the output and exit records of id's commands.
func (h Home) Commands(id skeptype.ID) string {
	return filepath.Join(h.Host(id), "commands", string(id))
}

// Results holds the results that were too long for id's conversation.
func (h Home) Results(id skeptype.ID) string {
	return filepath.Join(h.Files(id), "results", string(id))
}

// Snapshots holds a git directory for each project, with what calls have changed there.
func (h Home) Snapshots() string { return filepath.Join(h.Dir, "snapshots") }

// Crons holds a folder for each cron.
func (h Home) Crons() string { return filepath.Join(h.Dir, "crons") }

// Temp is the private temporary folder of that session's commands.
func (h Home) Temp(id skeptype.ID) string { return filepath.Join(h.Files(id), "tmp") }

// Worktrees holds a git worktree for each of that session's agents that has one.
func (h Home) Worktrees(id skeptype.ID) string { return filepath.Join(h.Files(id), "worktrees") }

// Relocate is where a path into one of that session's worktrees leads now.
// A plan names the home as it was, which may have been moved.
func (h Home) Relocate(id skeptype.ID, path string) string {
	if _, inside, found := strings.Cut(path, Home{Dir: "/"}.Worktrees(id)+"/"); found {
		return filepath.Join(h.Worktrees(id), inside)
	}
	return path
}

// ScratchOwnerFile names the process that a scratch home belongs to. No other home has it.
func (h Home) ScratchOwnerFile() string { return h.Engine("tenant.json") }

// IsScratch reports whether the home is deleted when the command that made it ends.
func (h Home) IsScratch() bool { return disk.Exists(h.ScratchOwnerFile()) }

// Models holds what has been learned and fetched about models. All of it can be had again.
func (h Home) Models() string { return filepath.Join(h.Dir, "models") }

// Agents holds the person's own agent types.
func (h Home) Agents() string { return filepath.Join(h.Dir, "agents") }

// Instructions lists the files in which the person may speak to every agent.
func (h Home) Instructions() []string {
	return []string{filepath.Join(h.Dir, "AGENTS.md"), filepath.Join(h.Dir, "CLAUDE.md")}
}

// Hooks is the file of the person's hooks that are for skep alone.
func (h Home) Hooks() string { return filepath.Join(h.Dir, "hooks.json") }

// Trust holds what the person has trusted in each repository.
func (h Home) Trust() string { return filepath.Join(h.Dir, "trust") }

// Logins holds the tokens of remote MCP servers.
func (h Home) Logins() string { return filepath.Join(h.Dir, "logins") }

// ServerVariable is the name of the ServerMarker.
const ServerVariable = "SKEP_MCP"

// ServerMarker is a variable in the environment of the MCP servers that the engine starts.
// The next engine finds and ends them by it.
func (h Home) ServerMarker() string { return ServerVariable + "=" + string(wire.HashOf(h.Dir)) }
