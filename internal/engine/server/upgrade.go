package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	shipped "go.temporal.io/server/schema"
	schema "go.temporal.io/server/schema/sqlite"
	_ "modernc.org/sqlite"

	"github.com/skep/skep/internal/engine/archive"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
)

// schemaVersions is recorded beside the databases, since Temporal does not record it inside.
type schemaVersions struct {
	Main       string `json:"main"`
	Visibility string `json:"visibility"`
}

// ordinal orders versions such as "0.9" and "0.11".
func ordinal(version string) int {
	var major, minor int
	_, _ = fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d", &major, &minor)
	return major*1000 + minor
}

// upgrade backs an older home up and migrates it. A newer one is refused untouched.
func upgrade(h home.Home) error {
	path := h.Engine("schema.json")
	current := schemaVersions{Main: schema.Version, Visibility: schema.VisibilityVersion}
	stored, found, err := disk.ReadJSON[schemaVersions](path)
	switch {
	case err != nil || stored == current:
		return err
	case !found:
		return disk.WriteJSON(path, current)
	case ordinal(stored.Main) > ordinal(current.Main) || ordinal(stored.Visibility) > ordinal(current.Visibility):
		return fmt.Errorf("%s has Temporal's schema %s, and this skep knows up to %s: upgrade skep", h.Dir, stored.Main,
			current.Main)
	}
	if _, err := archive.Home(context.Background(), h, archive.Name(h, "before-upgrade")); err != nil {
		return fmt.Errorf("backing up before an upgrade: %w", err)
	}
	if err := errors.Join(migrate(h, mainDatabase, stored.Main, current.Main),
		migrate(h, indexDatabase, stored.Visibility, current.Visibility)); err != nil {
		return fmt.Errorf("upgrading failed, and %s has the home as it was: %w", h.Backups(), err)
	}
	return disk.WriteJSON(path, current)
}

// migrate runs the scripts that Temporal ships and never runs itself, in one transaction. That also stamps the
// database, so that they do not run twice after a crash.
func migrate(h home.Home, name, from, to string) error {
	if from == to {
		return nil
	}
	script, err := scripts("sqlite/v3/"+name+"/versioned", ordinal(from))
	if err != nil {
		return err
	}
	database, err := open(h.Engine(name + ".db"))
	if err != nil {
		return err
	}
	defer database.Close()
	var stamp int
	if err := database.QueryRow("PRAGMA user_version").Scan(&stamp); err != nil || stamp == ordinal(to) {
		return err
	}
	_, err = database.Exec(fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT;", script, ordinal(to)))
	return err
}

func scripts(dir string, after int) (string, error) {
	versions, err := fs.ReadDir(shipped.Assets(), dir)
	slices.SortFunc(versions, func(a, b fs.DirEntry) int { return ordinal(a.Name()) - ordinal(b.Name()) })
	var all strings.Builder
	read := func(version fs.DirEntry, name string) []byte {
		content, readErr := fs.ReadFile(shipped.Assets(), path.Join(dir, version.Name(), name))
		err = errors.Join(err, readErr)
		return content
	}
	for _, version := range slices.DeleteFunc(versions, func(version fs.DirEntry) bool {
		return ordinal(version.Name()) <= after
	}) {
		var manifest struct{ SchemaUpdateCqlFiles []string }
		if err := json.Unmarshal(read(version, "manifest.json"), &manifest); err != nil {
			return "", err
		}
		for _, name := range manifest.SchemaUpdateCqlFiles {
			fmt.Fprintf(&all, "%s\n;\n", read(version, name))
		}
	}
	return all.String(), err
}
