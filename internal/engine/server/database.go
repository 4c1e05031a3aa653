package server

import (
	"cmp"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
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

// The index of runs is in a file of its own, where its slow writes hold up no workflow.
const mainDatabase, indexDatabase = "temporal", "visibility"

// openDatabases returns Temporal's settings for a home's databases, and the connections that it will use.
// Those must be closed, even after an error.
func openDatabases(h home.Home) (persistence config.Persistence, connections []*sql.DB, err error) {
	persistence = config.Persistence{
		DefaultStore: mainDatabase, VisibilityStore: indexDatabase, NumHistoryShards: 1,
		DataStores: map[string]config.DataStore{},
	}
	for _, name := range []string{mainDatabase, indexDatabase} {
		path := h.Engine(name + ".db")
		if !disk.Exists(path) {
			if err := createDatabase(path); err != nil {
				return persistence, connections, err
			}
		}
		settings, connection, err := connect(path)
		if err != nil {
			return persistence, connections, err
		}
		persistence.DataStores[name] = config.DataStore{SQL: settings}
		connections = append(connections, connection)
	}
	return persistence, connections, dropSpareIndexes(connections[1])
}

// createDatabase builds the file aside, so that a crash leaves a whole database or none.
func createDatabase(path string) error {
	aside := path + ".new"
	if err := errors.Join(disk.Remove(aside), disk.Write(aside, nil)); err != nil {
		return err
	}
	database := sqlite(aside, map[string]string{
		"mode": "rw", "auto_vacuum": "incremental", "journal_mode": "off", "synchronous": "0",
	})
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
	if err := errors.Join(schema.CreateNamespaces(database, namespace), disk.Sync(aside)); err != nil {
		return err
	}
	return errors.Join(os.Rename(aside, path), disk.Sync(filepath.Dir(path)))
}

// findDamage names a database that cannot be read. Temporal's own error names none.
func findDamage(h home.Home) error {
	for _, name := range []string{mainDatabase, indexDatabase} {
		path := h.Engine(name + ".db")
		if err := checkDatabase(path); err != nil && disk.Exists(path) {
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
