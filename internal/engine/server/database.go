package server

import (
	"cmp"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/config"
	plugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
)

// retention is as good as for ever, so that an operator can inspect whatever can be resumed.
const retention = 100 * 365 * 24 * time.Hour

// openDatabases keeps the index of runs in a file of its own, where its slow writes hold up no workflow.
func openDatabases(h home.Home) (config.Persistence, error) {
	persistence := config.Persistence{
		DefaultStore: "temporal", VisibilityStore: "visibility", NumHistoryShards: 1,
		DataStores: map[string]config.DataStore{},
	}
	if err := upgrade(h); err != nil {
		return persistence, err
	}
	for _, name := range []string{persistence.DefaultStore, persistence.VisibilityStore} {
		path := h.Engine(name + ".db")
		if !disk.Exists(path) {
			if err := createDatabase(path); err != nil {
				return persistence, err
			}
		}
		// With anything less than a full sync, a power cut can lose commits.
		persistence.DataStores[name] = config.DataStore{
			SQL: sqlite(path, map[string]string{
				"mode": "rw", "journal_mode": "wal", "synchronous": "2", "cache_size": "-12000",
				"wal_autocheckpoint": "4000",
			}),
		}
	}
	return persistence, nil
}

// createDatabase builds the file aside, so that a crash leaves a whole database or none.
func createDatabase(path string) error {
	aside := path + ".new"
	if err := errors.Join(disk.Remove(aside), disk.Write(aside, nil)); err != nil {
		return err
	}
	database := sqlite(aside, map[string]string{"mode": "rw", "journal_mode": "off", "synchronous": "0"})
	if err := schema.SetupSchema(database); err != nil {
		return err
	}
	attributes := map[string]enums.IndexedValueType{}
	for _, key := range wire.Attributes {
		attributes[key.GetName()] = key.GetValueType()
	}
	namespace, err := schema.NewNamespaceConfig(clusterName, wire.Namespace, false, attributes)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	if err := errors.Join(schema.CreateNamespaces(database, namespace), dropSpareIndexes(aside),
		disk.Sync(aside)); err != nil {
		return err
	}
	return errors.Join(os.Rename(aside, path), disk.Sync(filepath.Dir(path)))
}

// spareIndex matches the indexes of search attributes that skep never uses. Each one slows every write.
var spareIndex = regexp.MustCompile(
	`^by_(temporal_)?(bool|datetime|double|int)_\d+$|^by_temporal_\w*keyword_\d+$|^by_keyword_(0[7-9]|10)$`)

func dropSpareIndexes(path string) error {
	database, err := open(path)
	if err != nil {
		return err
	}
	defer database.Close()
	var names string
	if err := database.QueryRow("SELECT group_concat(name, ' ') FROM sqlite_master WHERE type = 'index'").Scan(
		&names); err != nil {
		return err
	}
	script := "PRAGMA journal_mode = off; PRAGMA synchronous = 0;"
	for name := range strings.FieldsSeq(names) {
		if spareIndex.MatchString(name) {
			script += "DROP INDEX " + name + ";"
		}
	}
	_, err = database.Exec(script)
	return err
}

// findDamage names a database that cannot be read. Temporal's own error names none.
func findDamage(h home.Home, persistence config.Persistence) error {
	for _, name := range []string{persistence.DefaultStore, persistence.VisibilityStore} {
		path := h.Engine(name + ".db")
		if err := checkDatabase(path); err != nil {
			const remedy = "delete the files *.db* beside it. " +
				"Conversations stay, and work that was running must then be resumed"
			return &disk.Damage{Path: path, Cause: err, Remedy: remedy}
		}
	}
	return nil
}

func checkDatabase(path string) error {
	database, err := open(path)
	if err != nil {
		return err
	}
	defer database.Close()
	var verdict, table string
	if err := database.QueryRow("PRAGMA quick_check(1)").Scan(&verdict); err != nil || verdict != "ok" {
		return cmp.Or(err, errors.New(verdict))
	}
	if database.QueryRow("SELECT name FROM sqlite_master").Scan(&table) != nil {
		return errors.New("it is empty")
	}
	return nil
}

func open(path string) (*sql.DB, error) {
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw"}).String())
}

// sqlite escapes the path, which Temporal puts into a file: URI as it is.
func sqlite(path string, attributes map[string]string) *config.SQL {
	return &config.SQL{
		PluginName: plugin.PluginName, DatabaseName: (&url.URL{Path: path}).EscapedPath(),
		ConnectAttributes: attributes,
	}
}
